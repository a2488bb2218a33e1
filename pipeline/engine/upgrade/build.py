"""Tells whether stored state was built by today's engine."""

import hashlib
from functools import cache
from pathlib import Path

from pipeline.engine.config import PipelineConfig

_ROOT = Path(__file__).parents[3]


def build_of(config: PipelineConfig, *models: str) -> int:
    """It changes with the source too, because no version number can be trusted to change with every rule."""
    return int(hashlib.sha256(repr((_source_digest(), config.fingerprint(), models)).encode()).hexdigest()[:15], 16)


@cache
def _source_digest() -> str:
    files = sorted(path for package in ("pipeline", "models") for path in (_ROOT / package).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
