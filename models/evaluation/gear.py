"""Scores a gear model through the pipeline's own rows."""

from pathlib import Path
from typing import Any

from models.activity.classifier import ActivityModel
from models.evaluation.confusion import draw_confusion, vessel_scores
from models.evaluation.rows import latest, vessel_rows
from models.fleet import Fleet
from models.gear.classifier import OTHER
from models.profiled import EVERY_TRACK
from models.profiler import Profiler
from pipeline.vessels.settings import ProfileSettings


def evaluate(
    profiler: Profiler, fleet: Fleet, settings: ProfileSettings, activity: ActivityModel | None, folder: Path
) -> dict[str, Any]:
    """`all` counts a null as wrong, `answered` leaves it out, and `every_track` does not wait to see fishing."""
    variants = list(dict.fromkeys([settings, EVERY_TRACK]))
    truth = fleet.labels
    versions = vessel_rows(fleet.reports, profiler, variants, activity)
    answers = [latest(rows, truth.index)["gear"] for rows in versions]
    said, answered = answers[0], answers[0].notna()
    draw_confusion(truth, said, folder / "confusion.png")
    scores = {"all": vessel_scores(truth, said)}
    if answered.any():
        scores["answered"] = vessel_scores(truth[answered], said[answered])
    if len(answers) > 1:
        scores["every_track"] = vessel_scores(truth, answers[1])
    return {
        "model": profiler.gear.name,
        "activity_model": activity and activity.name,
        "gear_after_min": settings.gear_after_min,
        "unknown_to_model": sorted(set(truth) - set(profiler.gear.learnt)),
        "other_or_null": (said.isna() | (said == OTHER)).groupby(truth).mean().to_dict(),
        "changed_gear": float((versions[0].dropna(subset="gear").groupby("track_id")["gear"].nunique() > 1).mean()),
        "scores": scores,
    }
