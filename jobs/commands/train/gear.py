"""`wakeline train gear`."""

from pathlib import Path

from jobs.commands.vessel_options import Classes, Feeds, GearColumn, NewModel, apart, say_trained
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
    feed: Feeds = None,
) -> None:
    """Train the fishing gear model on your own reports, labelled with each vessel's gear.

    A fifth of the vessels is never trained on, and `wakeline evaluate gear` scores the model on those.
    """
    from models.gear.training import train

    with new_folder(out) as folder:
        fleets = [with_gears(names, read, label_column, classes) for names in apart(inputs, feed)]
        count = sum(len(fleet.labels) for fleet in fleets)
        print(f"Profiling {count:,} vessels and fitting the {settings.family}", flush=True)
        vessels = train(fleets, settings, folder)
        name = GearModel(folder).name
    say_trained(KIND, name, out, vessels)
