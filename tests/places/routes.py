"""Vessels that sail between real places, run through the engine's stages with the labels that their legs give."""

import numpy as np
import pandas as pd
import pyarrow as pa

from pipeline.engine.config import PipelineConfig
from pipeline.engine.stages import Engine
from pipeline.geo import distance_m
from pipeline.ports.tables import PORT_CALLS, VOYAGES
from pipeline.rows import to_rows
from pipeline.stage.outputs import Outputs
from pipeline.units import HOUR_MS
from tests.engine.archives import models

START = pd.Timestamp("2024-03-01", tz="UTC")
TANKER, FISHER, YACHT, TUG, FERRY = 80, 30, 37, 31, 60
HOUSTON_ROADS, BOLIVAR_ROADS, GALVESTON = (29.2, -94.5), (29.35, -94.75), (29.309, -94.80)
SINCO, BARBOURS_CUT, FREEPORT = (29.722, -95.245), (29.683, -94.995), (28.94, -95.32)
THE_GULF, UNNAMED_COVE = (27.5, -94.0), (29.5845, -94.29)
BREST, ILE_LONGUE, DOUARNENEZ = (48.382, -4.4966), (48.2964, -4.5125), (48.0981, -4.3246)
_STEP_MIN = 3


class Route:
    def __init__(self, at, ship_type=TANKER, mmsi=366_000_001):
        self.at, self.ship_type, self.mmsi, self.minutes, self.rows = at, ship_type, mmsi, 0, []

    @property
    def hours(self):
        return self.minutes / 60

    def stay(self, hours, label="moored"):
        return self._leg(self.at, hours, label)

    def sail(self, to, knots=10, label="underway"):
        return self._leg(to, distance_m(*self.at, *to) / 1852 / knots, label)

    def shuttle(self, to, crossings):
        """Stops too briefly at each end for a stay."""
        ends = to, self.at
        for crossing in range(crossings):
            self.sail(ends[crossing % 2]).stay(0.15, "underway")
        return self

    def silent(self, hours, to=None):
        self.minutes, self.at = self.minutes + round(hours * 60), to or self.at
        return self

    def _leg(self, to, hours, label):
        steps = max(1, round(hours * 60 / _STEP_MIN))
        knots = distance_m(*self.at, *to) / 1852 / hours
        for lat, lon in np.linspace(self.at, to, steps, endpoint=False):
            self.rows.append((START + pd.Timedelta(minutes=self.minutes), lat, lon, knots, label))
            self.minutes += _STEP_MIN
        self.at = to
        return self

    def frame(self):
        rows = pd.DataFrame(self.rows, columns=["timestamp", "lat", "lon", "sog", "label"])
        rows = rows.astype({"timestamp": "datetime64[ms, UTC]", "sog": "float32"})
        return rows.assign(mmsi=self.mmsi, ship_type=np.int16(self.ship_type), name="ALBA")

    def reports(self):
        return pa.Table.from_pandas(self.frame().drop(columns="label"))


class Told:
    """The shipped models, but for the activity, which is that of the route's leg."""

    def __init__(self, route):
        frame = route.frame()
        self._times, self._labels = frame.timestamp.astype("int64").to_numpy(), frame.label.to_numpy()

    def __getattr__(self, name):
        return getattr(models(), name)

    def classify(self, windows):
        labels = self._labels[self._times.searchsorted(windows.last_points["t"])]
        probabilities = np.where(labels[:, None] == np.array(self.classes), 0.91, 0.03).astype(np.float32)
        probabilities[windows.headers["first_new"] == windows.headers["stop"]] = np.nan
        return probabilities


def tables_of(route, places=None):
    """All versions of its calls, and its voyages."""
    engine, out = Engine(PipelineConfig(places=places), Told(route), lambda *_: ""), Outputs()
    engine.run(engine.tracker.feed(*to_rows(route.reports())), out)
    engine.run(engine.tracker.finish(), out)
    engine.finish(out)
    return [pa.concat_tables([t.schema.empty_table(), *out.tables[t.name]]).to_pandas() for t in (PORT_CALLS, VOYAGES)]


def calls_of(route, places=None):
    calls = tables_of(route, places)[0]
    return calls[calls.is_closed].reset_index(drop=True)


def hours_at(time):
    return (time - START) / pd.Timedelta(HOUR_MS, "ms")
