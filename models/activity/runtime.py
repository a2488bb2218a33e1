"""Runs a trained network: through Keras on a GPU, else through LiteRT, which needs no TensorFlow in the worker.

Both always run batches of one size, padded with blank images, so that a window's result cannot depend on its batch.
"""

import ctypes
import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from models.activity.description import DEFAULT, LITE_BATCH, LITE_NETWORK, Description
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
            from models.activity.network import load_network

        self.name = f"Keras on the {'GPU' if gpu else 'CPU'}"
        self.chunk = (512 if gpu else 64) if description.network == DEFAULT else (16 if gpu else 1)
        self._network = load_network(folder, description)

    def __call__(self, inputs: tuple[np.ndarray, ...]) -> np.ndarray:
        batch = [_padded(images, self.chunk) for images in inputs]
        return np.asarray(self._network.predict_on_batch(batch if len(batch) > 1 else batch[0]))[: len(inputs[0])]


def load_runtime(folder: Path, description: Description) -> LiteRuntime | KerasRuntime:
    gpu = claim_gpu()
    if gpu or LITE_NETWORK not in description.files:
        return KerasRuntime(folder, description, gpu)
    return LiteRuntime(folder / LITE_NETWORK, len(description.classes))


def claim_gpu() -> bool:
    """Whether Keras has a GPU. If so it takes memory only as it needs it, because workers share one."""
    if not _has_cuda_driver() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if os.environ.get("KERAS_BACKEND") == "jax" and find_spec("jax"):
        import jax

        return bool(jax.default_backend() == "gpu")
    import tensorflow as tf

    return bool(tf.config.list_physical_devices("GPU"))


def _has_cuda_driver() -> bool:
    """TensorFlow needs this library to see a GPU, and takes seconds and much memory to say that it sees none."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _padded(images: np.ndarray, multiple: int) -> np.ndarray:
    missing = -len(images) % multiple
    return np.concatenate([images, np.zeros((missing, *images.shape[1:]), images.dtype)]) if missing else images
