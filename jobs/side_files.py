"""The files that a user gives a job beside its reports: zones, places, a registry and lists."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.engine.config import PipelineConfig
from pipeline.errors import UserError
from pipeline.formats.values.gears import GEARS
from pipeline.places.own import load_places
from pipeline.places.zones import load_zones
from pipeline.registers.lists import load_lists
from pipeline.registers.registry import load_registry
from pipeline.settings import Settings, setting


@dataclass(frozen=True)
class SideFiles(Settings):
    zones: Path | None = setting(None, "Areas and lines to watch: GeoJSON, GeoPackage, a shapefile or GeoParquet.")
    zone_columns: str | None = setting(
        None, "Which columns of --zones hold which properties, as name=label,speed_from=month+day."
    )
    zone_properties: str | None = setting(
        None, "Properties to set for every feature of --zones, as max_speed_kn=10 or kind=cable."
    )
    places: Path | None = setting(None, "Your own ports, berths, anchorages and work sites. They outrank the shipped.")
    registry: Path | None = setting(
        None, "Your vessels by MMSI or IMO number, with type, gear, length and licences: CSV, Excel or Parquet."
    )
    lists: list[Path] | None = setting(
        None, "A sanctions, IUU or watch list, as its publisher saves it. Repeat it for several."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.zones is None and (self.zone_columns or self.zone_properties):
            raise UserError("--zone-columns and --zone-properties need --zones.")


def with_side_files(
    config: PipelineConfig,
    files: SideFiles,
    gears: Collection[str],
    say: Callable[[str], None],
    only: str | None = None,
) -> PipelineConfig:
    """`gears` are those of the gear model. `say` is told what was made of each file. Raises `UserError`.

    `only` names the one field of `config` to read again.
    """
    if files.zones and only in (None, "zones"):
        zones = load_zones(files.zones, files.zone_columns, files.zone_properties)
        # Without a registry, a closure to a gear that the model never gives would raise nothing, and say nothing.
        zones.check_gears(list(dict.fromkeys([*gears, *GEARS])) if files.registry else gears)
        config = replace(config, zones=zones)
        say(f"{files.zones.name}: {zones.describe()}")
    if files.places and only in (None, "places"):
        config = replace(config, places=(places := load_places(files.places)))
        say(f"{files.places.name}: {places.describe()}")
    if files.registry and only in (None, "registry"):
        config = replace(config, registry=(registry := load_registry(files.registry)))
        say("\n".join(registry.notes))
    if files.lists and only in (None, "lists"):
        config = replace(config, lists=(lists := load_lists(map(Path, files.lists))))
        say("\n".join(lists.notes))
    return config
