"""Trains a network on examples. It runs on Keras's TensorFlow and JAX backends."""

import os
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp

from models.activity import backbones
from models.activity.augment import augmented, joined, rebuilt
from models.activity.examples import Examples
from models.activity.network import default_network
from models.activity.settings import TrainingSettings
from pipeline.activity.images.paper import paper_images
from pipeline.activity.images.track import track_images

OnEpoch = Callable[[float], None]
"""Called with the epoch's loss."""

PAPER_BATCH, PAPER_RATE = 8, 1e-3
CONSISTENCY = 1.0
_BODY_BATCH = 16
_CALIBRATION_WINDOWS, _FEWEST_TO_CALIBRATE = 50_000, 200


def _loss(size: int) -> Callable[[Any, Any], Any]:
    """Cross-entropy of the classes that a label allows, and a penalty where compression changes the answer."""
    pairs = size // 4

    def loss(allowed: Any, logits: Any) -> Any:
        missed = ops.logsumexp(logits, axis=1) - ops.logsumexp(logits - 1e4 * (1 - allowed), axis=1)
        change = ops.softmax(logits[:pairs]) - ops.softmax(logits[pairs : 2 * pairs])
        return ops.mean(missed) + CONSISTENCY * ops.sum(change**2) / pairs

    return loss


class _Draws(keras.utils.PyDataset):
    """Weighted draws, augmented and drawn anew. A batch depends on its number alone, not on the thread that made it."""

    def __init__(self, examples: Examples, weights: np.ndarray, window_h: float, size: int, steps: int, seed: int):
        super().__init__(workers=min(os.cpu_count() or 1, 6))
        self.examples, self.window_h, self.size, self.steps, self.seed = examples, window_h, size, steps, seed
        self.cumulative = np.cumsum(weights / weights.sum())
        self.epoch = 0

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, step: int) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
        random = np.random.default_rng([self.seed, self.epoch, step])
        # The second quarter of a batch is the first again, compressed, and then changed in the same ways.
        pairs, select = self.size // 4, self.examples.windows.select
        paired, single = np.split(self.cumulative[:-1].searchsorted(random.random(self.size - pairs)), [pairs])
        alike = random.integers(2**32)
        twins = [augmented(twin, np.random.default_rng(alike)) for twin in (select(paired), rebuilt(select(paired)))]
        windows = joined([*twins, augmented(select(single), random)])
        allowed = self.examples.allowed[np.concatenate([paired, paired, single])]
        return track_images(windows, self.window_h), allowed.astype(np.float32)

    def on_epoch_end(self) -> None:
        self.epoch += 1


def train_default(
    examples: Examples,
    validation: Examples,
    window_h: float,
    settings: TrainingSettings,
    on_epoch: OnEpoch,
    parent: tuple[keras.Model, tuple[str, ...]] | None = None,
) -> keras.Model:
    """`parent` is a network to fine-tune, and its classes."""
    keras.utils.set_random_seed(settings.seed)
    network = default_network(len(examples.classes))
    if parent:
        inherit(network, examples.classes, *parent)
    per_epoch = settings.windows_per_epoch or int(np.clip(len(examples), 5_000, 50_000))
    size = int(np.clip(per_epoch // 200, min(64, per_epoch), 1024))
    steps = per_epoch // size
    total = steps * settings.epochs
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, total - total // 20, warmup_target=1e-3 if parent else 4e-3, warmup_steps=total // 20
    )
    trainee = logits_of(network)
    trainee.compile(keras.optimizers.AdamW(rate, weight_decay=0.05), _loss(size))
    weights = examples.facts["weight"].to_numpy()
    draws = _Draws(examples, weights, window_h, size, steps, settings.seed)
    trainee.fit(draws, epochs=settings.epochs, shuffle=False, verbose=0, callbacks=[reporter(on_epoch)])

    if len(validation) >= _FEWEST_TO_CALIBRATE:
        steps = min(len(validation), _CALIBRATION_WINDOWS) // size + 1
        held = _Draws(validation, validation.facts["weight"].to_numpy(), window_h, size, steps, settings.seed)
        outcomes = [
            (trainee.predict_on_batch(images), allowed) for images, allowed in map(held.__getitem__, range(steps))
        ]
        _calibrate(network, *map(np.concatenate, zip(*outcomes, strict=True)))
    last = network.get_layer("logits")
    last.bias.assign(last.get_weights()[1] + np.log(settings.weights_of(examples.classes), dtype=np.float32))
    return network


def logits_of(network: keras.Model) -> keras.Model:
    return keras.Model(network.inputs, network.get_layer("logits").output)


def reporter(on_epoch: OnEpoch) -> keras.callbacks.Callback:
    return keras.callbacks.LambdaCallback(on_epoch_end=lambda _, logs: on_epoch(float(logs["loss"])))


def inherit(network: keras.Model, classes: tuple[str, ...], parent: keras.Model, known: tuple[str, ...]) -> None:
    """A class that the parent has keeps its output weights, and a new one starts at random."""
    kernel, bias = (np.array(weights) for weights in network.get_weights()[-2:])
    *features, parent_kernel, parent_bias = parent.get_weights()
    for index, name in enumerate(classes):
        if name in known:
            kernel[:, index], bias[index] = parent_kernel[:, known.index(name)], parent_bias[known.index(name)]
    network.set_weights([*features, kernel, bias])


def _calibrate(network: keras.Model, logits: np.ndarray, allowed: np.ndarray) -> None:
    """Temperature scaling, folded into the last layer."""

    def loss(scale: float) -> float:
        return -float(logsumexp(log_softmax(scale * logits.astype(float), axis=1), axis=1, b=allowed).mean())

    scale = minimize_scalar(loss, bounds=(0.3, 2.0), method="bounded").x
    last = network.get_layer("logits")
    last.set_weights([weights * scale for weights in last.get_weights()])


def body_features(
    body: keras.Model, examples: Examples, settings: TrainingSettings, on_images: Callable[[int], None]
) -> np.ndarray:
    """(copy, window, feature). Copy 0 is the plain image. The body is frozen, so every epoch and fold can use these."""
    augment = backbones.augmentation(settings.seed)
    features = np.empty((1 + settings.augmented_copies, len(examples), body.output_shape[-1]), np.float32)
    for first in range(0, len(examples), _BODY_BATCH):
        part = slice(first, first + _BODY_BATCH)
        images = paper_images(examples.windows.select(part)).astype(np.float32)
        count = len(images)
        images = np.resize(images, (_BODY_BATCH, *images.shape[1:]))  # One shape, so that the body compiles once.
        for copy, into in enumerate(features):
            into[part] = body.predict_on_batch(augment(images) if copy else images)[:count]
            on_images(count)
    return features


def train_head(features: np.ndarray, truth: np.ndarray, classes: int, settings: TrainingSettings) -> keras.Model:
    """The paper's table 1. Each epoch shows every window once, as one of its cached copies."""
    keras.utils.set_random_seed(settings.seed)
    random = np.random.default_rng(settings.seed)
    head = backbones.new_head(features.shape[-1], classes)
    head.compile(keras.optimizers.Adam(PAPER_RATE), "categorical_crossentropy")
    order = np.concatenate([random.permutation(len(truth)) for _ in range(settings.epochs)])
    shown = features[random.integers(len(features), size=len(order)), order]
    head.fit(shown, np.eye(classes, dtype=np.float32)[truth[order]], PAPER_BATCH, shuffle=False, verbose=0)
    return head
