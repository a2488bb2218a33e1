"""Runs a trained network: through Keras on a GPU, else through LiteRT, which needs no TensorFlow in the worker.

Both always run batches of one size, however few windows fill them, so a window's result cannot depend on its batch.
"""

from functools import partial
from pathlib import Path

import numpy as np

from models.activity.description import DEFAULT, LITE_BATCH, LITE_NETWORK, Description
from models.devices import AUTO, CPU, GPU, NO_GPU, claim_gpu
from models.native_log import native_log_hidden
from pipeline.activity.images.track import MAP_SHAPE, STRIP_SHAPE, draw_into
from pipeline.errors import UserError
from pipeline.tracks.batches import Windows
from pipeline.units import HOUR_MS


class LiteRuntime:
    name = "LiteRT on the CPU"

    def __init__(self, path: Path, description: Description) -> None:
        from ai_edge_litert.interpreter import Interpreter

        try:
            with native_log_hidden():
                self._interpreter = Interpreter(model_content=path.read_bytes(), num_threads=1)
                self._interpreter.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise UserError(f"{path} is not a network that Wakeline can run: {error}") from error
        inputs = sorted(self._interpreter.get_input_details(), key=lambda tensor: -len(tensor["shape"]))
        self._inputs = [self._interpreter.tensor(tensor["index"]) for tensor in inputs]
        self._output = self._interpreter.tensor(self._interpreter.get_output_details()[0]["index"])
        self._stand_ins = [tensor().copy() for tensor in self._inputs]
        self._window_ms = float(description.window_h * HOUR_MS)
        if [tensor().shape for tensor in self._inputs] != [(LITE_BATCH, *MAP_SHAPE), (LITE_BATCH, *STRIP_SHAPE)]:
            raise UserError(f"{path} does not take the images that Wakeline draws.")
        if self._output().shape != (LITE_BATCH, classes := len(description.classes)):
            raise UserError(f"{path} does not have the {classes} classes that its folder lists.")

    def __call__(self, windows: Windows) -> np.ndarray:
        """Images are drawn straight into the network's input, where they stay in the processor's cache."""
        (maps, strips), invoke, output = self._inputs, self._interpreter.invoke, self._output
        points, starts, stops = windows.points, windows.headers["start"].copy(), windows.headers["stop"].copy()
        probabilities = np.empty((len(windows) + LITE_BATCH, output().shape[1]), np.float32)
        # A call that compiles leaves its arguments to the garbage collector, and LiteRT will not run while one lives.
        draw_into(points, starts[:0], stops[:0], self._window_ms, *self._stand_ins)
        for first in range(0, len(windows), LITE_BATCH):
            part = slice(first, first + LITE_BATCH)
            draw_into(points, starts[part], stops[part], self._window_ms, maps(), strips())
            invoke()
            probabilities[part] = output()
        return probabilities[: len(windows)]


class KerasRuntime:
    def __init__(self, folder: Path, description: Description, gpu: bool) -> None:
        with native_log_hidden():
            import keras

            from models.activity.network import load_network

        self.name = f"Keras on the {'GPU' if gpu else 'CPU'}"
        # On a GPU a call of this size takes little longer than one of a single window.
        self._description = description
        self._batch = 64 if description.network == DEFAULT else (4 if gpu else 1)
        self._on_device = partial(keras.device, "gpu:0" if gpu else "cpu:0")
        with self._on_device():
            self._network = load_network(folder, description)

    def __call__(self, windows: Windows) -> np.ndarray:
        probabilities = np.empty((len(windows) + self._batch, len(self._description.classes)), np.float32)
        for first in range(0, len(windows), self._batch):
            part = slice(first, first + self._batch)
            inputs = [_padded(images, self._batch) for images in self._description.inputs(windows.select(part))]
            with self._on_device():
                probabilities[part] = self._network.predict_on_batch(inputs if len(inputs) > 1 else inputs[0])
        return probabilities[: len(windows)]


def runtime_name(description: Description, device: str) -> str:
    return "LiteRT" if device == CPU and LITE_NETWORK in description.files else "Keras"


def gains_from_gpu(description: Description) -> bool:
    """The default network does not: drawing its image takes as long as running it on the CPU."""
    return description.network != DEFAULT


def load_runtime(folder: Path, description: Description, device: str) -> LiteRuntime | KerasRuntime:
    if device == AUTO:
        device = GPU if gains_from_gpu(description) and claim_gpu() else CPU
    elif device == GPU and not claim_gpu():
        raise UserError(NO_GPU)
    if runtime_name(description, device) == "Keras":
        return KerasRuntime(folder, description, device == GPU)
    return LiteRuntime(folder / LITE_NETWORK, description)


def _padded(images: np.ndarray, multiple: int) -> np.ndarray:
    missing = -len(images) % multiple
    return np.concatenate([images, np.zeros((missing, *images.shape[1:]), images.dtype)]) if missing else images
