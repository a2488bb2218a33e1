"""Voyages written as legs, run through the real tracker with the labels that the legs give."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.given_labels import GivenLabels
from pipeline.alerts.catalogue import AlertSettings
from pipeline.engine.config import PipelineConfig
from pipeline.engine.cross_shard.stages import Fleet, Region, by_region
from pipeline.engine.runner import tracked_of
from pipeline.event_time.gathering import Delivery
from pipeline.event_time.times import END_T
from pipeline.events.table import EVENTS
from pipeline.tracks.labels import Labels
from pipeline.tracks.settings import TrackSettings
from pipeline.units import DEGREE_M, HOUR_MS, KNOT_M_PER_S

CLASSES = ("anchored", "moored", "underway", "fishing")
START = "2024-03-01"


@dataclass(frozen=True)
class Leg:
    hours: float
    knots: float
    label: str | None
    """None is unknown."""
    course: float = 90
    status: int | None = None
    silent: bool = False


def silence(hours, knots=0):
    return Leg(hours, knots, None, silent=True)


def voyage(*legs, mmsi=1, lat=0.0, lon=0.0, start=START, every_s=60, name="ALBA", gear="", ship_type=0):
    ends = np.cumsum([leg.hours * 3600 for leg in legs]).round()
    seconds = np.arange(0, ends[-1] + 1, every_s)
    rows = pd.DataFrame(legs).iloc[np.minimum(ends.searchsorted(seconds, "right"), len(legs) - 1)]
    step_deg, course = rows.knots.to_numpy() * KNOT_M_PER_S * every_s / DEGREE_M, np.radians(rows.course.to_numpy())
    north, east = step_deg * np.cos(course), step_deg * np.sin(course) / np.cos(np.radians(lat))
    return pd.DataFrame(
        {
            "mmsi": mmsi,
            "timestamp": (pd.Timestamp(start, tz="UTC") + pd.to_timedelta(seconds, "s")).as_unit("ms"),
            "lat": lat + north.cumsum() - north,
            "lon": (lon + east.cumsum() - east + 180) % 360 - 180,
            "sog": rows.knots.to_numpy(np.float32),
            "nav_status": pd.array(rows.status.to_numpy(float), "Int8"),
            "name": name,
            "ship_type": np.int16(ship_type),
            "label": rows.label.to_numpy(),
            "gear": gear,
        }
    )[~rows.silent.to_numpy()]


def labelled(voyages, classes=CLASSES, lag_min=0, **tracking):
    """Windows, labels and gears. A label is that of the leg `lag_min` before the window's end."""
    tracked, labels, gears = tracked_and_labelled(voyages, classes, lag_min, **tracking)
    return tracked.windows, labels, gears


def tracked_and_labelled(voyages, classes=CLASSES, lag_min=0, **tracking):
    reports = pd.concat(voyages).sort_values("timestamp", kind="stable")
    table = pa.Table.from_pandas(reports.drop(columns=["label", "gear"]), preserve_index=False)
    (tracked,) = tracked_of(table, TrackSettings(**tracking))
    windows = tracked.windows
    times = reports.timestamp.astype("int64").to_numpy()
    probabilities, gears = np.full((len(windows), len(classes)), np.nan, np.float32), []
    mmsis, truths, known_gears = (reports[column].to_numpy() for column in ("mmsi", "label", "gear"))
    for row, (header, t) in enumerate(zip(windows.headers, windows.last_points["t"], strict=True)):
        own = np.flatnonzero(mmsis == header["mmsi"])
        at = own[max(times[own].searchsorted(t - lag_min * 60_000, "right") - 1, 0)]
        gears.append(known_gears[at])
        if truths[at] and header["first_new"] < header["stop"]:
            probabilities[row] = 0.1 / (len(classes) - 1)
            probabilities[row, classes.index(truths[at])] = 0.9
    return tracked, Labels(classes, probabilities), np.array(gears, np.str_)


def all_versions(*voyages, classes=CLASSES, zones=None, alerts=None, regions=3, lag_min=0, **tracking):
    # These legs change speed at once, as no ship can.
    alerts = alerts or AlertSettings(alert_severities="sudden_stop=off")
    config = PipelineConfig(TrackSettings(**tracking), alerts=alerts, zones=zones)
    tracked, *labelling = tracked_and_labelled(voyages, classes, lag_min, **tracking)
    out, fleet = GivenLabels(classes, config, with_hauls=bool(zones)).run(tracked, *labelling), Fleet(config, regions)
    for number, notices in by_region(out.sightings, regions):
        region = Region(config, 1)
        region.add(Delivery(0, END_T, notices))
        fleet.add(Delivery(number, END_T, region.advance(END_T)))
    found = [EVENTS.schema.empty_table(), *out.tables["events"], *fleet.advance(END_T).tables["events"]]
    return pa.concat_tables(found).to_pandas()


def events_of(*voyages, **options):
    """Closed events, with their hours since `START` in `start_h` and `end_h`."""
    rows = all_versions(*voyages, **options)
    rows = rows[rows.is_closed].sort_values("start", kind="stable")
    hours = {
        f"{end}_h": (rows[end] - pd.Timestamp(START, tz="UTC")) / pd.Timedelta(HOUR_MS, "ms")
        for end in ("start", "end")
    }
    return rows.assign(**hours)


def assert_spans(rows, expected, within_min=3):
    """`expected` is a list of type, start and end in hours."""
    assert list(rows.type) == [kind for kind, _, _ in expected]
    hours = np.reshape([span[1:] for span in expected], (-1, 2))
    np.testing.assert_allclose(rows[["start_h", "end_h"]].to_numpy(), hours, atol=within_min / 60, rtol=0)
