"""`wakeline train vessel-type`."""

from functools import partial
from pathlib import Path

from jobs.commands.vessel_options import (
    Classes,
    Feeds,
    FishingFeeds,
    MerchantFeeds,
    NewModel,
    TypeColumn,
    apart,
    say_trained,
    show,
)
from jobs.options import Inputs
from models.fleet import MIN_VESSELS, all_alike, with_types
from models.folder import new_folder
from models.vessel_type.classifier import KIND, TypeModel
from models.vessel_type.settings import TypeSettings
from pipeline.formats import ReadSettings

_ALIKE_ONE_IN = 80


def command(
    inputs: Inputs,
    settings: TypeSettings,
    read: ReadSettings,
    out: NewModel = Path("vessel-type-model"),
    label_column: TypeColumn = "ship_type",
    classes: Classes = None,
    feed: Feeds = None,
    fishing: FishingFeeds = None,
    merchant: MerchantFeeds = None,
) -> None:
    """Train the vessel type model on your own reports, with the declared types as labels.

    Each type gets the best of several yes-or-no models. A fifth of the vessels is never trained on, and
    `wakeline evaluate vessel-type` scores the model on those.
    """
    from models.vessel_type.training import train

    with new_folder(out) as folder:
        fleets = [with_types(names, read, label_column, classes) for names in apart(inputs, feed)]
        alike = [all_alike(name, read, "fishing") for name in fishing or ()]
        alike += [all_alike(name, read, "cargo", "tanker") for name in merchant or ()]
        # Whole fleets that plainly fish would drown the few that a mixed feed has, which are harder to tell.
        most = max(len(fleets[0].labels) // _ALIKE_ONE_IN, 4 * MIN_VESSELS)
        fleets += [each.only(each.labels.sample(frac=1, random_state=settings.seed).index[:most]) for each in alike]
        vessels = train(fleets, settings, folder, partial(print, flush=True))
        model = TypeModel(folder)
    means = {name: {kind: sum(pair) / 2 for kind, pair in row.items()} for name, row in model.comparison.items()}
    show("Mean of sensitivity and specificity in cross-validation", means)
    print(f"\nChosen: {', '.join(f'{family} for {kind}' for kind, family in model.chosen.items())}.")
    say_trained(KIND, model.name, out, vessels)
