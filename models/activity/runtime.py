"""Runs a trained network: through Keras on a GPU, else through LiteRT, which needs no TensorFlow in the worker.

Both always run batches of one size, padded with blank images, so that a window's result cannot depend on its batch.
"""

from functools import partial
from pathlib import Path

import numpy as np

from models.activity.description import DEFAULT, LITE_BATCH, LITE_NETWORK, Description
from models.devices import AUTO, CPU, GPU, NO_GPU, claim_gpu
from models.native_log import native_log_hidden
from pipeline.errors import UserError


class LiteRuntime:
    name = "LiteRT on the CPU"
    chunk = 64
    """Windows to draw at a time. This many images stay in the processor's cache."""

    def __init__(self, path: Path, classes: int) -> None:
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
        if self._output().shape != (LITE_BATCH, classes):
            raise UserError(f"{path} does not have the {classes} classes that its folder lists.")

    def __call__(self, inputs: tuple[np.ndarray, ...]) -> np.ndarray:
        maps, strips = (_padded(images, LITE_BATCH) for images in inputs)
        (map_input, strip_input), invoke = self._inputs, self._interpreter.invoke
        probabilities = np.empty((len(maps), self._output().shape[1]), np.float32)
        for first in range(0, len(maps), LITE_BATCH):
            part = slice(first, first + LITE_BATCH)
            map_input()[:], strip_input()[:] = maps[part], strips[part]
            invoke()
            probabilities[part] = self._output()
        return probabilities[: len(inputs[0])]


class KerasRuntime:
    def __init__(self, folder: Path, description: Description, gpu: bool) -> None:
        with native_log_hidden():
            import keras

            from models.activity.network import load_network

        self.name = f"Keras on the {'GPU' if gpu else 'CPU'}"
        # On a GPU a call of this size takes little longer than one of a single window.
        self.chunk = 64 if description.network == DEFAULT else (4 if gpu else 1)
        self._on_device = partial(keras.device, "gpu:0" if gpu else "cpu:0")
        with self._on_device():
            self._network = load_network(folder, description)

    def __call__(self, inputs: tuple[np.ndarray, ...]) -> np.ndarray:
        batch = [_padded(images, self.chunk) for images in inputs]
        with self._on_device():
            probabilities = self._network.predict_on_batch(batch if len(batch) > 1 else batch[0])
        return np.asarray(probabilities)[: len(inputs[0])]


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
    return LiteRuntime(folder / LITE_NETWORK, len(description.classes))


def _padded(images: np.ndarray, multiple: int) -> np.ndarray:
    missing = -len(images) % multiple
    return np.concatenate([images, np.zeros((missing, *images.shape[1:]), images.dtype)]) if missing else images
