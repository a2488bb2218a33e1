"""Wakeline's packages have everyday names, and a file of the user's with one of them would be imported instead."""

import sys
from importlib.util import find_spec
from pathlib import Path

_PACKAGES = ("pipeline", "models", "jobs")


def refuse() -> None:
    for name in _PACKAGES:
        spec = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name)
        found = (spec.origin or next(iter(spec.submodule_search_locations or ()), None)) if spec else None
        if found and Path(found).resolve() != Path(__file__).resolve().parents[1] / name / "__init__.py":
            raise ImportError(
                f"{found} hides Wakeline's own package `{name}`. Rename it, or run Python from another folder.",
                path=found,
            )
