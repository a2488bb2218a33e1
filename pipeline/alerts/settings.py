"""Settings of alerts. Those of gaps, loitering and encounters follow Global Fishing Watch."""

from dataclasses import dataclass

from pipeline.settings import Settings, setting

MOST_ENCOUNTER_M, MOST_CROWD_M = 2000, 5000


@dataclass(frozen=True)
class AlertSettings(Settings):
    gap_h: float = setting(6.0, "A silence this long is a `gap`, as at Global Fishing Watch.", low=0.1, high=8760)
    loitering_kn: float = setting(2.0, "`loitering` is slower than this, as at Global Fishing Watch.", low=0.1, high=20)
    loitering_h: float = setting(2.0, "It lasts at least this long.", low=0.1, high=720)
    encounter_m: float = setting(
        500.0, "Vessels in an `encounter` are this close, as at Global Fishing Watch.", low=10, high=MOST_ENCOUNTER_M
    )
    encounter_kn: float = setting(2.0, "Both are slower than this.", low=0.1, high=20)
    encounter_h: float = setting(2.0, "It lasts at least this long.", low=0.1, high=720)
    crowd_vessels: int = setting(
        4, "This many vessels at rest near each other are a port or anchorage, with no encounters.", low=3, high=100
    )
    crowd_m: float = setting(3000.0, "How near that is. Ships anchor up to a mile apart.", low=100, high=MOST_CROWD_M)
    zone_exit_min: float = setting(
        15.0, "A `zone_visit` ends after this long outside, so that lying on the border is one visit.", low=0, high=720
    )
    zone_fishing_min: float = setting(
        10.0, "`zone_fishing` lasts at least this long. A turn that clips a corner takes less.", low=0, high=720
    )
    status_moving_kn: float = setting(
        3.0, "This speed contradicts a status of anchored, moored or aground. No ship swings so fast.", low=0.5, high=50
    )
    status_moving_h: float = setting(
        1.0, "That is a `status_mismatch` after this long. Crews are busy when they leave.", low=0.1, high=720
    )
    status_resting_h: float = setting(
        6.0, "A status of underway or fishing while anchored or moored is one after this long.", low=0.1, high=8760
    )
    shared_mmsi_min: float = setting(
        30.0, "Two tracks that report in turn for this long are a `shared_mmsi`. GPS faults pass.", low=1, high=1440
    )
