"""Turns itineraries into what a shore station hears: AIS report rates, lost messages, GPS noise and rounding."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow as pa

from pipeline.reports import REPORTS
from pipeline.tables import Column
from pipeline.traffic.simulator.itinerary import ACTIVITIES, Itinerary, Leg
from pipeline.units import DEGREE_M, KNOT_M_PER_S, SECOND_MS

SIMULATED = REPORTS.with_columns(
    Column("activity", pa.string(), "What the simulated vessel is truly doing."),
    Column("gear", pa.string(), "The gear that it truly fishes with."),
)
# Seconds between reports: class A under way, class A over 14 knots, class B under way, and any vessel at rest.
CLASS_A_S, FAST_S, CLASS_B_S, AT_REST_S = 10, 6, 30, 180
LOST_SHARE = 0.06
TURN_S = 90.0
"""A change of speed or course is spread over this long on either side of the corner."""
TIDE_S = 44_712.0
AIS_STEPS_PER_DEGREE = 600_000
BLOCK_LEGS = 256
"""Legs are worked in blocks, so that the arrays of their reports stay in the processor's cache."""

Columns = dict[str, np.ndarray]


def transmit(
    itineraries: Sequence[Itinerary], duration_s: float, seed: int, start_ms: int, every_s: int = 0
) -> pa.Table:
    """The `SIMULATED` reports of the first `duration_s`, in time order. `every_s` thins them, as archives do."""
    random = np.random.default_rng(seed)
    legs = _legs(itineraries, duration_s, every_s, random)
    blocks = [
        _reports({name: values[at : at + BLOCK_LEGS] for name, values in legs.items()}, random)
        for at in range(0, len(legs["count"]), BLOCK_LEGS)
    ]
    if not blocks:
        return SIMULATED.schema.empty_table()
    seconds = np.concatenate([block["second"] for block in blocks])
    # A stable sort of 16-bit keys is a radix sort, many times quicker.
    order = np.argsort(seconds.astype(np.uint16) if duration_s < 2**16 else seconds, kind="stable")
    heard = {name: np.concatenate([block[name] for block in blocks])[order] for name in blocks[0]}
    vessel = pa.array(heard["vessel"])

    def declared(name: str) -> pa.Array:
        kind = SIMULATED.schema.field(name).type
        return pa.array([getattr(itinerary, name) for itinerary in itineraries], kind).take(vessel)

    return SIMULATED.rows(
        timestamp=start_ms + heard["second"].astype(np.int64) * SECOND_MS,
        nav_status=pa.array(heard["status"], mask=heard["status"] < 0),
        coarse=np.zeros(len(order), bool),
        activity=pa.array(ACTIVITIES).take(heard["activity"]),
        **{name: heard[name] for name in ("lat", "lon", "sog", "cog", "heading")},
        **{name: declared(name) for name in ("mmsi", "ship_type", "name", "gear")},
    )


def _legs(itineraries: Sequence[Itinerary], duration_s: float, every_s: int, random: np.random.Generator) -> Columns:
    """The legs that send reports, as columns, with their corners and their places on the vessel's timetable."""
    flat = np.fromiter(chain.from_iterable(leg for itinerary in itineraries for leg in itinerary.legs), float)
    legs = dict(zip(Leg._fields, flat.reshape(-1, len(Leg._fields)).T, strict=True))
    vessel = np.repeat(np.arange(len(itineraries), dtype=np.int32), [len(each.legs) for each in itineraries])
    class_b = np.array([itinerary.class_b for itinerary in itineraries], bool)[vessel]
    span_s = legs["duration_s"]
    legs["east_m_per_deg"] = DEGREE_M * np.cos(np.radians(legs["lat"] + legs["north_deg"] / 2))
    velocity = (legs["north_deg"] * DEGREE_M + 1j * legs["east_deg"] * legs["east_m_per_deg"]) / span_s

    joined = vessel == np.roll(vessel, -1)
    joined[-1:] = False
    legs["turn_out"] = np.where(joined, np.roll(velocity, -1) - velocity, 0).astype(np.complex64)
    legs["turn_out_s"] = np.minimum(TURN_S, np.minimum(span_s, np.roll(span_s, -1)) / 2).astype(np.float32)
    legs["turn_in"], legs["turn_in_s"] = np.roll(legs["turn_out"], 1), np.roll(legs["turn_out_s"], 1)

    speed_kn = np.abs(velocity) / KNOT_M_PER_S
    at_rest = (speed_kn == 0) | (class_b & (speed_kn < 2))
    interval_s = np.select([at_rest, class_b, speed_kn > 14], [AT_REST_S, CLASS_B_S, FAST_S], CLASS_A_S)
    interval_s = np.maximum(interval_s, every_s)
    slot_s = random.integers(0, 3600, len(itineraries))[vessel]
    first, stop = (
        np.ceil((np.clip(edge_s, 0, duration_s) - slot_s) / interval_s).astype(np.int64)
        for edge_s in (legs["start_s"], legs["start_s"] + span_s)
    )
    legs |= {
        "vessel": vessel,
        "class_b": class_b,
        "velocity": velocity.astype(np.complex64),
        "interval_s": interval_s,
        "first_s": slot_s + first * interval_s,
        "count": np.where(legs["silent"] > 0, 0, stop - first),
        "status": np.where(class_b, -1, legs["status"]).astype(np.int8),
        "activity": legs["activity"].astype(np.int8),
        "gps_m": random.uniform(0.7, 2.5, len(itineraries)).astype(np.float32)[vessel],
        "phase": random.uniform(0, 2 * np.pi, len(vessel)).astype(np.float32),
        "pace": random.uniform(0.7, 1.4, len(vessel)).astype(np.float32),
    }
    legs |= {
        name: legs[name].astype(np.float32) for name in ("duration_s", "swing_m", "surge", "weave_m", "leeway_deg")
    }
    return {name: values[legs["count"] > 0] for name, values in legs.items()}


def _reports(legs: Columns, random: np.random.Generator) -> Columns:
    counts = legs["count"]
    row = np.repeat(np.arange(len(counts)), counts)
    nth = np.arange(len(row)) - (np.cumsum(counts) - counts)[row]
    heard = random.random(len(row), np.float32) >= LOST_SHARE
    row, nth = row[heard], nth[heard]
    counts = np.bincount(row, minlength=len(counts))
    leg = {name: np.repeat(values, counts) for name, values in legs.items()}
    second = leg["first_s"] + nth * leg["interval_s"]
    elapsed_s = second - leg["start_s"]

    # Offsets and velocities are complex numbers, north + east * 1j, so that a course is an angle.
    age_s = elapsed_s.astype(np.float32)
    offset_m, drift, bow = _off_the_line(leg, age_s)
    velocity = leg["velocity"] + drift
    noise = random.standard_normal((4, len(row)), np.float32)
    share = elapsed_s / leg["duration_s"]
    lat = leg["lat"] + share * leg["north_deg"] + (offset_m.real + leg["gps_m"] * noise[0]) / DEGREE_M
    lon = leg["lon"] + share * leg["east_deg"] + (offset_m.imag + leg["gps_m"] * noise[1]) / leg["east_m_per_deg"]
    error = np.where(leg["velocity"] == 0, np.float32(0.015), np.float32(0.04) + leg["surge"] * np.float32(0.3))
    north, east = velocity.real + error * noise[2], velocity.imag + error * noise[3]
    bow = np.where(leg["velocity"] == 0, bow, np.angle(velocity) - np.radians(leg["leeway_deg"]))
    return {
        "vessel": leg["vessel"],
        "second": second.astype(np.int32),
        "lat": np.rint(lat * AIS_STEPS_PER_DEGREE) / AIS_STEPS_PER_DEGREE,
        "lon": np.rint((lon - 360 * np.floor((lon + 180) / 360)) * AIS_STEPS_PER_DEGREE) / AIS_STEPS_PER_DEGREE,
        "sog": np.round(np.sqrt(north * north + east * east) / np.float32(KNOT_M_PER_S), 1),
        "cog": _compass(np.arctan2(east, north), 10),
        "heading": np.where(leg["class_b"], np.nan, _compass(bow, 1)),
        "status": leg["status"],
        "activity": leg["activity"],
    }


def _off_the_line(leg: Columns, age_s: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How far the vessel is from its place on the straight leg, how fast that changes, and a resting bow's angle."""
    left_s = leg["duration_s"] - age_s
    entering, leaving = np.maximum(leg["turn_in_s"] - age_s, 0), np.maximum(leg["turn_out_s"] - left_s, 0)
    rate_in = leg["turn_in"] * (entering / (2 * leg["turn_in_s"]))
    rate_out = leg["turn_out"] * (leaving / (2 * leg["turn_out_s"]))
    corner_m = rate_in * (entering / 2) + rate_out * (leaving / 2)
    wander_m, bow = _wander(leg, age_s)
    later_m, _ = _wander(leg, age_s + 4)
    return corner_m + wander_m, rate_out - rate_in + (later_m - wander_m) / 4, bow


def _wander(leg: Columns, age_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Surge, weave and the swing at anchor: sums of slow waves that fade at both ends of a leg, so that legs join."""
    phase, paced_s = leg["phase"], age_s * leg["pace"]
    quick, middle, slow = (np.sin(paced_s / scale_s + phase * n) for n, scale_s in ((1, 97), (2, 263), (3, 811)))
    ramp = np.clip(np.minimum(age_s, leg["duration_s"] - age_s) / 600, 0, 1)
    fade = ramp * ramp * (3 - 2 * ramp)
    speed = np.abs(leg["velocity"])
    ahead_s = leg["surge"] * (55 * quick + 110 * middle)
    aside_s = leg["weave_m"] * (0.1 * quick + 0.35 * middle + 0.55 * slow) / np.maximum(speed, 0.01)
    # The tide turns an anchored ship round its anchor, and the wind makes it yaw.
    swing = phase + 1.3 * np.sin(age_s * (2 * np.pi / TIDE_S) + 5 * phase) + 0.07 * quick + 0.12 * middle + 0.2 * slow
    chain_m = leg["swing_m"] * (0.92 + 0.05 * slow * middle + 0.03 * quick)
    offset_m = leg["velocity"] * (ahead_s + 1j * aside_s) + chain_m * (np.cos(swing) + 1j * np.sin(swing))
    return offset_m * fade, np.where(leg["swing_m"] > 0, swing + np.pi, phase)


def _compass(angle: np.ndarray, steps_per_degree: int) -> np.ndarray:
    steps = np.rint(np.degrees(angle) * steps_per_degree).astype(np.int32) % (360 * steps_per_degree)
    return steps.astype(np.float32) / steps_per_degree
