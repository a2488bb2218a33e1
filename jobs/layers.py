"""How the user's zones and places reach a job's workers."""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.engine.config import PipelineConfig

if TYPE_CHECKING:
    from jobs.flink.session import Session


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
