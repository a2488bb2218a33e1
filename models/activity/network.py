"""The default Keras network, and how any network is stored. A folder names its network; it never describes one."""

import contextlib
import io
import tempfile
import warnings
from pathlib import Path

import keras
import numpy as np
from keras import layers
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from models.activity.backbones import paper_network
from models.activity.description import DEFAULT, LITE_BATCH, LITE_NETWORK, WEIGHTS, Description
from models.native_log import native_log_hidden
from pipeline.activity.images.track import MAP_SHAPE, STRIP_SHAPE
from pipeline.errors import UserError


def default_network(classes: int) -> keras.Model:
    """Strided convolutions over the map and along the strip. Its size is set by the speed that a CPU must reach."""
    maps, strips = keras.Input(MAP_SHAPE, name="map"), keras.Input(STRIP_SHAPE, name="strip")
    shape = maps
    for filters, kernel, stride in ((16, 4, 4), (32, 3, 2), (32, 3, 2)):
        shape = _activated(layers.Conv2D(filters, kernel, stride, "same", use_bias=False)(shape))
    course = layers.Reshape((1, *STRIP_SHAPE))(strips)
    for filters, kernel, stride in ((32, 3, 1), (48, 4, 2), (48, 4, 2), (64, 4, 2)):
        course = _activated(layers.Conv2D(filters, (1, kernel), (1, stride), "same", use_bias=False)(course))
    both = layers.Dropout(0.1)(layers.Concatenate()([layers.Flatten()(shape), layers.Flatten()(course)]))
    for units in (96, 64):
        both = _activated(layers.Dense(units, use_bias=False)(both))
    return keras.Model([maps, strips], layers.Softmax()(layers.Dense(classes, name="logits")(both)))


def _activated(features: keras.KerasTensor) -> keras.KerasTensor:
    return layers.ReLU()(layers.BatchNormalization(momentum=0.95)(features))


def load_network(folder: Path, description: Description) -> keras.Model:
    count = len(description.classes)
    network = default_network(count) if description.network == DEFAULT else paper_network(description.network, count)
    try:
        network.set_weights([weights for _, weights in sorted(load_file(folder / WEIGHTS).items())])
    except (ValueError, SafetensorError) as error:
        raise UserError(f"{folder / WEIGHTS} does not fit its network and classes: {str(error)[:200]}") from error
    return network


def save_network(network: keras.Model, description: Description, folder: Path) -> None:
    weights = {f"{index:04}": np.ascontiguousarray(array) for index, array in enumerate(network.get_weights())}
    (folder / WEIGHTS).write_bytes(save(weights))
    if description.network == DEFAULT and keras.backend.backend() == "tensorflow":
        with native_log_hidden():
            (folder / LITE_NETWORK).write_bytes(_as_lite(network))
    description.write(folder)


def _as_lite(network: keras.Model) -> bytes:
    import tensorflow as tf

    signature = [[keras.InputSpec("float32", (LITE_BATCH, *shape)) for shape in (MAP_SHAPE, STRIP_SHAPE)]]
    with tempfile.TemporaryDirectory() as saved, contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        network.export(saved, input_signature=signature, verbose=False)
        return bytes(tf.lite.TFLiteConverter.from_saved_model(saved).convert())
