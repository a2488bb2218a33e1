"""Scores a gear model through the pipeline's own rows."""

from pathlib import Path
from typing import Any

from models.evaluation.confusion import draw_confusion, vessel_scores
from models.evaluation.rows import EVERY_TRACK, latest, vessel_rows
from models.fleet import Fleet
from models.gear.classifier import OTHER
from models.serving import ServedModels
from pipeline.vessels.settings import ProfileSettings


def evaluate(models: ServedModels, fleet: Fleet, settings: ProfileSettings, folder: Path) -> dict[str, Any]:
    """`all` counts a null as wrong, `answered` leaves it out, and `every_track` takes every vessel for a fisher."""
    variants = list(dict.fromkeys([settings, EVERY_TRACK]))
    truth = fleet.labels
    versions = vessel_rows(fleet.reports, models, variants)
    answers = [latest(rows, truth.index)["gear"] for rows in versions]
    said, answered = answers[0], answers[0].notna()
    draw_confusion(truth, said, folder / "confusion.png")
    scores = {"all": vessel_scores(truth, said)}
    if answered.any():
        scores["answered"] = vessel_scores(truth[answered], said[answered])
    if len(answers) > 1:
        scores["every_track"] = vessel_scores(truth, answers[1])
    return {
        "model": models.profiler.gear.name,
        "activity_model": models.name,
        "gear_after_min": settings.gear_after_min,
        "unknown_to_model": sorted(set(truth) - set(models.profiler.gear.learnt)),
        "other_or_null": (said.isna() | (said == OTHER)).groupby(truth).mean().to_dict(),
        "changed_gear": float((versions[0].dropna(subset="gear").groupby("track_id")["gear"].nunique() > 1).mean()),
        "scores": scores,
    }
