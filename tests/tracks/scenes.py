"""Small feeds that can be checked by eye, and the tracker run over them."""

from collections import Counter
from itertools import chain

import numpy as np
import pyarrow as pa

from pipeline.rows import to_rows
from pipeline.tracks.batches import track_ids
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.steps import REASONS
from pipeline.tracks.tracker import Tracker

START_S = 1_700_000_040
HOUR = 3600


def report(second, lat=48.0, lon=-5.0, **more):
    return {"mmsi": 1, "second": second, "lat": float(lat), "lon": float(lon), "sog": None, "coarse": False} | more


def sailing(seconds, lat=48.0, lon=-5.0, **more):
    """North at 12 knots."""
    return [report(second, lat + second * 12 / 3600 / 60, lon, **more) for second in seconds]


def rows_of(reports, first_number=0):
    columns = {name: [each.get(name) for each in reports] for name in {name for each in reports for name in each}}
    times = pa.array([round((START_S + second) * 1000) for second in columns.pop("second")], pa.timestamp("ms", "UTC"))
    columns["sog"] = pa.array(columns["sog"], pa.float32())
    return to_rows(pa.table(columns | {"timestamp": times, "record_number": first_number + np.arange(len(reports))}))


class Seen:
    """What came out, with times in seconds from the start."""

    def __init__(self, batches):
        self.tracks, self.windows, self.rejected, self.accepted = {}, [], Counter(), 0
        for batch in batches:
            self.accepted += batch.accepted
            self.rejected.update(REASONS[reason] for reason in batch.reasons)
            for track, run in zip(track_ids(batch.settled.headers), batch.settled.headers, strict=True):
                self.tracks.setdefault(track, []).extend(batch.settled.points[run["start"] : run["stop"]])
            for track, header in zip(track_ids(batch.windows.headers), batch.windows.headers, strict=True):
                self.windows.append((track, header, batch.windows.points[header["start"] : header["stop"]]))

    def seconds(self):
        return [[seconds_of(point) for point in points] for _, points in sorted(self.tracks.items())]

    def fired(self):
        return [seconds_of(points[-1]) for _, header, points in self.windows if not header["ends"]]

    def described(self):
        """Everything but slots, in an order that batches do not affect."""
        kept = ["name", "ship_type", "first", "ends", "rival_t", "rival_ordinal"]
        windows = [
            (
                track,
                int(points[-1]["t"]),
                header[kept].tolist(),
                int(header["stop"] - header["first_new"]),
                repr(points.tolist()),
            )
            for track, header, points in self.windows
        ]
        return (
            sorted(windows),
            {track: repr([p.tolist() for p in points]) for track, points in self.tracks.items()},
            self.rejected,
        )


def seconds_of(point):
    return point["t"] / 1000 - START_S


def one_by_one(reports, **settings):
    tracker = Tracker(TrackSettings(**settings))
    fed = (batch for each in reports for batch in tracker.feed(*rows_of([each])))
    return Seen(chain(list(fed), tracker.finish()))
