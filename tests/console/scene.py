"""A small fleet whose every figure can be checked by eye, written as a live job writes it."""

import json

import numpy as np
import pyarrow as pa

from pipeline.compression import CompressionSettings, Compressor
from pipeline.engine.config import PipelineConfig
from pipeline.engine.outputs import result_tables
from pipeline.output.counts import Counts
from pipeline.output.folder import Folder
from pipeline.output.live_tables import LiveTables
from pipeline.output.outbox import Entry, Kind
from pipeline.output.results import pack
from pipeline.output.written import Written
from pipeline.tracks.batches import track_id
from pipeline.units import DAY_MS, HOUR_MS
from tests.compression.voyages import START_MS, run, voyage

TABLES = {table.name: table for table in result_tables(())}
ABOUT = {
    "simulated": True,
    "classes": ["anchored", "moored", "underway", "fishing"],
    "settings": PipelineConfig().settings(),
}
MARKUP = "</script><img src=x onerror=\"document.title='run'\">"
FORMULA = '=HYPERLINK("x";"y");=1+1'
GROUNDS, SHELF = "<b>Grounds</b>", "St Mary's Shelf"
REASON, PLACE = "It fell silent <b>while fishing</b>.", "31 km SE of <img src=x>"
TRAWLER, TANKER, DARK, FERRY, CROSSER, CARGO_1, CARGO_10, CARGO_11 = 111, 222, 333, 563936000, 555, 601, 610, 611
NAMES = {TRAWLER: MARKUP, TANKER: FORMULA, DARK: "SØLVI", FERRY: None, CROSSER: "DATELINE"}
NAMES |= {CARGO_1: "SIM CARGO 1", CARGO_10: "SIM CARGO 10", CARGO_11: "SIM CARGO 11"}

_MINUTES = np.arange(8 * 60 + 1)
_HEARD = _MINUTES[(_MINUTES <= 180) | (_MINUTES >= 238)]
VOYAGES = {
    TRAWLER: voyage(100 * _MINUTES, 2000 * np.sin(_MINUTES / 20), lat=33.5, lon=-118.9, sog=4),
    TANKER: voyage(150 * np.cos(_MINUTES / 99), 150 * np.sin(_MINUTES / 99), lat=33.69, lon=-118.15, sog=0.1),
    DARK: voyage(90 * _MINUTES[:61], lat=33.3, lon=-118.8, sog=3),
    # It passes over a moored ship, is not heard for an hour, and once reports an absurd speed.
    FERRY: voyage(
        300 * (_HEARD - 60), seconds=60 * _HEARD, lat=33.74, lon=-118.25, sog=np.where(_HEARD == 480, 100, 10)
    ),
    CROSSER: voyage(300 * _MINUTES[:181], 100 * _MINUTES[:181], lat=-30, lon=179.7),
    CARGO_1: voyage(0 * _MINUTES, lat=33.76, lon=-118.21, sog=0),
    CARGO_10: voyage(0 * _MINUTES + 10, lat=33.76, lon=-118.21, sog=0),
    CARGO_11: voyage(0 * _MINUTES, lat=33.74, lon=-118.25, sog=0),
}


def at(hours):
    return None if hours is None else START_MS + int(hours * HOUR_MS)


def track(mmsi):
    return track_id(mmsi, START_MS, 0)


def where(mmsi, hours):
    point = VOYAGES[mmsi][min(np.searchsorted(VOYAGES[mmsi]["t"], at(hours)), len(VOYAGES[mmsi]) - 1)]
    return {"lat": float(point["lat"]), "lon": float(point["lon"])}


def span(mmsi, start_h, end_h, **more):
    who = {"mmsi": mmsi, "track_id": track(mmsi), "name": NAMES[mmsi], **where(mmsi, start_h)}
    version = {"version": 2 if end_h else 1, "is_closed": bool(end_h), "began_before": False}
    return who | version | {"start": at(start_h), "end": at(end_h), **more}


def event(mmsi, kind, start_h, end_h, **more):
    return span(mmsi, start_h, end_h, event_id=f"{mmsi}-{kind}", type=kind, place="Off Catalina") | more


def call(mmsi, start_h, end_h, **more):
    return span(mmsi, start_h, end_h, call_id=f"{mmsi}-call", port_id="long-beach", port="Long Beach") | more


def profile(mmsi, hours, **more):
    return {"mmsi": mmsi, "track_id": track(mmsi), "name": NAMES[mmsi], "timestamp": at(hours), **more}


def labels(mmsi):
    def activity(t):
        usual = {TANKER: "anchored", DARK: "fishing", FERRY: "underway", CROSSER: "underway"}.get(mmsi, "moored")
        return usual if mmsi != TRAWLER else "underway" if t <= at(2) else "fishing"

    known = {"mmsi": mmsi, "track_id": track(mmsi), "model": "activity-default-test", "confidence": 0.9}
    known |= {"decided_by": "haul" if mmsi == TRAWLER else "network"}
    return [
        known | {"timestamp": t, "lat": lat, "lon": lon, "sog": sog, "activity": activity(t)}
        for t, lat, lon, sog in VOYAGES[mmsi][["t", "lat", "lon", "sog"]].tolist()
        if t > START_MS and (t - START_MS) % (HOUR_MS // 2) == 0
    ]


OPENING = {
    "events": [
        event(TRAWLER, "fishing", 2, None),
        event(TANKER, "anchored", 0, None),
        event(TANKER, "encounter", 6, None, severity="low", reason="They lay side by side.", separation_m=40.0)
        | {"other_mmsi": CARGO_11, "other_track_id": track(CARGO_11)},
    ],
    "port_calls": [call(TANKER, 0.5, None), call(CARGO_1, 0.5, None)],
    "vessels": [profile(TRAWLER, 3, gear="longline")],
}
LATER = {
    "events": [
        event(TRAWLER, "underway", 0, 2),
        event(TRAWLER, "fishing", 2, 8, gear="longline", cut_short=True),
        event(TRAWLER, "zone_visit", 1, 5.5, zone=GROUNDS, severity="info"),
        event(TRAWLER, "zone_visit", 3, 8, zone=SHELF, severity="info", event_id="shelf"),
        event(TRAWLER, "zone_fishing", 2, 5, zone=GROUNDS, gear="longline", severity="high", reason="It is closed."),
        event(DARK, "fishing", 0, 1, gear="longline"),
        event(DARK, "gap", 1, 7.5, severity="high", reason=REASON, place=PLACE, previous_activity="fishing"),
        event(FERRY, "underway", 0, 8),
        event(CARGO_1, "moored", 2.5, None),
    ],
    "hauls": [span(TRAWLER, 2.5, 4), span(TRAWLER, 4.5, 7), span(DARK, 0, 1, gear="longline")],
    "port_calls": [
        call(CARGO_1, 0.5, None, version=2, berthed=at(2.5), waited_h=2.0),
        call(CARGO_10, 0, 6, berthed=at(5), waited_h=5.0, began_before=True),
    ],
    "usual": [
        {
            "day": START_MS // DAY_MS * DAY_MS,
            "habit": habit,
            "lat": 33.025,
            "lon": -118.975,
            "kind": kind,
            "count": count,
        }
        for habit, kind, count in (("passage", "merchant", 30), ("passage", "yacht", 10), ("gap", "yacht", 4))
    ],
    "crossings": [{"mmsi": FERRY, "track_id": track(FERRY), "line": "<i>Gate</i>", "timestamp": at(2), "sog": 10.04}],
    "voyages": [
        span(TRAWLER, 0, 8, voyage_id="trip", from_port_id="avalon", from_port="Avalon", distance_m=48_000.0)
        | {"to_port_id": "long-beach", "to_port": "Long Beach", "fishing_h": 4.0}
    ],
    "vessels": [
        profile(TRAWLER, 8, gear="trawl", gear_confidence=0.7, vessel_type="fishing", vessel_type_confidence=0.8)
        | {"declared_type": "pleasure", "mismatch": True, "imo": 9074729, "call_sign": "WXY12"},
        *(profile(mmsi, 1) for mmsi in NAMES if mmsi != TRAWLER),
    ],
    "activities": [label for mmsi in VOYAGES for label in labels(mmsi)],
}


def zone(name, west, south, east, north, **properties):
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    geometry = {"type": "MultiPolygon", "coordinates": [[ring]]}
    return {"type": "Feature", "properties": {"name": name, **properties}, "geometry": geometry}


def pieces(points, mmsi):
    return Compressor(CompressionSettings()).feed(run(points, mmsi=mmsi))


def write_live(folder, rows, counts=(), **summary):
    """One more cut. Its summary stays fresh however slow the machine."""
    tables = {
        name: pa.Table.from_pylist(each, TABLES[name].schema) if isinstance(each, list) else each
        for name, each in rows.items()
    }
    cuts = {Written.of(folder).before + 1: [Entry(Kind.RESULT, 0, pack(tables, Counts(dict(counts))))]}
    LiveTables(folder, list(TABLES.values()), ABOUT).write(cuts)
    folder.write_summary(folder.summary() | {"updated": "2200-01-01T00:00:00+00:00"} | summary)


def write_scene(location):
    """The tanker's piece of track is not yet written."""
    folder = Folder(str(location))
    zones = [zone(GROUNDS, -118.84, 33.4, -118.58, 33.6, closed=True), zone(SHELF, -118.7, 33.35, -118.3, 33.58)]
    line = {"type": "MultiLineString", "coordinates": [[[-117.85, 33.6], [-117.85, 33.9]]]}
    zones.append({"type": "Feature", "properties": {"name": "Cable A", "kind": "cable"}, "geometry": line})
    folder.put("zones.geojson", json.dumps({"type": "FeatureCollection", "features": zones}).encode())
    tracks = pa.concat_tables(pieces(points, mmsi) for mmsi, points in VOYAGES.items() if mmsi != TANKER)
    write_live(folder, OPENING)
    write_live(folder, LATER | {"tracks": tracks}, {"accepted": 3000, "rejected/duplicate": 1600, "rejected/jump": 5})
    return folder
