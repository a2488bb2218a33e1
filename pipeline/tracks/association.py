"""The second pass: which track each report belongs to, or why it belongs to none, and when a track falls silent."""

import numpy as np

from pipeline.event_time.times import NEVER
from pipeline.kernels import kernel, part_of_kernel
from pipeline.places.shore import ShoreSearch
from pipeline.rows import COARSE, STATIC, TICK
from pipeline.tracks.ashore import LANDING, is_ashore, leaps_from
from pipeline.tracks.batches import AFTER_FALSE
from pipeline.tracks.steps import (
    APPEND,
    ASHORE,
    COARSE_ERROR_M,
    COARSE_POSITION,
    DUPLICATE,
    END,
    EXPOSE,
    FALSE_POSITION,
    FIX,
    INSERT,
    JUMP,
    LATE,
    NONE,
    PAUSE,
    TOO_MANY_TRACKS,
    WRONG_TIME,
    ZERO,
    brisk_reach_m,
    claim,
    clash,
    metres_between,
    reach_m,
    refuse,
    release,
    set_fix,
)
from pipeline.tracks.suspicion import ENOUGH, SHORTEST_RUN_MS, WATCH
from pipeline.tracks.wrong_times import AHEAD, ASTERN, along_course

MAX_TRACKS = 4
"""Per MMSI."""
MAX_UNASSOCIATED = 2 * MAX_TRACKS
"""Reports of one vessel that fit no track yet."""
STEPS_A_ROW = 2 * (2 * MAX_TRACKS + 2 * MAX_UNASSOCIATED + 1)
"""An upper limit on the steps that one row can cause."""

VESSEL = np.dtype(
    [
        ("mmsi", "i8"),
        ("name", "i8"),
        ("newest_t", "i8"),  # of accepted reports
        ("heard_t", "i8"),  # of any message
        ("placed_t", "i8"),  # of any that has come this far
        ("lag_ms", "i8"),  # how far behind its feed the last one heard was
        ("slots", "i4", (MAX_TRACKS,)),  # by the track's ordinal
        ("source", "i4"),
        ("unassociated_count", "i2"),
        ("ship_type", "i2"),
        ("watch", WATCH),
    ],
    align=True,
)
TRACK = np.dtype(
    [
        ("track_start", "i8"),
        ("newest", FIX),
        ("previous", FIX),
        ("precise", FIX),
        ("false_from", FIX),  # the last run of false reports
        ("false_until_t", "i8"),
        ("last_action", "i8"),
        ("newest_kn", "f8"),
        ("newest_cog", "f4"),
        ("landing", LANDING),
    ],
    align=True,
)


# A jump shorter than this is a glitch of the same ship, which soon comes within reach again.
_OTHER_SHIP_M = 5_000.0
_PRECISE_HOLDS_MS = 600_000
# Of two tracks within reach the nearer wins. Each hour of a track's silence counts as a further mile.
_STALE_M_PER_MS = 0.0005


@part_of_kernel
def _final_t(row: np.void) -> int:
    """The time before which no late report can come. Only that may end a track, because an end cannot be undone."""
    return row["record_number"] if row["flags"] & TICK else row["t"]


@part_of_kernel
def _silent_ms(track: np.void, now: np.void) -> int:
    return _final_t(now) - max(track["newest"]["t"], track["false_until_t"])


@part_of_kernel
def _refuse(step: np.void, row: np.void, reason: int) -> None:
    step["row"] = row
    refuse(step, reason)


@part_of_kernel
def _address(step: np.void, tracks: np.ndarray, vessel: np.void, ordinal: int, action: int) -> None:
    row, step["action"], step["ordinal"], step["slot"] = step["row"], action, ordinal, vessel["slots"][ordinal]
    row["mmsi"], row["name"], row["ship_type"] = vessel["mmsi"], vessel["name"], vessel["ship_type"]
    step["track_start"], step["rival_ordinal"], step["rival_start"] = tracks[step["slot"]]["track_start"], NONE, 0
    rival, step["falsity"] = step["rival"], 0
    rival["t"], rival["lat"], rival["lon"] = NEVER, np.nan, np.nan
    for other in range(MAX_TRACKS):
        slot = vessel["slots"][other]
        if other != ordinal and slot != NONE and tracks[slot]["newest"]["t"] > rival["t"]:
            step["rival_ordinal"], step["rival_start"] = other, tracks[slot]["track_start"]
            set_fix(rival, tracks[slot]["newest"])


@part_of_kernel
def _add(step: np.void, tracks: np.ndarray, limits: np.void, vessel: np.void, ordinal: int, row: np.void) -> None:
    track = tracks[vessel["slots"][ordinal]]
    newest, precise = track["newest"], track["precise"]
    fault = DUPLICATE if clash(track["previous"], row) == DUPLICATE else clash(newest, row)
    if fault == NONE and row["flags"] & COARSE:
        age_ms = abs(row["t"] - precise["t"])
        in_place = age_ms <= limits["silence_ms"] and metres_between(precise, row) < COARSE_ERROR_M
        if in_place or age_ms < _PRECISE_HOLDS_MS:
            fault = COARSE_POSITION
    if fault != NONE:
        _refuse(step, row, fault)
        return
    step["row"] = row
    _address(step, tracks, vessel, ordinal, APPEND if row["t"] > newest["t"] else INSERT)
    if step["action"] == APPEND:
        step["first"], step["resumes"], step["sharpens"] = newest["t"] == NEVER, track["last_action"] == END, False
        if not row["flags"] & COARSE:
            step["sharpens"] = precise["t"] < newest["t"]
            set_fix(precise, row)
        step["unheard_t"], track["newest_kn"] = max(newest["t"], track["false_until_t"]), row["sog"]
        track["newest_cog"] = row["cog"]
        if track["false_until_t"] > newest["t"] and not step["resumes"]:
            step["row"]["flags"] |= AFTER_FALSE
        set_fix(track["previous"], newest)
        set_fix(newest, row)
        track["last_action"], vessel["newest_t"] = APPEND, max(vessel["newest_t"], row["t"])


@part_of_kernel
def _heard_last(tracks: np.ndarray, vessel: np.void) -> int:
    chosen, newest_t = NONE, NEVER
    for ordinal in range(MAX_TRACKS):
        if vessel["slots"][ordinal] != NONE and tracks[vessel["slots"][ordinal]]["newest"]["t"] > newest_t:
            chosen, newest_t = ordinal, tracks[vessel["slots"][ordinal]]["newest"]["t"]
    return chosen


@part_of_kernel
def _has_landed(tracks: np.ndarray, limits: np.void, vessel: np.void, row: np.void, shore: ShoreSearch) -> bool:
    """For the track that was heard last, if no other track could have got there."""
    last = _heard_last(tracks, vessel)
    for ordinal in range(MAX_TRACKS):
        slot = vessel["slots"][ordinal]
        if (
            ordinal != last
            and slot != NONE
            and tracks[slot]["last_action"] != END
            and not leaps_from(limits, tracks[slot], row)
        ):
            return False
    return (
        last != NONE and row["t"] > vessel["newest_t"] and is_ashore(limits, tracks[vessel["slots"][last]], row, shore)
    )


@part_of_kernel
def _end_landing(steps: np.ndarray, count: int, tracks: np.ndarray, vessel: np.void, ordinal: int) -> int:
    """A run ashore has ended. It is an event if it was more than a glitch."""
    track, step = tracks[vessel["slots"][ordinal]], steps[count]
    reports, track["landing"]["reports"] = track["landing"]["reports"], 0
    if reports < ENOUGH or track["false_until_t"] - track["false_from"]["t"] < SHORTEST_RUN_MS:
        return count
    _address(step, tracks, vessel, ordinal, EXPOSE)
    step["slot"], step["falsity"], step["row"]["t"] = NONE, ASHORE, track["false_until_t"]
    set_fix(step["false_from"], track["false_from"])
    set_fix(step["rival"], track["newest"])
    return count + 1


@part_of_kernel
def _on_own_course(tracks: np.ndarray, vessel: np.void, row: np.void, where: int) -> int:
    """The ordinal of a track that goes on, and that has the report `ASTERN` or `AHEAD`; or `NONE`."""
    for ordinal in range(MAX_TRACKS):
        slot = vessel["slots"][ordinal]
        if slot != NONE and tracks[slot]["last_action"] != END and along_course(tracks[slot], row) == where:
            return ordinal
    return NONE


@part_of_kernel
def _least_promising(limits: np.void, unassociated: np.ndarray, row: np.void) -> int:
    """The newest that agrees with no other. Dropping the oldest would let many ships in turn push each other out."""
    for index in range(MAX_UNASSOCIATED - 1, 0, -1):
        is_alone = not _agree(limits, unassociated[index], row)
        for other in range(MAX_UNASSOCIATED):
            is_alone &= other == index or not _agree(limits, unassociated[index], unassociated[other])
        if is_alone:
            return index
    return ZERO


@part_of_kernel
def _refuse_false(step: np.void, tracks: np.ndarray, vessel: np.void, sifted: np.void) -> None:
    """The report is not used, but it keeps the track that was heard last from falling silent."""
    row, chosen = sifted["row"], _heard_last(tracks, vessel)
    step["row"] = row
    if chosen != NONE:
        _address(step, tracks, vessel, chosen, ZERO)
    refuse(step, FALSE_POSITION)
    if chosen != NONE:
        track = tracks[vessel["slots"][chosen]]
        landing = track["landing"]
        if landing["reports"]:  # whatever else is wrong with it, it is part of the run ashore
            sifted["opens"] = sifted["closes"] = False
        if landing["reports"] or sifted["falsity"] == ASHORE:
            landing["reports"] += 1
        if sifted["opens"]:
            set_fix(track["false_from"], row)
        track["false_until_t"] = max(track["false_until_t"], row["t"])
        step["falsity"] = sifted["falsity"] if sifted["closes"] else 0
        set_fix(step["false_from"], track["false_from"])
        set_fix(step["rival"], track["newest"])


@part_of_kernel
def _pass_time(
    steps: np.ndarray, count: int, tracks: np.ndarray, limits: np.void, vessel: np.void, ordinal: int, now: np.void
) -> int:
    """Pauses or ends a silent track. The feed's clock and the next report both call this, so they agree."""
    track = tracks[vessel["slots"][ordinal]]
    while track["last_action"] != END:
        pausing = track["last_action"] == APPEND
        if pausing and now["t"] - track["newest"]["t"] <= limits["pause_ms"]:
            break
        if not pausing and _silent_ms(track, now) <= limits["silence_ms"]:
            break
        track["last_action"] = PAUSE if pausing else END
        _address(steps[count], tracks, vessel, ordinal, track["last_action"])
        count += 1
    return count


@part_of_kernel
def _open_track(tracks: np.ndarray, free: np.ndarray, vessel: np.void, track_start: int) -> int:
    """Its ordinal is a free one, or else that of the track that ended longest ago."""
    chosen, oldest_t, slots = NONE, track_start, vessel["slots"]
    for ordinal in range(MAX_TRACKS):
        if slots[ordinal] == NONE:
            chosen, slots[ordinal] = ordinal, claim(free)
            break
        if tracks[slots[ordinal]]["last_action"] == END and tracks[slots[ordinal]]["newest"]["t"] < oldest_t:
            chosen, oldest_t = ordinal, tracks[slots[ordinal]]["newest"]["t"]
    if chosen != NONE:
        track = tracks[slots[chosen]]
        track["track_start"], track["last_action"] = track_start, END
        track["newest"]["t"] = track["previous"]["t"] = track["precise"]["t"] = track["false_until_t"] = NEVER
        track["landing"]["at"]["t"] = track["landing"]["reports"] = 0
    return chosen


@part_of_kernel
def _nearest_ordinal(
    tracks: np.ndarray, limits: np.void, vessel: np.void, row: np.void, is_apart: bool
) -> tuple[int, float]:
    """The ordinal of the track within reach, or `NONE`; and how far out of reach the nearest is, or infinity."""
    chosen, best_m, beyond_m = NONE, np.inf, np.inf
    for ordinal in range(MAX_TRACKS):
        if vessel["slots"][ordinal] != NONE:
            track = tracks[vessel["slots"][ordinal]]
            apart_m, apart_ms = metres_between(track["newest"], row), abs(row["t"] - track["newest"]["t"])
            most_m = reach_m(limits["max_m_per_ms"], apart_ms)
            if is_apart:
                most_m = min(most_m, brisk_reach_m(limits, apart_ms, track["newest_kn"], row["sog"]))
            excess_m, cost_m = apart_m - most_m, apart_m + _STALE_M_PER_MS * apart_ms
            beyond_m = min(beyond_m, excess_m)
            if excess_m <= 0 and cost_m < best_m:
                chosen, best_m = ordinal, cost_m
    return chosen, beyond_m


@part_of_kernel
def _among_false(tracks: np.ndarray, vessel: np.void, t: int) -> bool:
    found = False
    for slot in vessel["slots"]:
        found |= slot != NONE and tracks[slot]["false_from"]["t"] <= t <= tracks[slot]["false_until_t"]
    return found


@part_of_kernel
def _agree(limits: np.void, stray: np.void, row: np.void) -> bool:
    apart_ms = abs(row["t"] - stray["t"])
    return apart_ms <= limits["silence_ms"] and metres_between(stray, row) <= reach_m(limits["max_m_per_ms"], apart_ms)


@part_of_kernel
def _drop(vessel: np.void, unassociated: np.ndarray, index: int) -> None:
    vessel["unassociated_count"] -= 1
    for later in range(index, vessel["unassociated_count"]):
        unassociated[later] = unassociated[later + 1]


@kernel
def place(
    vessels: np.ndarray,
    all_unassociated: np.ndarray,
    tracks: np.ndarray,
    free: np.ndarray,
    all_limits: np.ndarray,
    shore: ShoreSearch,
    rows: np.ndarray,
    steps: np.ndarray,
) -> tuple[int, int]:
    """Take `SIFTED` rows in turn until `steps` or `free` runs short. Returns the rows taken and the steps made."""
    limits, count = all_limits[0], ZERO
    for number in range(len(rows)):
        if count + STEPS_A_ROW > len(steps) or free[0] < 2:
            return number, count
        sifted = rows[number]
        row, vessel, unassociated = sifted["row"], vessels[sifted["vessel"]], all_unassociated[sifted["vessel"]]
        t, is_apart = row["t"], sifted["apart"]

        while vessel["unassociated_count"] and _final_t(row) - unassociated[0]["t"] > limits["silence_ms"]:
            stray = unassociated[0]
            # A vessel's only report is accepted, since nothing contradicts it.
            if (
                vessel["unassociated_count"] == 1
                and _nearest_ordinal(tracks, limits, vessel, stray, is_apart)[1] == np.inf
            ):
                _add(steps[count], tracks, limits, vessel, _open_track(tracks, free, vessel, stray["t"]), stray)
            else:
                _refuse(steps[count], stray, JUMP)
            count += 1
            _drop(vessel, unassociated, ZERO)
        for ordinal in range(MAX_TRACKS):
            slot = vessel["slots"][ordinal]
            if slot != NONE and t - tracks[slot]["newest"]["t"] > limits["pause_ms"]:
                count = _pass_time(steps, count, tracks, limits, vessel, ordinal, row)
                if _silent_ms(tracks[slot], row) > limits["silence_ms"]:
                    count = _end_landing(steps, count, tracks, vessel, ordinal)
                if _silent_ms(tracks[slot], row) > limits["forget_ms"]:
                    release(free, slot)
                    vessel["slots"][ordinal] = NONE
        if _final_t(row) - max(vessel["placed_t"], vessel["newest_t"]) > limits["forget_ms"]:
            vessel["name"] = vessel["ship_type"] = 0
        if row["flags"] & TICK:
            continue

        vessel["placed_t"] = max(vessel["placed_t"], t)
        if row["name"]:
            vessel["name"] = row["name"]
        if row["ship_type"]:
            vessel["ship_type"] = row["ship_type"]
        if row["flags"] & STATIC:
            continue

        if not sifted["falsity"] and not is_apart and _has_landed(tracks, limits, vessel, row, shore):
            sifted["falsity"], sifted["opens"] = ASHORE, True
        if sifted["falsity"]:
            _refuse_false(steps[count], tracks, vessel, sifted)
            count += 1
            continue
        for ordinal in range(MAX_TRACKS):
            slot = vessel["slots"][ordinal]
            if slot != NONE and tracks[slot]["landing"]["reports"] and t > tracks[slot]["false_until_t"]:
                count = _end_landing(steps, count, tracks, vessel, ordinal)

        ordinal, beyond_m = _nearest_ordinal(tracks, limits, vessel, row, is_apart)
        fault = LATE if t < vessel["newest_t"] - limits["max_late_ms"] else NONE
        if fault == NONE and t < vessel["newest_t"] and _among_false(tracks, vessel, t):
            fault = FALSE_POSITION
        if fault == NONE and ordinal == NONE and beyond_m < _OTHER_SHIP_M:
            fault = JUMP
        if fault == NONE and ordinal == NONE and _on_own_course(tracks, vessel, row, ZERO + ASTERN) != NONE:
            fault = WRONG_TIME
        if fault == NONE and ordinal == NONE:
            # Two reports that agree open a vessel's first track. It takes three to show a second ship.
            needed, track_start = 1 if beyond_m == np.inf else 2, t
            for index in range(vessel["unassociated_count"]):
                if fault == NONE and _agree(limits, unassociated[index], row):
                    needed, track_start, fault = (
                        needed - 1,
                        min(track_start, unassociated[index]["t"]),
                        clash(unassociated[index], row),
                    )
            if fault == NONE and needed > 0:
                if vessel["unassociated_count"] == MAX_UNASSOCIATED:
                    index = _least_promising(limits, unassociated, row)
                    _refuse(steps[count], unassociated[index], JUMP)
                    count += 1
                    _drop(vessel, unassociated, index)
                unassociated[vessel["unassociated_count"]] = row
                vessel["unassociated_count"] += 1
                continue
            if fault == NONE:
                # If they lie ahead on a track's own course, it was the track's last reports that had wrong times.
                ordinal = _on_own_course(tracks, vessel, row, ZERO + AHEAD)
                ordinal = _open_track(tracks, free, vessel, track_start) if ordinal == NONE else ordinal
                fault = TOO_MANY_TRACKS if ordinal == NONE else NONE
            index = ZERO
            while fault == NONE and index < vessel["unassociated_count"]:
                if _agree(limits, unassociated[index], row):
                    count = _pass_time(steps, count, tracks, limits, vessel, ordinal, unassociated[index])
                    _add(steps[count], tracks, limits, vessel, ordinal, unassociated[index])
                    count += 1
                    _drop(vessel, unassociated, index)
                else:
                    index += 1
            if fault == NONE:
                count = _pass_time(steps, count, tracks, limits, vessel, ordinal, row)
        if fault == NONE:
            _add(steps[count], tracks, limits, vessel, ordinal, row)
        else:
            _refuse(steps[count], row, fault)
        count += 1
    return len(rows), count
