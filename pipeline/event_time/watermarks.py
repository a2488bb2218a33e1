"""A shard's watermark: the time before which it has sent everything to the stages that see across shards."""

from pipeline.event_time.lateness import Lateness
from pipeline.units import MINUTE_MS

GRID_MS = 10 * MINUTE_MS
"""Vessels are compared at multiples of this time, so watermarks move in such steps too."""
SIGHTING_LAG_MS = 60 * MINUTE_MS
"""Positions are interpolated across no longer a step, so a sighting is at most this much older than its report."""


def watermark_t(feed_t: int, delay_ms: int) -> int:
    return (feed_t - delay_ms) // GRID_MS * GRID_MS


def settling_ms(lateness: Lateness) -> int:
    """How far the watermark trails a live feed: the wait for late reports, rounded up to the grid."""
    return -watermark_t(0, _delay_ms(lateness, 0))


def archive_delay_ms(lateness: Lateness, silence_ms: float, step_ms: float) -> int:
    """How far it trails an archive. Nobody waits for it there, so it also allows for reports that fit no track yet."""
    return _delay_ms(lateness, int(silence_ms + 2 * step_ms))


def _delay_ms(lateness: Lateness, held_ms: int) -> int:
    return lateness.longest_ms + lateness.usual_ms + held_ms + SIGHTING_LAG_MS
