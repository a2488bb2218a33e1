"""Settings of profiles."""

from dataclasses import dataclass

from pipeline.settings import Settings, setting


@dataclass(frozen=True)
class ProfileSettings(Settings):
    gear_after_min: float = setting(
        30.0,
        "Fishing labels for this long count towards giving a track a gear. "
        "0 takes every track for a fishing vessel's, as in VMS.",
        low=0,
        high=100_000,
    )
