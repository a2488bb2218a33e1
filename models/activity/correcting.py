"""Fine-tunes the default network on corrections, with its own old answers as the labels of all other windows."""

import keras
import numpy as np
from keras import ops

from models.activity.augment import augmented, compacted, joined
from models.activity.description import Description
from models.activity.examples import Examples
from models.activity.network import default_network
from models.activity.settings import TrainingSettings
from models.activity.training import OnEpoch, inherit, logits_of, reporter
from pipeline.activity.images.track import track_images
from pipeline.tracks.batches import Windows

_BATCH, _CORRECTED, _MIXED = 128, 16, 32
"""A batch begins with the corrections, and ends with blends of two images, which reach what no window shows."""
_RATE = 3e-4
_KEEPING = 4.0
"""The weight of the old answers, against that of the corrections."""
_NEW_CLASS_BIAS = -8.0


class _Draws(keras.utils.PyDataset):
    def __init__(self, examples: Examples, others: tuple[Windows, np.ndarray], to: Description, steps: int, seed: int):
        super().__init__()
        self.examples, self.others, self.window_h, self.steps, self.seed = examples, others[0], to.window_h, steps, seed
        self.cumulative = [np.cumsum(each / each.sum()) for each in (examples.facts["weight"].to_numpy(), others[1])]
        self.epoch = 0

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, step: int) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """For each correction, the classes that it allows."""
        random = np.random.default_rng([self.seed, self.epoch, step])
        own, others = (
            cumulative[:-1].searchsorted(random.random(count))
            for cumulative, count in zip(self.cumulative, (_CORRECTED, _BATCH - _CORRECTED), strict=True)
        )
        parts = []
        for windows, drawn, plain in ((self.examples.windows, own, 12), (self.others, others, 48)):
            parts += [compacted(windows.select(drawn[:plain])), augmented(windows.select(drawn[plain:]), random)]
        images = tuple(each.astype(np.float32) for each in track_images(joined(parts), self.window_h))
        partners, shares = random.integers(_CORRECTED, _BATCH - _MIXED, _MIXED), random.uniform(0, 0.5, _MIXED)
        for each in images:
            each[-_MIXED:] += ((each[partners] - each[-_MIXED:]).T * shares).T
        targets = self.examples.allowed[own]
        return images, np.resize(targets.astype(np.float32), (_BATCH, targets.shape[1]))

    def on_epoch_end(self) -> None:
        self.epoch += 1


def _loss(targets: keras.KerasTensor, outputs: keras.KerasTensor) -> keras.KerasTensor:
    allowed, (new, old) = targets[:_CORRECTED], ops.split(outputs, 2, axis=1)
    served = new[:_CORRECTED]
    missed = ops.logsumexp(served, axis=1) - ops.logsumexp(served - 1e4 * (1 - allowed), axis=1)
    was, now = ops.log_softmax(old[_CORRECTED:]), ops.log_softmax(new[_CORRECTED:])
    return ops.mean(missed) + _KEEPING * ops.mean(ops.sum(ops.exp(was) * (was - now), axis=1))


def corrected(
    parent: tuple[keras.Model, tuple[str, ...]],
    to: Description,
    examples: Examples,
    others: tuple[Windows, np.ndarray],
    settings: TrainingSettings,
    on_epoch: OnEpoch,
) -> keras.Model:
    """`to` has the parent's classes first. `others` are windows and their weights."""
    keras.utils.set_random_seed(settings.seed)
    network, teacher = (default_network(len(to.classes)) for _ in range(2))
    inherit(network, to.classes, *parent)
    *features, kernel, bias = network.get_weights()
    kernel[:, len(parent[1]) :], bias[len(parent[1]) :] = 0, _NEW_CLASS_BIAS
    for each in (network, teacher):
        each.set_weights([*features, kernel, bias])
    teacher.trainable = False
    # As in serving: batches of a few vessels would shift the normalisation, and with it every answer.
    inputs = [keras.Input(each.shape[1:]) for each in network.inputs]
    for layer in (*network.layers, *teacher.layers):
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.trainable = False
        elif isinstance(layer, keras.layers.Dropout):
            layer.rate = 0.0
    trainee = keras.Model(inputs, keras.layers.concatenate([logits_of(each)(inputs) for each in (network, teacher)]))
    steps = max((settings.windows_per_epoch or int(np.clip(8 * len(examples), 4_000, 50_000))) // _BATCH, 1)
    total = steps * settings.epochs
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, total - total // 20, warmup_target=_RATE, warmup_steps=total // 20
    )
    trainee.compile(keras.optimizers.Adam(rate), _loss)
    draws = _Draws(examples, others, to, steps, settings.seed)
    trainee.fit(draws, epochs=settings.epochs, shuffle=False, verbose=0, callbacks=[reporter(on_epoch)])
    *features, bias = network.get_weights()
    saved = default_network(len(to.classes))
    saved.set_weights([*features, bias + np.log(settings.weights_of(to.classes), dtype=np.float32)])
    return saved
