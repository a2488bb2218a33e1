"""How the user's zones and places reach a job's workers, and are kept beside a live job's state."""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.engine.config import PipelineConfig
from pipeline.output.folder import Folder
from pipeline.places.layers import Layer
from pipeline.places.own import Places
from pipeline.places.zones import Zones, load_zones

if TYPE_CHECKING:
    from jobs.flink.session import Session

_KINDS: dict[str, type[Layer]] = {"zones": Zones, "places": Places}


def sent(session: "Session", config: PipelineConfig) -> PipelineConfig:
    """The config for the workers. Its layers travel as files, once: pickled into each function, an EEZ is too large."""
    found: dict[str, Any] = {}
    for name, layer in config.layers().items():
        archive = session.scratch / f"{name}_{layer.digest}.zip"
        if not archive.exists():
            with zipfile.ZipFile(archive, "w") as members:
                members.writestr("packed.arrow", layer.packed())
            session.env.add_python_archive(str(archive), archive.stem)
        found[name] = layer.found_at(Path(archive.stem, "packed.arrow"))
    return replace(config, **found)


def keep(state: Folder, config: PipelineConfig) -> None:
    """A job that was killed replays its journal with the layers that it had then."""
    for name, layer in config.layers().items():
        if f"{name}/{layer.digest}.arrow" not in state.names(name):
            state.put(f"{name}/{layer.digest}.arrow", layer.packed())
        state.put(f"{name}/{config.fingerprint()}.txt", layer.digest.encode())


def with_kept(state: Folder, fingerprint: str, config: PipelineConfig, scratch: Path) -> PipelineConfig:
    """The config with the layers that were kept for that fingerprint, in place of its own."""
    own = config.layers()
    kept: dict[str, Any] = dict.fromkeys(_KINDS)
    for name, kind in _KINDS.items():
        if digest := (state.get(f"{name}/{fingerprint}.txt") or b"").decode():
            is_same = name in own and own[name].digest == digest
            kept[name] = own[name] if is_same else kind.unpacked(state.get(f"{name}/{digest}.arrow") or b"")
    if zones := state.get(f"zones/{fingerprint}.geojson"):  # as state of format version 1 has them
        (scratch / "zones.geojson").write_bytes(zones)
        kept["zones"] = load_zones(scratch / "zones.geojson")
    return replace(config, **kept)
