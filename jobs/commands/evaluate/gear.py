"""`wakeline evaluate gear`."""

from pathlib import Path

from jobs.commands import vessel_options as shared
from jobs.options import Inputs
from models.fleet import with_gears
from models.folder import new_folder
from models.serving import ModelFolders, ServedModels
from pipeline.formats import ReadSettings
from pipeline.vessels.settings import ProfileSettings

_ROWS = {"all": "all; null is wrong", "answered": "those with a gear", "every_track": "all, --gear-after-min 0"}


def command(
    inputs: Inputs,
    settings: ProfileSettings,
    read: ReadSettings,
    model: shared.Model = None,
    activity_model: shared.Activity = None,
    fisher_model: shared.Fisher = None,
    vessels: shared.Vessels = "test",
    out: shared.ScoresFolder = Path("gear-evaluation"),
    label_column: shared.GearColumn = "gear",
    classes: shared.Classes = None,
) -> None:
    """Score a fishing gear model on each vessel's latest row of `vessels`.

    Writes scores.json and a plot of confusion.
    """
    shared.check_vessels(vessels)
    from models.evaluation.gear import evaluate

    with new_folder(out) as folder:
        models = ServedModels(ModelFolders(activity_model, gear=model, fisher=fisher_model))
        profiler = models.profiler
        fleet = shared.chosen(
            with_gears(inputs, read, label_column, classes), vessels, profiler.gear.settings.test_fold
        )
        result = evaluate(models, fleet, settings, folder)
        shared.write_scores(folder, result)
    scores, position = result["scores"], "with" if profiler.gear.settings.position else "without"
    print(f"Model {result['model']}, {position} position, on {len(fleet.labels):,} vessels ({vessels}).")
    for gear in result["unknown_to_model"]:
        print(
            f"It never learnt {gear}, which counts as wrong: {result['other_or_null'][gear]:.0%} got `other` or null."
        )
    print(f"{result['changed_gear']:.1%} of the tracks with a gear had another one earlier.")
    columns = ["vessels", "precision", "recall", "f1"]
    shared.show("By gear", scores["all"]["classes"], columns)
    shared.show(
        "Mean over gears", {_ROWS[name]: row for name, row in scores.items()}, [*columns, "accuracy", "answered"]
    )
    shared.say_written(out)
