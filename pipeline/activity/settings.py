"""Settings of activity events."""

from dataclasses import dataclass

from pipeline.settings import Settings, setting


@dataclass(frozen=True)
class EventSettings(Settings):
    hold_min: float = setting(
        60.0,
        "Labels must disagree with an event for this long to end it. A trawler turns or hauls in less.",
        low=0,
        high=180,
    )
    stop_min: float = setting(
        20.0, "A vessel must lie still for this long to be anchored or moored. Ferries call for less.", low=1, high=180
    )
    leave_m: float = setting(
        500.0, "A stay is over once the vessel has sailed this far from it. GPS errs by less.", low=50, high=10_000
    )
    fishing_classes: str = setting(
        "fishing,trawling,longlining", "The classes of the activity model that mean fishing, with commas between."
    )

    @property
    def fishing_names(self) -> frozenset[str]:
        """`fishing_classes`, in lower case."""
        return frozenset(name.strip().lower() for name in self.fishing_classes.split(","))
