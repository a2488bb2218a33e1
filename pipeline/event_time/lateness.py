"""How late a report may come and still be used."""

from typing import NamedTuple

from pipeline.units import HOUR_MS, MINUTE_MS


class Lateness(NamedTuple):
    usual_ms: int
    """Every track waits this long for late reports."""
    longest_ms: int
    """A report this late can still fill a hole in its track, so nothing is final any sooner."""

    @classmethod
    def of(cls, lateness_min: float, max_late_h: float) -> "Lateness":
        usual_ms = int(lateness_min * MINUTE_MS)
        return cls(usual_ms, max(usual_ms, int(max_late_h * HOUR_MS)))

    @property
    def far_ahead_ms(self) -> int:
        """A report dated further ahead than this would make its vessel's true reports late."""
        return max(HOUR_MS, self.longest_ms)
