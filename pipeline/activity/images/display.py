"""The default image as a picture for people."""

import numpy as np

from pipeline.activity.images.lines import SPEED_COLOURS, SPEED_STEPS
from pipeline.activity.images.track import AGE, CLOSE_UP, COLUMNS, MAP_PX, ROWS, SPEED

_ZOOM = 3
_STRIP_PX = (4, 2 * MAP_PX * _ZOOM // COLUMNS)
_INK, _RULE = np.array((20, 50, 90), np.float32), 200


def panels(maps: np.ndarray, strips: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """RGB, a pixel a cell: the window (colour is speed, and older is paler), its end, and the strip, newest right."""
    steps = np.rint(maps[..., SPEED] * SPEED_STEPS).astype(np.intp) - 1
    strip = _on_white(_INK, strips[:, ::-1].transpose(0, 2, 1))
    return _on_white(SPEED_COLOURS[steps], maps[..., AGE]), _on_white(_INK, maps[..., CLOSE_UP]), strip


def displayed(maps: np.ndarray, strips: np.ndarray) -> np.ndarray:
    """The panels, enlarged: the two maps side by side, and the strip below."""
    whole, close_up, strip = panels(maps, strips)
    views = np.concatenate([whole, close_up], axis=2)
    picture = np.concatenate([_enlarged(views, _ZOOM, _ZOOM), _enlarged(strip, *_STRIP_PX)], axis=1)
    top = picture.shape[1] - ROWS * _STRIP_PX[0]
    picture[:, :top, MAP_PX * _ZOOM] = _RULE
    return picture


def _on_white(colour: np.ndarray, strength: np.ndarray) -> np.ndarray:
    return np.rint(255 - (255.0 - colour) * strength.clip(0, 1)[..., None]).astype(np.uint8)


def _enlarged(images: np.ndarray, down: int, across: int) -> np.ndarray:
    return images.repeat(down, axis=1).repeat(across, axis=2)
