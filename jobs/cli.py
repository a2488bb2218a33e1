"""The `wakeline` command. Only the module of the chosen command is imported, so that help is instant."""

import atexit
import gc
import os
import sys
from importlib import import_module

import typer

from jobs.options import with_settings
from pipeline.errors import UserError

# The words of a command -> its module in `jobs.commands`, whose function `command` runs it, and its line in the help.
COMMANDS = {
    "demo": ("demo", "Run the whole pipeline on a simulated fleet."),
    "backfill": ("backfill", "Archives in, tables out."),
    "watch": ("watch", "Follow a receiver or a feed on a live map."),
    "stream": ("stream", "Run live, from a Kafka topic to topics and tables."),
    "replay": ("replay", "Send files or a live feed into a Kafka topic."),
    "broker": ("broker", "Start one Kafka broker on loopback, for trials and tests."),
    "compact": ("compact", "Merge the small files of finished days."),
    "convert": ("convert", "Write any input as a reports table."),
    "compress": ("compress", "Compress tracks, without Flink."),
    "notify": ("notify", "Send alerts by mail, chat or webhook."),
    "places learn": ("places", "Find berths, anchorages and work sites in results."),
    "serve": ("serve", "Serve the console: a live map and the alert queue."),
    "report": ("report", "Write the console as one HTML file."),
    "near": ("near", "List the vessels that were at a place at a time."),
    "effort": ("effort", "Write fishing hours or traffic density by cell or zone."),
    "train activity": ("train.activity", "Train the activity model."),
    "train fisher": ("train.fisher", "Train the model that says whether a vessel fishes."),
    "train gear": ("train.gear", "Train the fishing gear model."),
    "train vessel-type": ("train.vessel_type", "Train the vessel type model."),
    "evaluate activity": ("evaluate.activity", "Score an activity model against labels and baselines."),
    "evaluate hauls": ("evaluate.hauls", "Score hauls against observers' labels and baselines."),
    "evaluate gear": ("evaluate.gear", "Score a fishing gear model."),
    "evaluate vessel-type": ("evaluate.vessel_type", "Score a vessel type model."),
    "evaluate compression": ("evaluate.compression", "Compare the compression methods."),
    "evaluate synth": ("evaluate.synth", "Compare synthetic traffic with real traffic."),
    "synth fit": ("synth.fit", "Learn a region's traffic."),
    "synth days": ("synth.days", "Sample vessel-days."),
    "synth tracks": ("synth.tracks", "Write full synthetic tracks as a reports table."),
}
GROUPS = {
    "places": "Your own ports, berths and anchorages.",
    "train": "Train a model on your own data.",
    "evaluate": "Measure a model or method on your own data.",
    "synth": "Make synthetic traffic.",
}
_OF_SYNTH_EXTRA = ("roaring_landmask", "sdmetrics")


def _not_chosen() -> None:
    """Holds the place of a command in the help."""


def build(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        help="What vessels are doing, what they are and where they went, from AIS.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    groups = {name: typer.Typer(help=line, no_args_is_help=True) for name, line in GROUPS.items()}
    given = [word for word in arguments if word != "--"]
    for phrase, (module, line) in COMMANDS.items():
        words = phrase.split()
        parent = groups[words[0]] if len(words) > 1 else app
        if given[: len(words)] == words:
            parent.command(words[-1])(with_settings(import_module(f"jobs.commands.{module}").command))
        else:
            parent.command(words[-1], help=line)(_not_chosen)
    for name, group in groups.items():
        app.add_typer(group, name=name)
    return app


def main() -> None:
    os.environ["PYTHONSAFEPATH"] = "1"  # no Python that a command starts imports from the working folder
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        gc.disable()  # imports leave little garbage, and much to search through
        app = build(sys.argv[1:])
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)  # nor is a last search worth its half second
        app(prog_name="wakeline")
    except (UserError, OSError) as error:
        print(f"wakeline: {error}", file=sys.stderr)
        sys.exit(1)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _OF_SYNTH_EXTRA:
            raise
        sys.exit("wakeline: synthetic traffic needs an extra. In Wakeline's source, run: pip install '.[synth]'")


if __name__ == "__main__":
    main()
