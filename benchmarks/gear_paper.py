"""Why the gear paper's network scores what it does: `python -m benchmarks.gear_paper data/tianchi.parquet`.

Each trial trains once, with position. The paper's 128 slices and 80 epochs would take hours on two cores.
"""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from io import StringIO
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import f1_score

from models.activity.examples import TEST, part_of
from models.devices import claim_gpu
from models.fleet import with_gears
from models.gear.settings import GearSettings
from models.gear.training import WAVES, views_of
from models.profiled import sample
from pipeline.formats import ReadSettings
from pipeline.vessels.evidence import trace_of
from pipeline.vessels.update import TRACE_STEPS


@dataclass(frozen=True)
class Tracks:
    traces: list[np.ndarray]
    gears: np.ndarray
    parts: np.ndarray
    """Of each track's vessel: training, validation or test."""

    def select(self, chosen: np.ndarray) -> "Tracks":
        return Tracks([self.traces[index] for index in chosen], self.gears[chosen], self.parts[chosen])


Split = Callable[[Tracks], tuple[Tracks, Tracks]]


def by_vessel(tracks: Tracks) -> tuple[Tracks, Tracks]:
    return tracks.select(np.flatnonzero(tracks.parts != TEST)), tracks.select(np.flatnonzero(tracks.parts == TEST))


def _at_random(tracks: Tracks) -> tuple[Tracks, Tracks]:
    order = np.random.default_rng(0).permutation(len(tracks.gears))
    return tracks.select(order[len(order) // 5 :]), tracks.select(order[: len(order) // 5])


def _halved(tracks: Tracks, split: Split) -> tuple[Tracks, Tracks]:
    halves = [half for trace in tracks.traces for half in np.array_split(trace, 2)]
    return split(Tracks(halves, tracks.gears.repeat(2), tracks.parts.repeat(2)))


def _balanced(tracks: Tracks, split: Split) -> tuple[Tracks, Tracks]:
    """Tracks of the rarer gears are repeated."""
    each_gear = [np.flatnonzero(tracks.gears == gear) for gear in np.unique(tracks.gears)]
    return split(tracks.select(np.concatenate([np.resize(own, max(map(len, each_gear))) for own in each_gear])))


@dataclass(frozen=True)
class Trial:
    name: str
    split: Split = by_vessel
    is_prepared: bool = True
    excerpts: bool = False
    waves: int = 0

    def run(self, tracks: Tracks, settings: GearSettings) -> str:
        claim_gpu()
        from models.gear import network

        training, scored = self.split(tracks)
        views = self._views(training, replace(settings, as_published=not self.excerpts))
        with redirect_stdout(StringIO()):
            arrays = network.fit(settings.family, views, training.gears, settings.epochs, settings.seed, self.waves)
        predict = network.predictor(settings.family, settings.slices, int(tracks.gears.max()) + 1, arrays)
        shown = views[0, ::10], self._views(scored, settings)[0]
        learnt, said = (np.array([predict(one).argmax() for one in view]) for view in shown)
        figures = np.mean(learnt == training.gears[::10]), np.mean(said == scored.gears)
        f1 = f1_score(scored.gears, said, average="macro")
        return f"{self.name}: training {figures[0]:.3f}; on {len(said):,} others {figures[1]:.3f}, macro F1 {f1:.3f}"

    def _views(self, tracks: Tracks, settings: GearSettings) -> np.ndarray:
        if self.is_prepared:
            return views_of(tracks.traces, settings)

        def none(trace: np.ndarray) -> np.ndarray:
            return np.zeros(len(trace), bool)

        with patch.multiple("pipeline.vessels.slices", filled=np.asarray, wrong_speeds=none, wrong_positions=none):
            return views_of(tracks.traces, settings)


TRIALS = [
    Trial("as published"),
    Trial("without the preparation", is_prepared=False),
    Trial("halves of tracks, split by vessel", partial(_halved, split=by_vessel)),
    Trial("halves of tracks, split at random", partial(_halved, split=_at_random)),
    Trial("gears balanced by repeats, split by vessel", partial(_balanced, split=by_vessel)),
    Trial("gears balanced by repeats, split at random", partial(_balanced, split=_at_random)),
    Trial("excerpts and waves", excerpts=True, waves=WAVES),
]


def command(archive: str, epochs: int = 30, slices: int = 32, at_once: int = 1) -> None:
    settings = GearSettings(family="cnn-indrnn", position=True, epochs=epochs, slices=slices, as_published=True)
    fleet = with_gears([archive], ReadSettings(), "gear", None)
    evidence, facts = sample(
        [fleet], replace(settings, copies=0), np.copy, wanted="wants_gear", trace_steps=TRACE_STEPS
    )
    gears = pd.factorize(facts["label"], sort=True)[0]
    tracks = Tracks([trace_of(record) for record in evidence], gears, part_of(facts["mmsi"].to_numpy(), 0))
    with ProcessPoolExecutor(at_once, get_context("spawn"), max_tasks_per_child=1) as pool:
        for line in as_completed([pool.submit(trial.run, tracks, settings) for trial in TRIALS]):
            print(line.result(), flush=True)


if __name__ == "__main__":
    typer.run(command)
