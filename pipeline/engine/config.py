"""Everything but the models that decides a job's results."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from pipeline.activity.settings import EventSettings
from pipeline.alerts.catalogue import AlertSettings
from pipeline.alerts.rule_files import RuleSet
from pipeline.compression.settings import CompressionSettings
from pipeline.fishing.settings import HaulSettings
from pipeline.identity.fleet_register import FleetRegister
from pipeline.identity.watch_lists import WatchLists
from pipeline.packed import Packed
from pipeline.places.gazetteer import Gazetteer
from pipeline.places.own import Places
from pipeline.places.zones import Zones
from pipeline.rows import Locate
from pipeline.settings import Settings, SettingsGroups
from pipeline.stage.models import Models
from pipeline.stage.stage import Setup
from pipeline.tracks.settings import TrackSettings
from pipeline.vessels.settings import ProfileSettings


@dataclass(frozen=True)
class PipelineConfig(SettingsGroups):
    track: TrackSettings = field(default_factory=TrackSettings)
    compression: CompressionSettings = field(default_factory=CompressionSettings)
    events: EventSettings = field(default_factory=EventSettings)
    alerts: AlertSettings = field(default_factory=AlertSettings)
    profiles: ProfileSettings = field(default_factory=ProfileSettings)
    hauls: HaulSettings = field(default_factory=HaulSettings)
    zones: Zones | None = None
    places: Places | None = None
    registry: FleetRegister | None = None
    lists: WatchLists | None = None
    rules: RuleSet = field(default_factory=RuleSet)

    def setup(self, models: Models | None = None, locate: Locate = Setup.locate) -> Setup:
        """What the stages are built from."""
        all_fish = self.hauls.fishing_vessels == "all"
        config = replace(self, profiles=replace(self.profiles, gear_after_min=0)) if all_fish else self
        return Setup(list(vars(config).values()), Gazetteer(self.places), models, locate)

    def layers(self) -> dict[str, Packed]:
        return {name: layer for name, layer in vars(self).items() if isinstance(layer, Packed)}

    def settings(self) -> dict[str, Any]:
        groups = (group for group in vars(self).values() if isinstance(group, Settings))
        return {name: value for group in groups for name, value in asdict(group).items()}

    def with_settings(self, values: dict[str, Any]) -> "PipelineConfig":
        changed: dict[str, Any] = {
            name: replace(group, **{each.name: values[each.name] for each in fields(group) if each.name in values})
            for name, group in vars(self).items()
            if isinstance(group, Settings)
        }
        return replace(self, **changed)

    def fingerprint(self) -> str:
        digests = "".join(each.digest for each in self.layers().values()) + self.rules.digest
        described = json.dumps(self.settings(), sort_keys=True) + digests
        return hashlib.sha256(described.encode()).hexdigest()[:16]
