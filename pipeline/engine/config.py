"""Everything but the models that decides a job's results."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from pipeline.activity.settings import EventSettings
from pipeline.alerts.settings import AlertSettings
from pipeline.compression.settings import CompressionSettings
from pipeline.fishing.settings import HaulSettings
from pipeline.places.layers import Layer
from pipeline.places.own import Places
from pipeline.places.zones import Zones
from pipeline.settings import Settings, SettingsGroups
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

    def layers(self) -> dict[str, Layer]:
        return {name: layer for name, layer in vars(self).items() if isinstance(layer, Layer)}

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
        described = json.dumps(self.settings(), sort_keys=True) + "".join(
            each.digest for each in self.layers().values()
        )
        return hashlib.sha256(described.encode()).hexdigest()[:16]
