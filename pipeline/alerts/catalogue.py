"""The built-in alerts. The options, the docs, the console's filters and `notify --type` derive from this list."""

from dataclasses import dataclass

from pipeline.alerts.alert import SEVERITIES, Alert
from pipeline.alerts.close_pass import ClosePass
from pipeline.alerts.distress import Distress
from pipeline.alerts.dragging import Dragging
from pipeline.alerts.drifting import Drifting
from pipeline.alerts.encounter import Encounter
from pipeline.alerts.false_position import FalsePosition
from pipeline.alerts.gap import Gap
from pipeline.alerts.identity_change import IdentityChange
from pipeline.alerts.listed_vessel import ListedVessel
from pipeline.alerts.loitering import Loitering
from pipeline.alerts.shared_mmsi import SharedMmsi
from pipeline.alerts.slow_over_line import SlowOverLine
from pipeline.alerts.speeding import Speeding
from pipeline.alerts.status_mismatch import StatusMismatch
from pipeline.alerts.sudden_stop import SuddenStop
from pipeline.alerts.type_mismatch import TypeMismatch
from pipeline.alerts.unlicensed_fishing import UnlicensedFishing
from pipeline.alerts.zone_fishing import ZoneFishing
from pipeline.alerts.zone_visit import ZoneVisit
from pipeline.errors import UserError
from pipeline.settings import Settings, setting

ALERTS: tuple[type[Alert], ...] = (
    Distress,
    SuddenStop,
    ClosePass,
    Drifting,
    Dragging,
    Gap,
    Loitering,
    Encounter,
    TypeMismatch,
    StatusMismatch,
    SharedMmsi,
    FalsePosition,
    ZoneVisit,
    ZoneFishing,
    Speeding,
    SlowOverLine,
    ListedVessel,
    IdentityChange,
    UnlicensedFishing,
)
OFF = "off"
_OWN_SETTINGS = [alert.settings_type for alert in reversed(ALERTS) if alert.settings_type is not Settings]


@dataclass(frozen=True)
class AlertSettings(*_OWN_SETTINGS):  # type: ignore[misc]
    """The settings of every alert, as one group."""

    alert_severities: str = setting(
        "",
        "Changes the severity of built-in alerts or switches them off, as in `gap=high,loitering=off`. An alert that "
        "has an innocent explanation stays `info`.",
    )
    case_days: float = setting(
        7.0, "An alert that a vessel repeats within this time joins its case, and is not raised again.", low=0, high=365
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, severity in self.chosen_severities.items():
            if name not in (names := [alert.name for alert in ALERTS]):
                raise UserError(f"There is no built-in alert {name!r:.60}. They are {', '.join(names)}.")
            if severity not in (choices := (*SEVERITIES, OFF)):
                raise UserError(f"The severity of {name} must be one of {', '.join(choices)}, not {severity!r:.40}.")

    @property
    def chosen_severities(self) -> dict[str, str]:
        pairs = (pair.lower().partition("=") for pair in self.alert_severities.split(",") if pair.strip())
        return {name.strip(): severity.strip() for name, _, severity in pairs}
