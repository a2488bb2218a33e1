"""From a region's traffic to a model."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from models.synth.encoding import encode
from models.synth.model import SynthModel, listed
from models.synth.settings import DESIGNS, STEPS, SynthSettings
from pipeline.errors import UserError
from pipeline.traffic.synth.traffic import Traffic
from pipeline.vessels.vessel_types import VESSEL_TYPES

USUAL_CRUISE_KN = 8.0
"""For a type of which no vessel got under way."""


def count_days(days: pd.DataFrame) -> dict[str, int]:
    counts = days["vessel_type"].value_counts()
    return {name: int(counts[name]) for name in VESSEL_TYPES if name in counts}


def fit(traffic: Traffic, settings: SynthSettings, on_progress: Callable[[float], None]) -> SynthModel:
    """`on_progress` is given the share of training that is done."""
    seen = traffic.days[~traffic.days["unseen"]]
    counts = {name: count for name, count in count_days(seen).items() if count >= settings.min_days}
    if not counts:
        raise UserError(_too_few(traffic.days, settings))
    from models.synth.network import train

    days, design = seen[seen["vessel_type"].isin(counts)], DESIGNS[settings.design]
    encoding, rows, areas = encode(days, design.by_area, settings.seed)
    types = pd.Index(counts).get_indexer(days["vessel_type"])
    steps = settings.steps or (design.epochs * -(-len(days) // design.batch) if design.epochs else STEPS)
    labels, conditions = np.column_stack([types, areas]), (len(counts), len(encoding.centres))
    generator, losses = train(rows, labels, conditions, design, steps, settings.seed, on_progress)

    area_days = pd.crosstab(types, areas).to_numpy()
    speeds = days.groupby(types)["cruise_kn"].quantile(np.linspace(0.1, 0.95, 18)).unstack().fillna(USUAL_CRUISE_KN)
    learnt = (encoding, generator.get_weights(), area_days, speeds.to_numpy())
    return SynthModel(settings, counts, *learnt, traffic.used, traffic.deep, losses)


def _too_few(days: pd.DataFrame, settings: SynthSettings) -> str:
    typed = days.dropna(subset="vessel_type")
    return (
        f"Too few vessel-days: a vessel type needs {settings.min_days} to train on. "
        f"There are {listed(count_days(typed[~typed['unseen']]))} to train on, {typed['unseen'].sum():,} held out, "
        f"and {len(days) - len(typed):,} whose `ship_type` is missing or none of {', '.join(VESSEL_TYPES)}. "
        "Give more days, a larger --box or a lower --min-days."
    )
