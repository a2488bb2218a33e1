"""`wakeline evaluate vessel-type`."""

from pathlib import Path

from jobs.commands import vessel_options as shared
from jobs.options import Inputs
from models.fleet import with_types
from models.folder import new_folder
from models.serving import ModelFolders, ServedModels
from pipeline.formats import ReadSettings
from pipeline.vessels.vessel_types import VESSEL_TYPES


def command(
    inputs: Inputs,
    read: ReadSettings,
    model: shared.Model = None,
    activity_model: shared.Activity = None,
    fisher_model: shared.Fisher = None,
    vessels: shared.Vessels = "test",
    out: shared.ScoresFolder = Path("vessel-type-evaluation"),
    label_column: shared.TypeColumn = "ship_type",
    classes: shared.Classes = None,
) -> None:
    """Score a vessel type model on each vessel's latest row of `vessels`, and `mismatch` by swapping declared types.

    Vessels count if they have 100 reports, 30 of them moving. Writes scores.json, a plot of confusion, and a
    self-organising map of all such vessels.
    """
    shared.check_vessels(vessels)
    from models.evaluation.vessel_type import draw_map, evaluate, judged

    with new_folder(out) as folder:
        models = ServedModels(ModelFolders(activity_model, model, fisher=fisher_model))
        every = judged(with_types(inputs, read, label_column, classes))
        fleet = shared.chosen(every, vessels, models.profiler.vessel_type.settings.test_fold)
        scores = evaluate(models, fleet, folder)
        shared.write_scores(folder, scores)
        draw_map(every, folder / "map.png")
    six_way, mismatch = scores["six_way"], scores["mismatch"]
    print(
        f"Model {scores['model']}, on {len(fleet.labels):,} vessels ({vessels}); {six_way['answered']:.1%} get a type."
    )
    rows = {
        name: {"vessels": six_way["classes"][name]["vessels"], **row, "family": scores["chosen"].get(name, "-")}
        for name, row in scores["memberships"]["classes"].items()
    }
    shared.show("One class at a time", rows)
    if len(rows) > 1:
        print(f"\nMean of sensitivity and specificity: {scores['memberships']['mean']:.3f} by membership, ", end="")
        print(f"{scores['vessel_type_column']['mean']:.3f} by the vessel_type column.")
    print(f"Accuracy of the vessel_type column: {six_way['accuracy']:.3f}.")
    print(f"False mismatches: {mismatch['false_alarms']:.1%} of vessels, ", end="")
    print(
        f"{mismatch['false_alarms_in_any_version']:.1%} in any version. Swapped types caught: {mismatch['caught']:.1%}."
    )
    caught = {
        true: dict.fromkeys(VESSEL_TYPES, float("nan")) | row
        for true, row in mismatch["caught_by_true_and_declared_type"].items()
    }
    shared.show("Caught, by true type (rows) and declared type", caught)
    shared.say_written(out)
