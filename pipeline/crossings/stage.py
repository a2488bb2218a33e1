"""The stage that writes `crossings`. It follows every accepted report, once no late one can come before it."""

import numpy as np
import pyarrow as pa
import shapely

from pipeline.crossings.table import CROSSINGS
from pipeline.events.spans import declared
from pipeline.geo import bearing_deg
from pipeline.identity.flags import flags_of
from pipeline.kernels import kernel
from pipeline.places.legs import between, crossed, legs_near
from pipeline.places.zones import Zones
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.declared import per_track
from pipeline.tables import Table
from pipeline.tracks.batches import track_ids
from pipeline.units import MINUTE_MS

_REPORT = np.dtype([("t", "i8"), ("lat", "f8"), ("lon", "f8"), ("sog", "f4"), ("ship_type", "i2")], align=True)
_NEWEST = np.dtype([("mmsi", "i8"), ("track_start", "i8"), ("report", _REPORT)], align=True)
_LEG = np.dtype([("start", _REPORT), ("end", _REPORT), ("run", "i8")], align=True)


class Crossings(Stage):
    name, needs_windows = "crossings", False
    _newest = per_track(_NEWEST)

    def __init__(self, setup: Setup) -> None:
        self._lines = setup.get(Zones).lines

    @classmethod
    def tables(cls, classes: tuple[str, ...]) -> list[Table]:
        return [CROSSINGS]

    def feed(self, batch: Batch) -> None:
        runs, points = batch.tracked.settled.headers, batch.tracked.settled.points
        if not self._lines:
            self._newest = self._newest[:0]  # they would be out of date by the time that a line is added
        elif len(points):
            self.make_room(int(runs["slot"].max()) + 1)
            legs = np.empty(len(points), _LEG)
            batch.out.add(CROSSINGS, self._rows(legs[: _join(runs, points, self._newest, legs)], runs))

    def _rows(self, legs: np.ndarray, runs: np.ndarray) -> pa.Table | None:
        near, coordinates = legs_near(self._lines, legs["start"], legs["end"])
        segments = self._lines.segments
        which, segment = segments.tree.query(shapely.linestrings(coordinates))
        shares, from_left = crossed(coordinates[which], segments.ends[segment])
        if not len(found := np.flatnonzero(shares >= 0)):
            return None
        legs, shares = legs[near[which[found]]], shares[found]
        starts, ends, tracks = legs["start"], legs["end"], runs[legs["run"]]
        at, names = between(starts, ends, shares), [self._lines[line].name for line in segments.line[segment[found]]]
        rows = CROSSINGS.rows(
            mmsi=tracks["mmsi"],
            track_id=(ids := track_ids(tracks)),
            line=names,
            timestamp=at["t"],
            lat=at["lat"],
            lon=at["lon"],
            sog=np.where(starts["sog"] >= 0, starts["sog"] + shares * (ends["sog"] - starts["sog"]), ends["sog"]),
            direction=np.where(from_left[found], "left_to_right", "right_to_left"),
            cog=list(map(bearing_deg, starts["lat"], starts["lon"], ends["lat"], ends["lon"])),
            step_min=(ends["t"] - starts["t"]) / MINUTE_MS,
            ship_type=declared(ends),
            flag=flags_of(tracks["mmsi"]),
        )
        # Pieces of one line may lie on one another.
        return rows.take(list({key: row for row, key in enumerate(zip(ids, at["t"], names, strict=True))}.values()))


@kernel
def _join(runs: np.ndarray, points: np.ndarray, all_newest: np.ndarray, legs: np.ndarray) -> int:
    count = 0
    for number in range(len(runs)):
        run = runs[number]
        newest = all_newest[run.slot]
        for index in range(run.start, run.stop):
            point, leg, report = points[index], legs[count], newest.report
            leg.start, leg.run = report, number
            report.t, report.lat, report.lon = point.t, point.lat, point.lon
            report.sog, report.ship_type = point.sog, point.ship_type
            leg.end = report
            count += newest.mmsi == run.mmsi and newest.track_start == run.track_start
            newest.mmsi, newest.track_start = run.mmsi, run.track_start
    return count
