"""The one answer to "does this vessel fish?": a model's log odds from its motion, plus those of what it declares."""

from dataclasses import dataclass

import numpy as np

from pipeline.identity.crafts import FISHING_TYPE
from pipeline.identity.declarations import are_ships
from pipeline.kernels import compiled
from pipeline.stage.profiled import PROFILED
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.batches import Windows
from pipeline.tracks.stopped import SAILING_KN
from pipeline.vessels.known import Known
from pipeline.vessels.running import GROWTH, Copies
from pipeline.vessels.settings import ProfileSettings

CERTAIN = 12.0
"""Log odds that no motion can overturn."""
FISHING_STATUS = 7
_OTHER_WORK = (1, 2, 3, 4, 5, 6, 11, 12)
"""Statuses: at anchor, not under command, restricted, constrained by draught, moored, aground, towing, pushing."""
_UNSPECIFIC_TYPES = 90
"""From this code up a ship type says "other", which a status of fishing may explain."""
_SILENT, _SAYS_OTHER, _SAYS_FISHING = range(3)
_TRACK = np.dtype([("row_t", "i8"), ("odds", "f4"), ("gear_min", "f4"), ("fished", "?")], align=True)
"""`odds` are the model's newest. `gear_min` is the slow time at which a fisher's gear is next scored."""


@dataclass(frozen=True)
class DeclaredOdds:
    """What declarations add to the log odds. Training learns these."""

    other_trade: float
    """For a type or a status that is not fishing."""
    usual_length_m: float
    each_further_m: float


class Fishers(Stateful):
    _statuses = per_track(np.int8)
    _tracks = per_track(_TRACK, {"odds": np.nan})

    def __init__(self, odds: DeclaredOdds, settings: ProfileSettings) -> None:
        self._odds, self._settings = odds, settings

    def declared_odds(self, windows: Windows, known: Known) -> np.ndarray:
        """For each window."""
        self.make_room(int(windows.headers["slot"].max()) + 1)
        statuses, has_type = _statuses(windows.headers, windows.points, self._statuses), known.ship_type > 0
        says_fishing = (statuses == _SAYS_FISHING) & (~has_type | (known.ship_type >= _UNSPECIFIC_TYPES))
        odds = np.where(has_type | (statuses == _SAYS_OTHER), self._odds.other_trade, 0.0)
        odds += self._odds.each_further_m * np.fmax(known.length_m - self._odds.usual_length_m, 0)
        odds[(says_fishing & ~known.is_registered) | (known.ship_type == FISHING_TYPE)] = CERTAIN
        if self._settings.gear_after_min == 0:
            odds[:] = CERTAIN
        return np.where(are_ships(windows.headers["name"]), np.maximum(odds, -CERTAIN), -CERTAIN)

    def judge(
        self, windows: Windows, known: Known, declared: np.ndarray, copies: Copies, motion_odds: np.ndarray
    ) -> np.ndarray:
        """`PROFILED` for each window. `motion_odds` has a value for each copy, which is NaN if the model had no say."""
        judged, settings = np.zeros(len(windows), PROFILED), self._settings
        _judge(
            windows.headers, declared, copies.windows, copies.profiles, motion_odds,
            settings.fisher_probability, float(settings.gear_after_min), self._tracks, judged,
        )  # fmt: skip
        judged["is_registered"], judged["knows_gear"] = known.is_registered, known.gear != ""
        is_ruled_out = known.is_registered & (known.ship_type != FISHING_TYPE)
        judged["fisher_probability"][is_ruled_out] = 0
        judged["is_fisher"] = judged["seems_fisher"] & ~is_ruled_out
        return judged


@compiled
def _statuses(headers: np.ndarray, points: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """What its status has ever said of its trade. Any vessel may be moored, so other work counts only under way."""
    statuses = np.empty(len(headers), np.int8)
    for window in range(len(headers)):
        header = headers[window]
        said = _SILENT if header.first else kept[header.slot]
        for point in points[header.first_new : header.stop]:
            if point.nav_status == FISHING_STATUS:
                said = _SAYS_FISHING
            elif said == _SILENT and point.sog >= SAILING_KN and point.nav_status in _OTHER_WORK:
                said = _SAYS_OTHER
        kept[header.slot] = statuses[window] = said
    return statuses


@compiled
def _judge(
    headers: np.ndarray,
    declared: np.ndarray,
    copied: np.ndarray,
    copies: np.ndarray,
    motion_odds: np.ndarray,
    needed: float,
    gear_after_min: float,
    tracks: np.ndarray,
    judged: np.ndarray,
) -> None:
    """Beside the rows that are due, a track gets one when the answer changes, and as a fisher's slow time grows."""
    copy = 0
    for window in range(len(headers)):
        track, now = tracks[headers[window].slot], judged[window]
        if headers[window].first:
            track.row_t, track.odds, track.gear_min, track.fished = -1, np.nan, 0, False
        is_copied = copy < len(copied) and copied[copy] == window
        if is_copied and not np.isnan(motion_odds[copy]):
            track.odds = motion_odds[copy]
        is_certain = abs(declared[window]) >= CERTAIN
        now.fisher_probability = 1 / (1 + np.exp(-declared[window] - (0.0 if is_certain else track.odds)))
        # The run home makes a trawler less like one, but no less of one.
        now.seems_fisher = now.fisher_probability >= (needed / 3 if track.fished else needed)
        now.moves_like_fisher = track.odds >= 0 or (now.seems_fisher and not is_certain)
        if is_copied:
            profile, copy = copies[copy], copy + 1
            wants_gear = now.seems_fisher and profile.wants_gear
            has_grown = wants_gear and profile.looked_min >= max(track.gear_min, gear_after_min)
            now.has_row = profile.is_due or has_grown or now.seems_fisher != track.fished
            if now.has_row:
                now.row_t = track.row_t = max(profile.row_t, profile.window_t, track.row_t + 1)
                track.fished = now.seems_fisher
                track.gear_min = GROWTH * profile.looked_min if wants_gear else 0
