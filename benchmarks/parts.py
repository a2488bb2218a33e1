"""The parts of `make bench`. `benchmarks.run` starts each one as `parts NAME FIGURES.json SCRATCH IS_TINY`."""

import json
import sys
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

from benchmarks.archives import COMPARED, feed
from benchmarks.inputs import DAY, Figures, Inputs
from benchmarks.release import source_of

# By name, so that a part which cannot be imported fails alone.
_FUNCTIONS = {
    "first_run": "starting:first_run",
    "warm_up": "starting:warm_up",
    "day": "archives:day",
    "ten_days": "archives:ten_days",
    "ceiling": "archives:ceiling",
    "report": "archives:report",
    "api": "archives:api",
    "designs": "archives:designs",
    "small": "commands:small",
    "large": "commands:large",
    "scaling": "scaling:measure",
    "decoding": "peer_decoding:measure",
    "tracks": "peer_tracks:measure",
    "world": "parts:world",
    "world_release": "parts:world_release",
    "country": "parts:country",
    "console": "parts:console",
}
_WORLD, _COUNTRY, _TINY = (200_000, 16_000), (10_000, 800), (1_000, 400)
"""Vessels, and reports a second."""


def in_order(inputs: Inputs) -> list[list[str]]:
    """The most important first. The parts of one list run side by side, and count only processor time."""
    compared = [name for name in COMPARED if name in inputs.names()]
    others = [name for name in inputs.names() if name not in (DAY, *compared)]
    first = ["first_run", "warm_up", "day", *compared, "report", "ten_days", "ceiling", "world", "world_release"]
    last = ["large", "small", *others, "api"]
    return [*([name] for name in first), ["scaling", "decoding", "tracks"], *([name] for name in last)]


def optional() -> list[str]:
    """These run only when they are named."""
    return ["console", "country", "designs"]


def _live(inputs: Inputs, size: tuple[int, int], hold_s: int, version: str, with_faults: bool) -> Figures:
    from benchmarks import live

    fleet = live.world_of(inputs.feed(), *(_TINY if inputs.is_tiny else size))
    release = source_of(version) if version == "release" else None
    with TemporaryDirectory(dir=inputs.scratch) as scratch:
        yield from live.measure(fleet, 5 if inputs.is_tiny else hold_s, Path(scratch), with_faults, release).items()


world = partial(_live, size=_WORLD, hold_s=60, version="today", with_faults=True)
world_release = partial(_live, size=_WORLD, hold_s=30, version="release", with_faults=True)
country = partial(_live, size=_COUNTRY, hold_s=60, version="today", with_faults=False)


def console(inputs: Inputs) -> Figures:
    from benchmarks.console import measure

    with TemporaryDirectory(dir=inputs.scratch) as scratch:
        yield from measure(inputs.feed(), Path(scratch)).items()


def main(name: str, figures: Path, inputs: Inputs) -> None:
    part = resolve_name(f"benchmarks.{_FUNCTIONS[name]}") if name in _FUNCTIONS else partial(feed, name=name)
    found = {}
    for key, value in part(inputs):
        found[key] = value
        figures.write_text(json.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Inputs(Path(sys.argv[3]), sys.argv[4] == "1"))
