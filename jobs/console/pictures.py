"""The images behind labels, drawn again from the compressed tracks by the model's own drawing code."""

import base64
import io
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from PIL import Image

from pipeline.activity.images import track
from pipeline.activity.images.display import panels
from pipeline.activity.images.lines import SPEED_COLOURS, SPEED_STEP_KN
from pipeline.activity.images.paper import paper_images
from pipeline.activity.images.track import COLUMNS, MAP_PX, ROWS, track_images
from pipeline.compression.expand import expand
from pipeline.tracks.batches import POINT, WINDOW, Windows
from pipeline.tracks.labels import UNKNOWN
from pipeline.units import DEGREE_M, HOUR_MS, SECOND_MS

MOST_TRACK_IMAGES, MOST_PAPER_IMAGES = 16_000, 1_500
_TRACKS_AT_ONCE = 200
_ROW_WORDS = {
    track.COVERED: ("Heard", "Dark where it was heard, pale in a silence, and white before its first report."),
    track.SOG: ("Speed", "Its speed over ground."),
    track.SOG_REPORTED: ("Speed reported", "Dark if it sent its speed, and white if that comes from its positions."),
    track.PROGRESS: ("Progress", "How fast its position really changed."),
    track.TURN: ("Turning", "How sharply its track bent."),
    track.FROM_END: ("From the end", "How far it was from where it is at the label."),
    track.FROM_MIDDLE: ("From the middle", "How far it was from its mean position in these hours."),
    track.BOX: ("Size of the map", "How much water the left map covers. It is the same all along."),
    track.SWING_KNOWN: ("Heading known", "Dark during a stop that lasts up to the label, if it sent its heading."),
    track.SWING: (
        "Swing",
        "How far its bow has turned since then. A ship at anchor swings, and one at a berth does not.",
    ),
}
KEY = {
    "map_px": MAP_PX,
    "rows": [_ROW_WORDS[row] for row in range(ROWS)],
    "column_edges": track.COLUMN_EDGES,
    "close_up_share": track.CLOSE_UP_SHARE,
    "speed_colours": SPEED_COLOURS,
    "speed_step_kn": SPEED_STEP_KN,
}
"""What the page needs to explain a picture."""


def sheets(labels: pa.Table, pieces: pa.Table, window_h: float) -> Iterator[dict[str, Any]]:
    """One PNG a track, with a picture under the other for each label that there is room for."""
    pieces = pieces.sort_by([("track_id", "ascending"), ("start", "ascending")])
    numbers, track_ids = pd.factorize(pieces["track_id"].to_numpy())
    rows = labels.select(["activity", "model"]).to_pandas()
    rows["track"] = pd.Index(track_ids).get_indexer(labels["track_id"].to_numpy())
    rows["t"] = labels["timestamp"].cast(pa.int64()).to_numpy()
    ends_ms = pd.Series(pieces["end"].cast(pa.int64()).to_numpy(), numbers).groupby(level=0).max()
    rows = rows[(rows["activity"] != UNKNOWN) & (rows["t"] <= rows["track"].map(ends_ms))]
    paper = not rows["model"].head(1).astype(str).str.startswith("activity-default").all()
    most = MOST_PAPER_IMAGES if paper else MOST_TRACK_IMAGES
    chosen = _most_telling(rows.sort_values(["track", "t"], ignore_index=True), most)
    for _, batch in chosen.groupby(chosen["track"] // _TRACKS_AT_ONCE):
        wanted = np.isin(numbers, batch["track"])
        windows, sides_m = _windows(batch, pieces.filter(wanted), numbers[wanted], window_h)
        drawn = paper_images(windows) if paper else _track_pictures(windows, window_h)
        tracks, times = batch["track"].to_numpy(), batch["t"].to_numpy() // SECOND_MS * SECOND_MS
        for start, stop in pairwise([*np.unique(tracks, return_index=True)[1], len(batch)]):
            about = {"track_id": track_ids[tracks[start]], "times": times[start:stop], "sides_m": sides_m[start:stop]}
            yield about | {"png": _png(np.concatenate(drawn[start:stop])), "is_paper": paper}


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


def _windows(
    labels: pd.DataFrame, tracks: pa.Table, numbers: np.ndarray, window_h: float
) -> tuple[Windows, np.ndarray]:
    """Also the side in metres of each one's map, and of its close-up."""
    reports = expand(tracks)
    points = np.zeros(len(reports), POINT)
    points["t"] = reports["timestamp"].cast(pa.int64()).to_numpy()
    for name in ("lat", "lon", "sog", "cog", "heading"):
        points[name] = reports[name].to_numpy()
    # Track and time in one number: 44 bits of milliseconds last 500 years, and a batch has few tracks.
    keys = (np.repeat(numbers - numbers[0], tracks["input_points"].to_numpy()) << 44) + points["t"]
    label_keys = ((labels["track"].to_numpy() - numbers[0]) << 44) + labels["t"].to_numpy()
    headers = np.zeros(len(labels), WINDOW)
    headers["start"] = keys.searchsorted(label_keys - int(window_h * HOUR_MS))
    headers["stop"] = keys.searchsorted(label_keys, "right")
    close_up = keys.searchsorted(label_keys - int(window_h * track.CLOSE_UP_SHARE * HOUR_MS))
    sides_m = [_side_m(points, starts, headers["stop"]) for starts in (headers["start"], close_up)]
    return Windows(headers, points), np.column_stack(sides_m).round()


def _side_m(points: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    cuts = np.column_stack([starts, stops]).ravel()
    north, east = (
        (np.maximum.reduceat(padded, cuts) - np.minimum.reduceat(padded, cuts))[::2] * DEGREE_M
        for padded in (np.append(each, 0) for each in (points["lat"], np.unwrap(points["lon"], period=360)))
    )
    return np.maximum(north, east * np.cos(np.radians(points["lat"][stops - 1]))).clip(track.SMALLEST_BOX_M)


def _track_pictures(windows: Windows, window_h: float) -> np.ndarray:
    sheet = np.full((len(windows), MAP_PX + ROWS, max(2 * MAP_PX, COLUMNS), 3), 255, np.uint8)
    whole, close_up, strip = panels(*track_images(windows, window_h))
    sheet[:, :MAP_PX, : 2 * MAP_PX], sheet[:, MAP_PX:, :COLUMNS] = np.concatenate([whole, close_up], axis=2), strip
    return (sheet >> 4) * 17  # sixteen even shades a channel look the same, and pack far better


def _png(picture: np.ndarray) -> str:
    content = io.BytesIO()
    Image.fromarray(picture).save(content, "PNG", compress_level=3)
    return base64.b64encode(content.getvalue()).decode()
