"""The images behind labels, drawn again from the compressed tracks by the model's own drawing code."""

import base64
import io
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from PIL import Image

from pipeline.compression.expand import expand
from pipeline.images.display import panels
from pipeline.images.paper import PAPER_SIZE_PX, paper_images
from pipeline.images.track import COLUMNS, MAP_PX, ROWS, track_images
from pipeline.tracks.batches import POINT, WINDOW, Windows
from pipeline.tracks.labels import UNKNOWN
from pipeline.units import HOUR_MS

MOST_TRACK_IMAGES, MOST_PAPER_IMAGES = 16_000, 1_500
_TRACKS_AT_ONCE = 200

# Where each part lies in a picture: caption, left, top, width, height.
_TRACK_PANELS = (
    ("The whole window. Colour is speed; older is paler.", 0, 0, MAP_PX, MAP_PX),
    ("Its last part, close up.", MAP_PX, 0, MAP_PX, MAP_PX),
    ("Speed, turning and distances, a row each, against time.", 0, MAP_PX, COLUMNS, ROWS),
)
_PAPER_PANELS = (("The window, stretched to its box. Colour is speed.", 0, 0, PAPER_SIZE_PX, PAPER_SIZE_PX),)


def pictures(labels: pd.DataFrame, tracks: pa.Table, numbers: np.ndarray, window_h: float) -> dict[str, Any]:
    """One PNG a track, with a picture under the other for each chosen label.

    `labels` are in order of `track` and `t`. `tracks` are in order of `numbers`, their tracks, and then of time.
    """
    paper = not labels["model"].head(1).str.startswith("activity-default").all()
    ends_ms = pd.Series(tracks["end"].cast(pa.int64()).to_numpy(), numbers).groupby(level=0).max()
    drawable = labels[(labels["activity"] != UNKNOWN) & (labels["t"] <= labels["track"].map(ends_ms))]
    chosen = _most_telling(drawable, MOST_PAPER_IMAGES if paper else MOST_TRACK_IMAGES)
    sheets = []
    for _, batch in chosen.groupby(chosen["track"] // _TRACKS_AT_ONCE):
        wanted = np.isin(numbers, batch["track"])
        windows = _windows(batch, tracks.filter(wanted), numbers[wanted], window_h)
        cuts = [*np.unique(batch["track"], return_index=True)[1], len(batch)]
        drawn = paper_images(windows) if paper else _track_pictures(windows, window_h)
        for start, stop in pairwise(cuts):
            png = _png(np.concatenate(drawn[start:stop]))
            sheets.append((batch["track"].iat[start], batch.index[start:stop].tolist(), png))
    return {"panels": _PAPER_PANELS if paper else _TRACK_PANELS, "sheets": sheets, "all": len(chosen) == len(drawable)}


def _most_telling(labels: pd.DataFrame, most: int) -> pd.DataFrame:
    """All if they fit. Else the middle label of each run of one activity, for as many different activities as fit."""
    if len(labels) <= most:
        return labels
    run = ((labels["activity"] != labels["activity"].shift()) | (labels["track"].diff() != 0)).cumsum()
    in_run = labels.groupby(run)["t"]
    ranked = labels.assign(size=in_run.transform("size"), aside=in_run.cumcount() != in_run.transform("size") // 2)
    ranked = ranked.sort_values(["aside", "size"], ascending=[True, False], kind="stable")
    ranked["repeat"] = ranked.groupby(["track", "activity"]).cumcount()
    ranked["later"] = ranked.groupby("track").cumcount() > 0
    return ranked.sort_values(["later", "aside", "repeat"], kind="stable").head(most).sort_index()


def _windows(labels: pd.DataFrame, tracks: pa.Table, numbers: np.ndarray, window_h: float) -> Windows:
    reports = expand(tracks)
    points = np.zeros(len(reports), POINT)
    points["t"] = reports["timestamp"].cast(pa.int64()).to_numpy()
    for name in ("lat", "lon", "sog", "cog", "heading"):
        points[name] = reports[name].to_numpy()
    # Track and time in one number: 44 bits of milliseconds last 500 years, and a batch has few tracks.
    keys = (np.repeat(numbers - numbers[0], tracks["input_points"].to_numpy()) << 44) + points["t"]
    label_keys = ((labels["track"].to_numpy() - numbers[0]) << 44) + labels["t"].to_numpy()
    heads = np.zeros(len(labels), WINDOW)
    heads["start"] = keys.searchsorted(label_keys - int(window_h * HOUR_MS))
    heads["stop"] = keys.searchsorted(label_keys, "right")
    return Windows(heads, points)


def _track_pictures(windows: Windows, window_h: float) -> np.ndarray:
    sheet = np.full((len(windows), MAP_PX + ROWS, max(2 * MAP_PX, COLUMNS), 3), 255, np.uint8)
    for (_, left, top, width, height), panel in zip(
        _TRACK_PANELS, panels(*track_images(windows, window_h)), strict=True
    ):
        sheet[:, top : top + height, left : left + width] = panel
    return (sheet >> 4) * 17  # sixteen even shades a channel look the same, and pack far better


def _png(picture: np.ndarray) -> str:
    content = io.BytesIO()
    Image.fromarray(picture).save(content, "PNG")
    return base64.b64encode(content.getvalue()).decode()
