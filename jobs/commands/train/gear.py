"""`wakeline train gear`."""

from pathlib import Path

from jobs.commands.vessel_options import Classes, GearColumn, NewModel, say_trained
from jobs.options import Inputs
from models.fleet import with_gears
from models.folder import new_folder
from models.gear.classifier import KIND, GearModel
from models.gear.settings import GearSettings
from pipeline.formats import ReadSettings


def command(
    inputs: Inputs,
    settings: GearSettings,
    read: ReadSettings,
    out: NewModel = Path("gear-model"),
    label_column: GearColumn = "gear",
    classes: Classes = None,
) -> None:
    """Train the fishing gear model on your own reports, labelled with each vessel's gear.

    A fifth of the vessels is never trained on, and `wakeline evaluate gear` scores the model on those.
    """
    from models.gear.training import train

    with new_folder(out) as folder:
        fleet = with_gears(inputs, read, label_column, classes)
        print(f"Profiling {len(fleet.labels):,} vessels and fitting the {settings.family}", flush=True)
        vessels = train(fleet, settings, folder)
        name = GearModel(folder).name
    say_trained(KIND, name, out, vessels)
