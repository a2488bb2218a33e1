"""`wakeline synth fit`."""

from pathlib import Path
from typing import Annotated

import pyarrow as pa
import typer
from rich.progress import Progress

from jobs.options import Inputs
from models.folder import new_folder
from models.native_log import native_log_hidden
from models.synth.fitting import count_days, fit
from models.synth.model import SynthModel, listed
from models.synth.settings import SynthSettings
from pipeline.formats import ReadSettings, load_reports
from pipeline.traffic.synth.days import Box
from pipeline.traffic.synth.traffic import Traffic, traffic_of


def command(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="A new folder for the model.")],
    synth: SynthSettings,
    read: ReadSettings,
) -> None:
    """Learn a region's traffic: a conditional GAN of vessel-days, and the waters that vessels used.

    The reports need `ship_type`.
    """
    with new_folder(out) as folder, Progress(transient=True) as progress:
        traffic = read_traffic(inputs, read, synth, progress)[0]
        model = fit_with_progress(traffic, synth, progress)
        model.save(folder)
    days = traffic.days
    typed = days.dropna(subset="vessel_type")
    print(f"Learnt from {listed(model.days)}.")
    print(f"Left out: {typed['unseen'].sum():,} days held out to test on, {len(days) - len(typed):,} of no known type.")
    if rare := {name: n for name, n in count_days(typed[~typed["unseen"]]).items() if name not in model.days}:
        print(f"Too few to learn, as a type needs {synth.min_days}: {listed(rare)}.")
    print(f"Wrote the model to {out}.")


def read_traffic(
    inputs: list[str], read: ReadSettings, synth: SynthSettings, progress: Progress
) -> tuple[Traffic, pa.Table]:
    """The traffic, and the reports inside the box."""
    box = Box.parse(synth.box) if synth.box else None
    task = progress.add_task("Reading and cleaning", total=None)
    reports = load_reports(inputs, read)
    traffic = traffic_of(reports, box, synth.holdout)
    progress.remove_task(task)
    return traffic, box.crop(reports) if box else reports


def fit_with_progress(traffic: Traffic, synth: SynthSettings, progress: Progress) -> SynthModel:
    task = progress.add_task("Training", total=1)
    with native_log_hidden():
        return fit(traffic, synth, lambda share: progress.update(task, completed=share))
