"""A region's real traffic, as fitting and evaluation both see it."""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from pipeline.engine.runner import settled_of
from pipeline.errors import UserError
from pipeline.tracks.batches import Settled
from pipeline.tracks.settings import TrackSettings
from pipeline.traffic.synth.days import Box, days_of, types_of
from pipeline.traffic.synth.waters import DEEP_TYPES, used_cells


@dataclass(frozen=True)
class Traffic:
    days: pd.DataFrame
    """The columns of `days_of`, `vessel_type` (null when none of the six), and `unseen`."""
    used: np.ndarray
    """The cells that vessels of any type used, without the unseen vessels."""
    deep: np.ndarray
    """Those of them that `DEEP_TYPES` used."""


def is_unseen(mmsis: np.ndarray, holdout: float) -> np.ndarray:
    """The split by vessel. It rests on the MMSI alone, so that it is the same in any file and for any seed."""
    return np.array([zlib.crc32(b"%d" % mmsi) < holdout * 2**32 for mmsi in mmsis.tolist()], bool)


def traffic_of(reports: pa.Table, box: Box | None, holdout: float) -> Traffic:
    """Cleans reports as the jobs do: no duplicates, no jumps, and a track each for ships that share an MMSI."""
    inside = box.crop(reports) if box else reports
    days, used, deep = [], [], []
    types = types_of(reports)
    ships = types.index[types.isin(DEEP_TYPES)]
    for settled in settled_of(inside, TrackSettings()) if len(inside) else ():
        days.append(days_of(settled))
        headers = settled.headers[~is_unseen(settled.headers["mmsi"], holdout)]
        used.append(used_cells(Settled(headers, settled.points)))
        deep.append(used_cells(Settled(headers[np.isin(headers["mmsi"], ships)], settled.points)))
    if not days:
        raise UserError(_nothing_in(reports, box))
    frame = pd.concat(days, ignore_index=True)
    frame["vessel_type"] = frame["mmsi"].map(types)
    frame["unseen"] = is_unseen(frame["mmsi"].to_numpy(), holdout)
    return Traffic(frame, np.unique(np.concatenate(used)), np.unique(np.concatenate(deep)))


def _nothing_in(reports: pa.Table, box: Box | None) -> str:
    if box is None or not len(reports):
        return "The input holds no usable position report."
    lat, lon = reports["lat"].to_numpy(), reports["lon"].to_numpy()
    extent = f"{lon.min():.2f},{lat.min():.2f},{lon.max():.2f},{lat.max():.2f}"
    return f"None of the {len(reports):,} reports is in the box. They lie in {extent} (WEST,SOUTH,EAST,NORTH)."
