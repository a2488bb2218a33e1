"""`wakeline train fisher`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from jobs.commands.vessel_options import Feeds, FishingFeeds, MerchantFeeds, NewModel, apart, say_trained
from jobs.options import Inputs
from models.fisher.classifier import FISHING, KIND, OTHER, FisherModel
from models.fisher.settings import FisherSettings
from models.fleet import all_alike, with_trades
from models.folder import new_folder
from pipeline.formats import ReadSettings
from pipeline.vessels.vessel_types import CARGO_TYPE


def command(
    inputs: Inputs,
    settings: FisherSettings,
    read: ReadSettings,
    out: NewModel = Path("fisher-model"),
    feed: Feeds = None,
    fishing: FishingFeeds = None,
    not_fishing: Annotated[
        list[str] | None, typer.Option(metavar="INPUT", help="Another feed, with no fishing vessels. May be repeated.")
    ] = None,
    merchant: MerchantFeeds = None,
) -> None:
    """Train the model that says whether a vessel fishes, with the declared types as labels.

    A vessel also counts as fishing if it has a gear, or if its status is mostly fishing. A fifth of the vessels is
    never trained on.
    """
    from models.fisher.training import train

    with new_folder(out) as folder:
        fleets = [with_trades(names, read, FISHING, OTHER) for names in apart(inputs, feed)]
        fleets += [all_alike(name, read, FISHING) for name in fishing or ()]
        fleets += [all_alike(name, read, OTHER) for name in not_fishing or ()]
        fleets += [all_alike(name, read, OTHER).declaring(CARGO_TYPE) for name in merchant or ()]
        vessels = train(fleets, settings, folder, partial(print, flush=True))
        name = FisherModel(folder).name
    say_trained(KIND, name, out, vessels, "hauls")
