"""Settings of profiles."""

from dataclasses import dataclass

from pipeline.settings import Settings, setting


@dataclass(frozen=True)
class ProfileSettings(Settings):
    fisher_probability: float = setting(
        0.5,
        "A vessel has hauls, a gear and fishing events once it is this likely to fish, until a third of that. "
        "A higher value gives fewer false hours, and misses more of a boat's first hauls.",
        low=0.01,
        high=0.99,
    )
    gear_after_min: float = setting(
        30.0,
        "A fishing vessel gets a new row with its gear after this long at a slow speed. "
        "0 takes every track for a fishing vessel's, as in VMS.",
        low=0,
        high=100_000,
    )
