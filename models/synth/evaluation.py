"""Sets a model's days and tracks beside real ones, and beside a Gaussian mixture's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from models.synth.fitting import count_days
from models.synth.model import SynthModel, listed
from models.synth.scores import efficacy, likeness, mixture_days
from models.synth.tracks import TrackMaker
from pipeline.errors import UserError
from pipeline.traffic.simulator import START_MS
from pipeline.traffic.synth.traffic import Traffic
from pipeline.traffic.synth.waters import cells_of, land_shapes

REAL, GAN, MIXTURE = "real", "GAN", "mixture"
LEAST_DAYS = 5
SAMPLED_DAYS, TRACKS_PER_TYPE, POINTS_CHECKED = 5000, 400, 50_000
DRAWS = 3
"""F1 on a few hundred vessels moves by some hundredths with the draw and the classifier's seed, so it is a mean."""


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, Any]
    days: dict[str, dict[str, pd.DataFrame]]
    """By source and vessel type. The real ones are the training days."""
    points: dict[str, dict[str, pd.DataFrame]]
    """Samples of reports, likewise."""


def evaluate(
    model: SynthModel,
    traffic: Traffic,
    reports: pa.Table,
    types: Sequence[str],
    inland: bool,
    seed: int,
    on_stage: Callable[[str], None],
) -> Evaluation:
    """`reports` are those that `traffic` was made from."""
    training, unseen = _split(traffic.days, types)
    random = np.random.default_rng(seed)
    count = max(SAMPLED_DAYS, DRAWS * max(map(len, training.values())))
    on_stage("Scoring vessel-days")
    made = {GAN: {name: model.sample(name, count, random) for name in types}}
    made[MIXTURE] = mixture_days(training, count, seed)
    scores: dict[str, Any] = {
        "days": {name: {"training": len(training[name]), "unseen": len(unseen[name])} for name in types},
        "likeness": {
            name: {
                source: likeness(days[name], training[name], unseen[name])
                for source, days in ({REAL: unseen} | made).items()
            }
            for name in types
        },
    }
    if len(types) > 1:
        on_stage("Training classifiers")
        # What a perfect copier would score: drawing as many days as there are repeats some, and misses a third.
        redrawn = {name: days.sample(count, replace=True, random_state=random) for name, days in training.items()}
        sources = {REAL: training} | made | {"real, redrawn": redrawn}
        scores["f1"] = {source: _mean_efficacy(days, training, unseen, seed) for source, days in sources.items()}

    on_stage("Sailing tracks")
    maker = TrackMaker(model, inland, seed)
    points: dict[str, dict[str, pd.DataFrame]] = {REAL: {}, GAN: {}}
    for name in types:
        tracks = maker.batches([name], TRACKS_PER_TYPE, START_MS)
        points[GAN][name] = _some_points(pa.concat_tables(table for _, table in tracks), random)
        of_type = np.isin(reports["mmsi"].to_numpy(), pd.concat([training[name], unseen[name]])["mmsi"])
        points[REAL][name] = _some_points(reports.select(["lat", "lon"]).filter(of_type), random)
    on_stage("Checking the shoreline")
    scores["land"] = {
        name: {source: _on_land(by_type[name], model.used) for source, by_type in points.items()} for name in types
    }
    return Evaluation(scores, {REAL: training} | made, points)


def _split(days: pd.DataFrame, types: Sequence[str]) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
    seen, held_out = days[~days["unseen"]], days[days["unseen"]]
    training, unseen = ({name: part[part["vessel_type"] == name] for name in types} for part in (seen, held_out))
    if few := [name for name in types if min(len(training[name]), len(unseen[name])) < LEAST_DAYS]:
        raise UserError(
            f"Too few vessel-days of {' and '.join(few)}: scores need {LEAST_DAYS} of training vessels and "
            f"{LEAST_DAYS} of held-out ones. The input has {listed(count_days(seen))} of the first, and "
            f"{listed(count_days(held_out))} of the second. Give the model's own input, or fit with a larger --holdout."
        )
    return training, unseen


def _mean_efficacy(
    days: dict[str, pd.DataFrame], training: dict[str, pd.DataFrame], unseen: dict[str, pd.DataFrame], seed: int
) -> dict[str, dict[str, float]]:
    """Every source gives as many days of each type as the real training set has."""
    tested, scores = pd.concat(unseen.values()), []
    for draw in range(seed, seed + DRAWS):
        drawn = [days[name].sample(len(real), random_state=draw) for name, real in training.items()]
        scores.append(efficacy(pd.concat(drawn), tested, draw))
    return pd.concat(scores).groupby(level=0, sort=False).mean().to_dict("index")


def _some_points(reports: pa.Table, random: np.random.Generator) -> pd.DataFrame:
    rows = random.choice(len(reports), min(len(reports), POINTS_CHECKED), replace=False)
    return reports.select(["lat", "lon"]).take(rows).to_pandas()


def _on_land(points: pd.DataFrame, used: np.ndarray) -> dict[str, float]:
    lat, lon = points["lat"].to_numpy(), points["lon"].to_numpy()
    land = land_shapes()(lat, lon)
    return {
        "track points on land": float(land.mean()),
        "on land and outside the used waters": float((land & ~np.isin(cells_of(lat, lon), used)).mean()),
    }
