"""The shape of most alerts: a condition that holds for long enough, with short breaks forgiven."""

from dataclasses import dataclass

import numpy as np

from pipeline.events.spans import SPAN_FIELDS
from pipeline.kernels import compiled
from pipeline.stage.batch import Batch
from pipeline.state.declared import Stateful, per_track
from pipeline.units import KNOT_M_PER_S, MINUTE_MS, SECOND_MS

EPISODE = np.dtype(
    [
        *SPAN_FIELDS,  # the end is the newest fix at which the condition held
        ("broken_ms", "f8"),  # time for which it did not, less what has been forgiven
        ("max_speed_kn", "f4"),  # up to the end
        ("break_kn", "f4"),  # the highest since then, which counts only if the episode goes on
        ("run", "i8"),  # the run of this call that opened or closed it
        ("nav_status", "i1"),  # at the start
        ("active", "?"),
    ],
    align=True,
)
ALL_AT_ONCE = 1e12
_FIRST_HEARD_MS = 5 * MINUTE_MS
"""A window keeps one report a minute, and a first report may have no speed."""


@dataclass(frozen=True)
class EpisodeLimits:
    shortest_ms: float
    longest_break_ms: float
    forgiveness: float = 0.25
    """Break time that each millisecond of holding makes up for. Under 1, a ferry's calls never add up to a stop."""
    least_m: float = -np.inf
    """The distance that it must have sailed."""
    most_kn: float = np.inf
    """Its mean speed, breaks and all. An open episode ends before it would exceed that."""


def advance(
    limits: EpisodeLimits,
    episodes: np.ndarray,
    batch: Batch,
    rows: np.ndarray,
    windows: np.ndarray,
    holds: np.ndarray,
    confirmed: np.ndarray,
) -> np.ndarray:
    """Carry `episodes[rows[r]]` through the fixes of `windows[r]` for each run `r`; return what opened or closed.

    `holds` has the condition at the fixes of each run in turn, lead-in included. An episode opens only in a run that
    is `confirmed`, but its start may lie before that.
    """
    out = np.empty(2 * len(holds), EPISODE)
    count = _advance(
        batch.windows.headers, batch.fixes, batch.bounds, rows, windows, holds, confirmed,
        float(limits.shortest_ms), float(limits.longest_break_ms), limits.forgiveness,
        float(limits.least_m), limits.most_kn * KNOT_M_PER_S / SECOND_MS, episodes, out,
    )  # fmt: skip
    return out[:count]


class Episodes(Stateful):
    """One episode for each track."""

    _episodes = per_track(EPISODE)

    @property
    def any_active(self) -> bool:
        return bool(self._episodes["active"].any())

    def advance(
        self, limits: EpisodeLimits, batch: Batch, holds: np.ndarray, confirmed: np.ndarray | None = None
    ) -> np.ndarray:
        self.make_room(batch.slots)
        slots = batch.windows.headers["slot"].copy()
        confirmed = np.ones(len(slots), np.bool_) if confirmed is None else confirmed
        return advance(limits, self._episodes, batch, slots, np.arange(len(slots)), holds, confirmed)


@compiled
def _advance(
    headers: np.ndarray,
    fixes: np.ndarray,
    bounds: np.ndarray,
    rows: np.ndarray,
    windows: np.ndarray,
    holds: np.ndarray,
    confirmed: np.ndarray,
    shortest_ms: float,
    longest_break_ms: float,
    forgiveness: float,
    least_m: float,
    most_m_per_ms: float,
    episodes: np.ndarray,
    out: np.ndarray,
) -> int:
    count, offset = 0, 0
    for run in range(len(rows)):
        episode, window = episodes[rows[run]], windows[run]
        lead, stop = bounds[window], bounds[window + 1]
        episode.run, episode.window = run, window
        if headers[window].first:
            episode.active = False
        for index in range(lead, stop):
            fix = fixes[index]
            held = index > lead and holds[offset + index - lead]
            too_fast = (
                held and episode.active and fix.odometer_m - episode.start_m > most_m_per_ms * (fix.t - episode.start)
            )
            if too_fast and episode.announced:
                episode.broken_ms = np.inf
            elif held:
                if not episode.active:
                    episode.start, episode.lat, episode.lon, episode.start_m = fix.t, fix.lat, fix.lon, fix.odometer_m
                    episode.nav_status, episode.confidence = fix.nav_status, np.nan
                    episode.began_before = fix.t - headers[window].track_start <= _FIRST_HEARD_MS
                    episode.active, episode.announced, episode.broken_ms = True, False, 0.0
                    episode.max_speed_kn = episode.break_kn = 0.0
                episode.end, episode.end_lat, episode.end_lon, episode.end_m = fix.t, fix.lat, fix.lon, fix.odometer_m
                episode.broken_ms = max(0.0, episode.broken_ms - forgiveness * fix.step_ms)
                episode.max_speed_kn = np.fmax(max(episode.max_speed_kn, episode.break_kn), fix.speed_kn)
            elif episode.active:
                episode.broken_ms += fix.step_ms
                if index > lead:
                    episode.break_kn = np.fmax(episode.break_kn, fix.speed_kn)
            else:
                continue
            lasted_ms, sailed_m = episode.end - episode.start, episode.end_m - episode.start_m
            qualifies = lasted_ms >= shortest_ms and not (sailed_m < least_m or sailed_m > most_m_per_ms * lasted_ms)
            if not episode.announced and confirmed[run] and qualifies:
                episode.announced = True
                out[count] = episode
                count += 1
            over = episode.broken_ms > longest_break_ms
            if over or (index == stop - 1 and headers[window].ends):
                episode.active = False
                if episode.announced:
                    out[count] = episode
                    out[count].closed, out[count].cut_short = True, episode.end == fix.t
                    count += 1
        offset += stop - lead
    return count
