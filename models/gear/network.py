"""The network of "Classification of Fishing Vessel Operation Types Based on Dilated CNN-IndRNN", and its rivals.

Table 1 lists layers but not their wiring. With one convolution this wiring has exactly its parameter counts.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from pipeline.state.arrays import Arrays
from pipeline.vessels.slices import MEAN_POSITION, STATISTICS

WIDTH, FILTERS = 128, 64
CONVOLUTIONS, DILATION = 4, 3
LEARNING_RATE, BATCH = 0.001, 64
DROPOUT = 0.1
"""The paper does not give it."""
WAVE_LENGTHS_DEG = 0.2, 8.0


class IndRNN(layers.Layer):
    """h[t] = relu(x[t] + u * h[t - 1]): each unit remembers only itself. The input's weights are the layer before."""

    def build(self, shape: tuple[int, ...]) -> None:
        limit = 2 ** (1 / shape[1])  # so a gradient at most doubles over the sequence
        self.memory = self.add_weight(
            shape=shape[-1:],
            initializer=keras.initializers.RandomUniform(0, 1),
            constraint=lambda memory: ops.clip(memory, -limit, limit),
        )

    def call(self, inputs: Any) -> Any:
        state, states = 0.0, []
        for step in ops.unstack(inputs, axis=1):
            state = ops.relu(step + self.memory * state)
            states.append(state)
        return ops.stack(states, axis=1)


def _attended(sequence: Any) -> Any:
    sequence = layers.SpatialDropout1D(DROPOUT)(sequence)
    scores = layers.Dense(1, use_bias=False)(layers.Dense(WIDTH, "tanh")(sequence))
    pooled = ops.sum(layers.Softmax(axis=1)(scores) * sequence, axis=1)
    return layers.Dropout(DROPOUT)(layers.BatchNormalization(momentum=0.9)(pooled))


def _convolved(sequence: Any, convolutions: int) -> Any:
    for index in range(convolutions):
        sequence = layers.LeakyReLU(0.01)(sequence) if index else sequence
        sequence = layers.Conv1D(FILTERS, 3, padding="same", dilation_rate=DILATION)(sequence)
    return layers.BatchNormalization(momentum=0.9)(layers.LeakyReLU(0.01)(layers.GlobalAveragePooling1D()(sequence)))


def build(
    family: str, slices: int, classes: int, convolutions: int = CONVOLUTIONS, width: int = STATISTICS
) -> keras.Model:
    """`family` names its branches: `cnn-indrnn`, `cnn`, `indrnn` or `lstm`."""
    inputs = keras.Input((slices, width))
    embedded = layers.SpatialDropout1D(DROPOUT)(layers.LeakyReLU(0.01)(layers.Dense(WIDTH)(inputs)))
    branches: dict[str, Callable[[], Any]] = {
        "cnn": lambda: _convolved(embedded, convolutions),
        "indrnn": lambda: _attended(IndRNN()(layers.Dense(WIDTH)(embedded))),
        "lstm": lambda: _attended(layers.LSTM(WIDTH, return_sequences=True)(embedded)),
    }
    joined = ops.concatenate([branches[name]() for name in family.split("-")], axis=1)
    hidden = layers.Dense(WIDTH + FILTERS)(joined)  # Linear_2 and Linear_3, side by side
    return keras.Model(
        inputs, layers.Dense(classes, "softmax")(layers.Dropout(DROPOUT)(layers.LeakyReLU(0.01)(hidden)))
    )


def fit(family: str, views: np.ndarray, labels: np.ndarray, epochs: int, seed: int, waves: int = 0) -> Arrays:
    """`views` is (view, track, slice, statistic), whole tracks first. A pass shows each track in one of its views.

    The learning rate falls to zero over the last third, so that a short run does not end on a chance swing.
    """
    keras.utils.set_random_seed(seed)
    random, tracks = np.random.default_rng(seed), np.arange(len(labels))
    arrays = {"mean": views[0].mean(axis=(0, 1), dtype="f8"), "scale": views[0].std(axis=(0, 1), dtype="f8") + 1e-6}
    if waves:
        angles, lengths = random.uniform(0, np.pi, waves), np.geomspace(*WAVE_LENGTHS_DEG, waves)
        arrays["waves"] = 2 * np.pi / lengths * np.array([np.cos(angles), np.sin(angles)])
    inputs = np.array([_inputs(view, arrays) for view in views])
    network = build(family, inputs.shape[2], int(labels.max()) + 1, width=inputs.shape[3])
    network.compile(optimizer := keras.optimizers.Adam(LEARNING_RATE), "sparse_categorical_crossentropy")
    for epoch in range(epochs):
        optimizer.learning_rate = LEARNING_RATE * min(1, 3 * (1 - epoch / epochs))
        shown = inputs[random.integers(len(views), size=len(labels)), tracks]
        network.fit(shown, labels, BATCH, epoch + 1, verbose=2, initial_epoch=epoch)
    return arrays | {f"weight{i}": weight for i, weight in enumerate(network.get_weights())}


def predictor(family: str, slices: int, classes: int, arrays: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    """From one trace's slices to its probabilities. One at a time, because rounding differs with a batch's size."""
    network = build(family, slices, classes, width=_inputs(np.zeros(STATISTICS), arrays).shape[-1])
    network.set_weights([arrays[f"weight{i}"] for i in range(len(network.weights))])
    return lambda one: network.predict_on_batch(_inputs(one[None], arrays))[0]


def _inputs(slices: np.ndarray, arrays: Arrays) -> np.ndarray:
    """Standardised over a whole coast, two harbours look alike. Waves over the map tell them apart."""
    parts = [(slices - arrays["mean"]) / arrays["scale"]]
    if "waves" in arrays:
        phases = (slices[..., MEAN_POSITION] @ arrays["waves"] % (2 * np.pi)).astype("f4")
        parts += [np.sin(phases), np.cos(phases)]
    return np.concatenate(parts, axis=-1, dtype="f4")
