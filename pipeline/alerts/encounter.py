"""`encounter`: two slow vessels stay close for long, neither moored nor in a crowd.

Sightings go through `route`, then `close_pairs` in each region, then one `Meetings`.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import HIGH, INFO, LOW, USUAL, Alert, Severity
from pipeline.event_time.watermarks import GRID_MS
from pipeline.events.notices import decoded
from pipeline.events.spans import SPAN, apart_m, declared, span_rows, with_facts
from pipeline.identity.crafts import ATTENDANTS, FISHER, MERCHANT, SERVICE, YACHT
from pipeline.identity.watch_lists import WatchLists
from pipeline.proximity.proximity import MOST_CROWD_M, MOST_ENCOUNTER_M, PAIR
from pipeline.proximity.sightings import Sightings
from pipeline.settings import Settings, setting
from pipeline.stage.batch import Batch
from pipeline.stage.fleet import FleetBatch, FleetStage
from pipeline.stage.stage import Setup
from pipeline.state.arrays import chosen, concatenated, conformed
from pipeline.state.declared import Stateful, array
from pipeline.tracks.batches import track_ids
from pipeline.units import HOUR_MS
from pipeline.usual.habit import Habit

_LONGEST_STEP_MS = 4 * GRID_MS
"""A pair may be missing at three grid times in a row: ships drift apart for a moment, and reports get lost."""
_LONGEST_BREAK_MS = 3 * HOUR_MS
"""And for this long once it is an encounter. One hull shields the other's aerial, and ships cast off to moor anew."""
_ALONGSIDE_M, _SMALL_CRAFT_ALONGSIDE_M = 250, 100
"""Between the aerials of two vessels that lie side by side, with the approach averaged in."""
_TERRITORIAL_M = 12 * 1852
_MEETS = Habit("encounter", did="lay close to another", least_vessels=3)
_MEETING = np.dtype(
    [("first", PAIR), ("last", PAIR), ("sum_m", "f8"), ("count", "i8"), ("announced", "?"), ("withdrawn", "?")]
)
_ENDING = np.dtype([(name, "i8") for name in ("mmsi", "track_start", "ordinal", "since")])


@dataclass(frozen=True)
class EncounterSettings(Settings):
    encounter_m: float = setting(
        500.0, "Vessels in an `encounter` are this close, as at Global Fishing Watch.", low=10, high=MOST_ENCOUNTER_M
    )
    encounter_kn: float = setting(2.0, "Both are slower than this.", low=0.1, high=20)
    encounter_h: float = setting(2.0, "It lasts at least this long.", low=0.1, high=720)
    crowd_vessels: int = setting(
        4, "This many vessels at rest near each other are a port or anchorage, with no encounters.", low=3, high=100
    )
    crowd_m: float = setting(3000.0, "How near that is. Ships anchor up to a mile apart.", low=100, high=MOST_CROWD_M)


class Meetings(FleetStage):
    name = "encounters"
    _meetings = array(_MEETING)
    _foreseen = array(_MEETING)
    """Opened by `_look_ahead`, and not yet borne out."""
    _endings = array(_ENDING)

    def __init__(self, setup: Setup) -> None:
        self._shortest_ms = setup.get(EncounterSettings).encounter_h * HOUR_MS
        self._lists = setup.get(WatchLists)

    def feed(self, batch: FleetBatch) -> list[pa.Table | None]:
        # A track piece that has ended cuts an encounter short.
        ended = conformed(chosen(batch.notices, batch.notices["ended"]), _ENDING)
        self._endings = concatenated([self._endings, ended])
        settled = self._settle(batch)
        return [settled, self._look_ahead(batch.pairs_ahead) if batch.is_live else None]

    def _settle(self, batch: FleetBatch) -> pa.Table | None:
        until_t, (self._meetings, opened, closed) = batch.watermark_t, self._follow(self._meetings, batch.pairs)
        for side in (opened["first"]["one"], opened["first"]["other"]):
            batch.marks.append(
                _MEETS.marks(opened["last"]["t"], side["mmsi"], side["lat"], side["lon"], side["ship_type"])
            )
        self._meetings, expired = _expire(self._meetings, until_t)
        waiting = self._foreseen[~_among(self._foreseen, opened)]
        is_void = (waiting["first"]["t"] < until_t) & ~_among(waiting, self._meetings)
        waiting["withdrawn"] = is_void
        opened, self._foreseen = opened[~_among(opened, self._foreseen)], waiting[~is_void]
        closed = concatenated([closed, expired, waiting[is_void]])
        cut_short = self._are_cut_short(closed["last"])
        self._endings = self._endings[self._endings["since"] + _LONGEST_BREAK_MS >= until_t]
        return self._rows(opened, closed, cut_short)

    def _look_ahead(self, pairs: np.ndarray) -> pa.Table | None:
        """Open what qualifies by these pairs: all that are known so far from the last `until_t` on."""
        opened, known = self._follow(self._meetings, pairs)[1], set(_keys(self._foreseen["first"]))
        opened = opened[[key not in known for key in _keys(opened["first"])]]
        self._foreseen = np.concatenate([self._foreseen, opened])
        return self._rows(opened, opened[:0])

    def _are_cut_short(self, lasts: np.ndarray) -> np.ndarray:
        """Whether one of the two fell silent before the next grid time."""
        sides, track = (lasts["one"], lasts["other"]), ["mmsi", "track_start", "ordinal"]
        endings = self._endings[np.isin(self._endings["mmsi"], [side["mmsi"] for side in sides])]
        ended = set(zip(endings[track].tolist(), (endings["since"] // GRID_MS).tolist(), strict=True))
        keys = (zip(side[track].tolist(), (lasts["t"] // GRID_MS).tolist(), strict=True) for side in sides)
        return np.array([one in ended or other in ended for one, other in zip(*keys, strict=True)], np.bool_)

    def _follow(self, meetings: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The meetings after these pairs, those that became encounters, and those that closed."""
        opened, closed = [meetings[:0]], [meetings[:0]]
        pairs = pairs[np.argsort(pairs["t"])]
        for at_once in np.split(pairs, np.flatnonzero(np.diff(pairs["t"])) + 1) if len(pairs) else []:
            meetings, expired = _expire(meetings, at_once["t"][0])
            meetings = _met(meetings, at_once)
            due = ~meetings["announced"] & (meetings["last"]["t"] - meetings["first"]["t"] >= self._shortest_ms)
            meetings["announced"] |= due
            opened += [meetings[due]] if due.any() else []
            closed += [expired] if len(expired) else []
        return meetings, np.concatenate(opened), np.concatenate(closed)

    def _rows(self, opened: np.ndarray, closed: np.ndarray, cut_short: np.ndarray | bool = False) -> pa.Table | None:
        if not len(opened) + len(closed):
            return None
        meetings = concatenated([opened, closed])
        first, last, spans = meetings["first"], meetings["last"], np.zeros(len(meetings), SPAN)
        spans[["start", "lat", "lon", "start_m"]] = first["one"][["t", "lat", "lon", "odometer_m"]]
        spans[["end", "end_lat", "end_lon", "end_m"]] = last["one"][["t", "lat", "lon", "odometer_m"]]
        spans["closed"][len(opened) :], spans["cut_short"][len(opened) :], spans["confidence"] = True, cut_short, np.nan
        spans["began_before"] = (
            first["t"] - np.maximum(first["one"]["track_start"], first["other"]["track_start"]) <= GRID_MS
        )
        others = track_ids(first["other"])
        rows = span_rows(
            spans,
            last["one"],
            decoded(last["one"]["name"]),
            [f"encounter-{other}" for other in others],
            type=["encounter"] * len(spans),
            other_mmsi=first["other"]["mmsi"],
            other_track_id=others,
            other_name=decoded(last["other"]["name"]),
            other_ship_type=declared(last["other"]),
            other_lat=first["other"]["lat"],
            other_lon=first["other"]["lon"],
            separation_m=(meetings["sum_m"] / meetings["count"]).astype(np.float32),
        )
        known_t = first["t"] + round(self._shortest_ms) + _LONGEST_STEP_MS  # the latest at which it can have opened
        return with_facts(
            rows,
            withdrawn=meetings["withdrawn"],
            moved_m=apart_m(spans),
            known_t=known_t,
            listed_on=self._listed_on(last),
        )

    def _listed_on(self, pairs: np.ndarray) -> np.ndarray:
        """The lists that either vessel is on, or an empty text."""
        listings = (self._lists.match(pairs[side]["mmsi"], pairs[side]["imo"]) for side in ("one", "other"))
        one, other = (np.where(each.listed & ~each.other_imo, each.lists, "") for each in listings)
        return np.where(one != "", one, other)


class Encounter(Alert):
    name, title = "encounter", "Encounter"
    meaning = "Two slow vessels stay close together for hours, at no berth and in no crowd."
    settings_type = EncounterSettings
    fleet_stage, needs_windows = Meetings, False
    habit = _MEETS
    severities = (
        Severity(INFO, "Reports that came late showed that the two did not meet as it seemed.", lambda c: c.withdrawn),
        Severity(HIGH, "One of the two is on the list {c.listed_on}.", lambda c: c.listed_on),
        Severity(INFO, "They lay together {c.where}.", lambda c: c.is_sheltered),
        Severity(
            INFO, "A {c.craft} and a {c.other_craft} lie together in their daily work.", lambda c: c.crafts & SERVICE
        ),
        Severity(INFO, "Both are yachts, which keep each other company.", lambda c: c.crafts == {YACHT}),
        Severity(
            HIGH,
            "A {c.craft} met a {c.other_craft} {c.offshore}, as for a transshipment.",
            lambda c: FISHER in c.crafts and c.crafts & MERCHANT,
        ),
        Severity(
            HIGH,
            "Two tankers lay side by side {c.offshore}, as for a transfer of cargo.",
            lambda c: c.crafts == {"tanker"} and c.separation_m < _ALONGSIDE_M,
        ),
        USUAL,
        Severity(
            INFO,
            "A {c.craft} and a {c.other_craft} held one spot, as boats do at a work site or between tows.",
            lambda c: (
                c.held_position and (c.crafts & ATTENDANTS or (c.crafts == {FISHER} and c.shore_m < _TERRITORIAL_M))
            ),
        ),
        Severity(
            INFO,
            "Two fishing vessels shared a ground, without coming alongside.",
            lambda c: c.crafts == {FISHER} and c.separation_m >= _SMALL_CRAFT_ALONGSIDE_M,
        ),
        Severity(LOW, "A {c.craft} and a {c.other_craft} stayed {c.separation_m:.0f} m apart, {c.offshore}."),
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._sightings = Sightings(self.settings.encounter_kn)

    def parts(self) -> dict[str, Stateful]:
        return {"sightings": self._sightings}

    def detect(self, batch: Batch) -> None:
        if len(batch.tracked.steps):
            batch.out.send(self._sightings.follow(batch.tracked.steps, batch.slots, batch.names))


def _expire(meetings: np.ndarray, now_t: int) -> tuple[np.ndarray, np.ndarray]:
    """Those that go on, and the encounters that are over."""
    over = meetings["last"]["t"] + np.where(meetings["announced"], _LONGEST_BREAK_MS, _LONGEST_STEP_MS) < now_t
    return meetings[~over], meetings[over & meetings["announced"]]


def _met(meetings: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """With one grid time's pairs added."""
    count, known = len(meetings), {key: row for row, key in enumerate(_keys(meetings["first"]))}
    rows = np.array([known.setdefault(key, len(known)) for key in _keys(pairs)])
    meetings, new = concatenated([meetings, np.zeros(len(known) - count, _MEETING)]), rows >= count
    meetings["first"][rows[new]], meetings["last"][rows] = pairs[new], pairs
    meetings["sum_m"][rows] += pairs["separation_m"]
    meetings["count"][rows] += 1
    return meetings


def _keys(pairs: np.ndarray) -> list[tuple[int, ...]]:
    fields = [pairs[side][name].tolist() for side in ("one", "other") for name in ("mmsi", "track_start", "ordinal")]
    return list(zip(*fields, strict=True))


def _among(meetings: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which have the event id of one of the others."""
    own, known = (zip(_keys(each["first"]), each["first"]["t"].tolist(), strict=True) for each in (meetings, others))
    return np.fromiter(map(set(known).__contains__, own), np.bool_)
