"""Settings of hauls."""

from dataclasses import dataclass

from pipeline.settings import Settings, setting


@dataclass(frozen=True)
class HaulSettings(Settings):
    haul_speed_share: float = setting(
        0.6, "Gear is worked at less than this share of the vessel's own steaming speed.", low=0.1, high=1
    )
    haul_min: float = setting(10.0, "A haul lasts at least this long. A string of pots takes more.", low=1, high=120)
    haul_still_h: float = setting(
        2.0,
        "A boat that works pots, nets or lines may lie to them on the open sea for this long. Longer, it is at rest.",
        low=0,
        high=48,
    )
    fishing_vessels: str = setting(
        "detect",
        "detect: by each vessel's motion and what is known. all: the feed has fishing vessels only, as VMS does.",
        choices=("detect", "all"),
    )
