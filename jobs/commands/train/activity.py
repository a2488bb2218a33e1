"""`wakeline train activity`."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from rich.progress import Progress

from jobs.options import Inputs
from models.activity.classifier import ActivityModel
from models.activity.corrections import Rehearsal, in_classes, with_new
from models.activity.description import DEFAULT, SHIPPED, SPENT, Description, check_classes, describe
from models.activity.examples import PAPER_WINDOWS_A_CLASS, TEST, TRAIN, VALIDATION, Examples, part_of, sample
from models.activity.labels import LabelledReports, LabelSettings
from models.activity.settings import TrainingSettings
from models.devices import claim_gpu
from models.evaluation.changes import changes
from models.folder import new_folder
from models.native_log import native_log_hidden
from pipeline.errors import UserError
from pipeline.formats import ReadSettings
from pipeline.tracks.settings import TrackSettings

_FEWEST_TO_TEST = 20
"""Where fewer vessels have corrections, all of those are learnt from."""


def command(
    inputs: Inputs,
    labels: LabelSettings,
    training: TrainingSettings,
    read: ReadSettings,
    out: Annotated[Path, typer.Option(help="The new model folder.")] = Path("activity-model"),
    fine_tune: Annotated[
        str | None, typer.Option(metavar="shipped|FOLDER", help="Start from this model instead of from nothing.")
    ] = None,
    window_h: Annotated[
        float | None, typer.Option(help="Length of the window. Unless set, 4, or that of the model to fine-tune.")
    ] = None,
) -> None:
    """Train the activity model on your own reports.

    Labels come from the crews' status, a column, or a file of time ranges. A fifth of the vessels is never trained
    on, and `wakeline evaluate activity` scores the model on those. With --fine-tune, a few corrected ranges are
    enough: the model keeps its classes, and its answers elsewhere.
    """
    parent_folder = None if fine_tune is None else SHIPPED if fine_tune == "shipped" else Path(fine_tune)
    parent = describe(parent_folder) if parent_folder else None
    if parent and (parent.network, training.network) != (DEFAULT, DEFAULT):
        raise UserError("--fine-tune is for the default network. The paper's networks always start from ImageNet.")
    if parent and parent.training.get("test_fold", 0) != training.test_fold:
        raise UserError(f"{fine_tune} was trained on the vessels of --test-fold {training.test_fold}.")
    track = TrackSettings(window_h=(parent or TrackSettings()).window_h if window_h is None else window_h)
    with new_folder(out) as folder, Progress(transient=True) as progress:
        reading = progress.add_task("Reading and labelling", total=None)
        reports = LabelledReports(inputs, read, labels)
        vessels, labelled = reports.vessels(), reports.labelled_vessels()
        corrects = parent_folder is not None and parent is not None and _corrects(reports, parent)
        is_kept = part_of(vessels, training.test_fold) != TEST
        spent = vessels[~is_kept & np.isin(vessels, labelled) & (corrects and len(labelled) < _FEWEST_TO_TEST)]
        kept = np.union1d(vessels[is_kept], spent)
        progress.update(reading, total=len(kept))
        batches = reports.batches(track, kept, lambda count: progress.advance(reading, count))
        if rehearsal := corrects and Rehearsal(ActivityModel(parent_folder), track, training.seed):
            batches = rehearsal.watching(batches)
        examples = sample(batches, reports, training.windows_per_label, training.seed)
        progress.remove_task(reading)
        if not rehearsal:
            del reports, batches
            check_classes(examples.classes)
            examples, validation = _split(examples, training)
        counts = _counts(examples)
        classes = with_new(parent.classes, examples.classes) if parent and rehearsal else examples.classes
        check_classes(classes)
        training.weights_of(classes)
        for name, count in counts.items():
            print(f"{name}: {count['windows']:,} windows of {count['vessels']:,} vessels")
        if parent and (lost := set(parent.classes) - set(classes)):
            print(f"These labels replace the model's classes, so it will have no {', '.join(sorted(lost))}.")
        config = asdict(training) | {"body_weights": Path(training.body_weights).name, "labels": labels.origin}
        config |= {"inputs": [Path(name).name for name in inputs], "parent": parent and parent.name, "used": counts}
        config[SPENT] = sorted({*spent.tolist(), *(parent.training.get(SPENT, ()) if parent else ())})
        description = Description(classes, track.window_h, training.network, config)

        gpu = claim_gpu()
        with native_log_hidden():
            from models.activity import correcting
            from models.activity import network as networks
        start = (networks.load_network(parent_folder, parent), parent.classes) if parent and parent_folder else None
        if start and rehearsal:
            examples, on_epoch = in_classes(examples, classes), _on_epoch(training, progress)
            network = correcting.corrected(start, description, examples, rehearsal.drawn(), training, on_epoch)
        else:
            network = _trained(examples, validation, track.window_h, training, start, progress)
        networks.save_network(network, description, folder)
    print(f"Trained {describe(out).name} on the {'GPU' if gpu else 'CPU'}, with labels from {labels.origin}.")
    if parent_folder and corrects:
        print(*changes(reports, labelled, kept, (parent_folder, out), track), sep="\n")
    print(f"It is in {out}. {len(vessels) - len(kept):,} of {len(vessels):,} vessels were kept for testing.")
    print(f"Next, give --model {out} to `wakeline evaluate activity`, `backfill` or `stream`.")


def _corrects(reports: LabelledReports, parent: Description) -> bool:
    """Labels replace the classes only if --classes names them, or if a whole column has names of its own."""
    is_new_language = reports.settings.label_column and with_new(parent.classes, reports.classes) != parent.classes
    return not (reports.settings.classes or is_new_language)


def _split(examples: Examples, settings: TrainingSettings) -> tuple[Examples, Examples]:
    """Calibration gets no vessels if a class would lose most of its windows to it."""
    if settings.network != DEFAULT:
        each = -(-(settings.windows_per_epoch or 0) // len(examples.classes)) or PAPER_WINDOWS_A_CLASS
        return examples.balanced(each, settings.seed), examples.select(np.arange(0))
    parts = part_of(examples.facts["mmsi"].to_numpy(), settings.test_fold)
    truth = examples.truth
    if any(np.mean(parts[truth == index] == TRAIN) < 0.5 for index in range(len(examples.classes))):
        return examples, examples.select(np.arange(0))
    return examples.select(parts == TRAIN), examples.select(parts == VALIDATION)


def _counts(examples: Examples) -> dict[str, dict[str, int]]:
    by_class = examples.facts["mmsi"].groupby(examples.truth).agg(windows="size", vessels="nunique")
    return {name: by_class.loc[index].to_dict() for index, name in enumerate(examples.classes)}


def _trained(
    examples: Examples,
    validation: Examples,
    window_h: float,
    settings: TrainingSettings,
    parent: Any,
    progress: Progress,
) -> Any:
    from models.activity import backbones, training

    if settings.network != DEFAULT:
        task = progress.add_task("Running the frozen body", total=len(examples) * (1 + settings.augmented_copies))
        body = backbones.frozen_body(settings.network, settings.body_weights)
        features = training.body_features(body, examples, settings, lambda count: progress.advance(task, count))
        progress.add_task("Training the head", total=None)
        return backbones.joined(body, training.train_head(features, examples.truth, len(examples.classes), settings))
    return training.train_default(examples, validation, window_h, settings, _on_epoch(settings, progress), parent)


def _on_epoch(settings: TrainingSettings, progress: Progress) -> Callable[[float], None]:
    task, epochs = progress.add_task("Training", total=settings.epochs), iter(range(1, settings.epochs + 1))

    def on_epoch(loss: float) -> None:
        progress.advance(task)
        print(f"Epoch {next(epochs)} of {settings.epochs}: loss {loss:.4f}", flush=True)

    return on_epoch
