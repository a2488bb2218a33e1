"""What a corrected model changes in the labels that the jobs write."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from models.activity.corrections import allowed_by
from models.activity.labels import LabelledReports
from models.evaluation.tables import tables_of
from models.serving import ModelFolders, ServedModels
from pipeline.engine.config import PipelineConfig
from pipeline.tracks.settings import TrackSettings

_MOST_REPORTS = 300_000
"""Of the vessels with labels, and as many again of the others."""


def changes(
    reports: LabelledReports,
    labelled: Collection[int],
    learnt: Collection[int],
    folders: tuple[Path, Path],
    track: TrackSettings,
) -> list[str]:
    """Lines for the user, from the models in `folders`: before and after. It learnt from the vessels in `learnt`."""
    sizes = pd.Series(reports.reports["mmsi"].to_numpy()).value_counts().sort_index().sample(frac=1, random_state=0)
    vessels = sizes.index[sizes.groupby(sizes.index.isin(labelled)).cumsum() - sizes < _MOST_REPORTS].to_numpy()
    rows = pd.concat(
        batch.facts[["mmsi", "label"]].assign(timestamp=batch.windows.last_points["t"])
        for batch in reports.batches(track, vessels)
    )
    for when, folder in zip(("before", "after"), folders, strict=True):
        models = ServedModels(ModelFolders(folder))
        (found,) = tables_of(reports.of_vessels(vessels), PipelineConfig(track), models, ["activities"])
        rows = rows.merge(found[["mmsi", "timestamp"]].assign(**{when: found["activity"]}))
    own, lines = rows[rows["label"] > 0], []
    bits = (own["label"].to_numpy()[:, None] >> np.arange(len(reports.classes)) & 1).astype(bool)
    allowed = bits @ allowed_by(reports.classes, models.classes)
    own = own.assign(
        name=[" or ".join(np.array(reports.classes)[each]) for each in bits],
        **{when: (allowed & (own[[when]].to_numpy() == models.classes)).any(axis=1) for when in ("before", "after")},
    )
    for is_learnt, part in own.groupby(own["mmsi"].isin(learnt)):
        lines.append(
            f"Windows that agree with your labels, on {'vessels that it learnt from' if is_learnt else 'test vessels'}:"
        )
        for name, each in part.groupby("name"):
            better, worse = (each["after"] & ~each["before"]).sum(), (each["before"] & ~each["after"]).sum()
            lines.append(
                f"  {name}: {each['before'].sum():,} of {len(each):,} before, {each['after'].sum():,} now "
                f"({better:,} better, {worse:,} worse)"
            )
    if len(rest := rows[rows["label"] == 0]):
        changed = rest[rest["before"] != rest["after"]].value_counts(["before", "after"])
        lines.append(
            f"Elsewhere, {changed.sum():,} of {len(rest):,} windows changed ({changed.sum() / len(rest):.1%})."
        )
        lines += [f"  {before} to {after}: {count:,}" for (before, after), count in changed.head(8).items()]
    return lines
