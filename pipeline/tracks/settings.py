"""Settings of cleaning, time and windows."""

from dataclasses import dataclass

from pipeline.event_time.lateness import Lateness
from pipeline.settings import Settings, setting


@dataclass(frozen=True)
class TrackSettings(Settings):
    window_h: float = setting(
        4.0, "Length of the sliding window. A swing at anchor takes hours to show.", low=0.25, high=48
    )
    step: int = setting(30, "A window is classified every this many reports of its vessel.", low=1, high=100_000)
    step_min: float = setting(
        30.0, "It is also classified after this long, so that slow reporters get labels.", low=1, high=720
    )
    lateness_min: float = setting(
        15.0, "Every track waits this long for late reports. See also `--max-late-h`.", low=0, high=720
    )
    max_late_h: float = setting(
        3.0, "Where a track has a hole, a report this late still fills it. Satellites deliver sooner.", low=0, high=48
    )
    silence_h: float = setting(
        3.0, "A longer silence ends the track piece and open events. Satellite passes come closer.", low=0.25, high=48
    )
    forget_days: float = setting(
        30.0, "A vessel silent for longer is forgotten, and comes back as a new track.", low=0.1, high=3650
    )
    max_speed_kn: float = setting(
        70.0, "A report that takes more speed to reach is a jump. Fast ferries make 45 knots.", low=5, high=2000
    )

    @property
    def lateness(self) -> Lateness:
        return Lateness.of(self.lateness_min, self.max_late_h)
