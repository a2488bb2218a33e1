"""The default image as a picture for people."""

import numpy as np

from pipeline.activity.images.lines import SPEED_COLOURS, SPEED_STEPS
from pipeline.activity.images.track import AGE, CLOSE_UP, COLUMNS, MAP_PX, ROWS, SPEED

_ZOOM = 3
_STRIP_PX = (4, 2 * MAP_PX * _ZOOM // COLUMNS)
_COLOURS, _INK, _RULE = np.vstack([SPEED_COLOURS, (20, 50, 90)]), SPEED_STEPS, 200
_TINTS = np.rint(255 - (255 - _COLOURS[:, None]) * np.linspace(0, 1, 256)[:, None]).astype(np.uint8).reshape(-1, 3)
"""Each colour on white, at 256 strengths."""


def panels(maps: np.ndarray, strips: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """RGB, a pixel a cell: the window (colour is speed, and older is paler), its end, and the strip, newest right."""
    steps = np.rint(maps[..., SPEED] * SPEED_STEPS - 1).clip(0).astype(np.intp)
    strip = _on_white(_INK, strips[:, ::-1].transpose(0, 2, 1))
    return _on_white(steps, maps[..., AGE]), _on_white(_INK, maps[..., CLOSE_UP]), strip


def displayed(maps: np.ndarray, strips: np.ndarray) -> np.ndarray:
    """The panels, enlarged: the two maps side by side, and the strip below."""
    whole, close_up, strip = panels(maps, strips)
    views = np.concatenate([whole, close_up], axis=2)
    picture = np.concatenate([_enlarged(views, _ZOOM, _ZOOM), _enlarged(strip, *_STRIP_PX)], axis=1)
    top = picture.shape[1] - ROWS * _STRIP_PX[0]
    picture[:, :top, MAP_PX * _ZOOM] = _RULE
    return picture


def _on_white(colour: np.ndarray | int, strength: np.ndarray) -> np.ndarray:
    return _TINTS.take(256 * colour + np.rint(255 * strength.clip(0, 1)).astype(np.intp), axis=0)


def _enlarged(images: np.ndarray, down: int, across: int) -> np.ndarray:
    return images.repeat(down, axis=1).repeat(across, axis=2)
