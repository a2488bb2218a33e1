"""The paper's networks (section 3.3): a frozen ImageNet body and a new head, on its 224 px image."""

import re
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
from keras import applications, layers
from safetensors import SafetensorError
from safetensors.numpy import load_file

from pipeline.activity.images.paper import PAPER_SIZE_PX
from pipeline.errors import UserError

IMAGE_SHAPE = (PAPER_SIZE_PX, PAPER_SIZE_PX, 3)
HEAD_UNITS = 128
"""The paper does not give its head's width."""

_IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_CENTRED = ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))
# Name -> Keras's body, the mean and deviation of its inputs, and its weights on Hugging Face.
_BODIES = {
    "vgg16": (applications.VGG16, _IMAGENET, "timm/vgg16.tv_in1k"),
    "inception_v3": (applications.InceptionV3, _CENTRED, "timm/inception_v3.tv_in1k"),
    "densenet201": (applications.DenseNet201, _IMAGENET, "timm/densenet201.tv_in1k"),
    "nasnet_large": (applications.NASNetLarge, _CENTRED, None),
}
IMAGENET, RANDOM = "imagenet", "random"
Tensors = dict[str, np.ndarray]


def paper_network(name: str = "vgg16", classes: int = 4, weights: str = RANDOM) -> keras.Model:
    """From `paper_images` to probabilities. Random weights cost as much to run as trained ones."""
    body = frozen_body(name, weights)
    return joined(body, new_head(body.output_shape[-1], classes))


def joined(body: keras.Model, head: keras.Model) -> keras.Model:
    images = keras.Input(IMAGE_SHAPE, dtype="uint8")
    return keras.Model(images, head(body(keras.ops.cast(images, "float32"))))


def new_head(features: int, classes: int) -> keras.Model:
    pooled = keras.Input((features,))
    hidden = layers.Dropout(0.5)(layers.Dense(HEAD_UNITS, activation="relu")(pooled))
    return keras.Model(pooled, layers.Softmax()(layers.Dense(classes, name="logits")(hidden)))


def frozen_body(name: str, weights: str) -> keras.Model:
    """From RGB values of 0 to 255 to average-pooled features. `weights` is imagenet, random or a file's path."""
    build, (mean, deviation), repository = _BODIES[name]
    by_keras = None if repository or weights == RANDOM else weights
    try:
        body = build(include_top=False, weights=by_keras, input_shape=IMAGE_SHAPE, pooling="avg")
    except Exception as error:  # Keras reports a failed download as a plain Exception.
        raise UserError(f"Could not load {name}'s weights ({weights}): {error}") from error
    if repository and weights != RANDOM:
        _load_timm(name, body, _download(repository) if weights == IMAGENET else Path(weights))
    body.trainable = False
    images = keras.Input(IMAGE_SHAPE)
    scale = layers.Rescaling([1 / 255 / d for d in deviation], [-m / d for m, d in zip(mean, deviation, strict=True)])
    return keras.Model(images, body(scale(images)))


def augmentation(seed: int) -> Callable[[np.ndarray], np.ndarray]:
    """The paper's list: rotation up to 30 degrees, flips, shear, zoom, crop and noise. The other amounts are ours."""
    white = {"fill_mode": "constant", "fill_value": 255.0}
    steps = [
        layers.RandomRotation(30 / 360, **white, seed=seed),
        layers.RandomFlip("horizontal", seed=seed + 1),
        layers.RandomShear(0.1, 0.1, **white, seed=seed + 2),
        layers.RandomZoom(0.15, **white, seed=seed + 3),
        layers.RandomCrop(PAPER_SIZE_PX - 16, PAPER_SIZE_PX - 16, seed=seed + 4),
        layers.Resizing(PAPER_SIZE_PX, PAPER_SIZE_PX),
        layers.GaussianNoise(0.01, seed=seed + 5),
    ]

    def augmented(images: np.ndarray) -> np.ndarray:
        changed = keras.ops.cast(images, "float32")
        for step in steps[:-1]:
            changed = step(changed, training=True)
        return keras.ops.clip(255 * steps[-1](changed / 255, training=True), 0, 255)

    return augmented


def _download(repository: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # The client raises its HTTP library's errors as well as its own.
        raise UserError(
            f"Could not fetch {repository} from Hugging Face: {error} "
            "Get its model.safetensors another way, and give the path as --body-weights."
        ) from error


def _load_timm(name: str, body: keras.Model, path: Path) -> None:
    try:
        tensors = {key: value.astype(np.float32) for key, value in load_file(path).items()}
        {"vgg16": _load_vgg, "inception_v3": _load_inception, "densenet201": _load_densenet}[name](body, tensors)
    except (KeyError, ValueError, OSError, SafetensorError) as error:
        raise UserError(f"{path} does not hold timm's weights for {name}: {str(error)[:200]}") from error


def _kernel(torch_weight: np.ndarray) -> np.ndarray:
    return torch_weight.transpose(2, 3, 1, 0)


def _as_created(body: keras.Model, kind: type) -> list[keras.Layer]:
    """Keras numbers unnamed layers as they are made, while `layers` is in order of depth."""
    found = [layer for layer in body.layers if isinstance(layer, kind)]
    return sorted(found, key=lambda layer: int(n) if (n := layer.name.rpartition("_")[2]).isdigit() else 0)


def _load_vgg(body: keras.Model, tensors: Tensors) -> None:
    numbers = sorted({int(key.split(".")[1]) for key in tensors if key.startswith("features.")})
    for layer, number in zip([layer for layer in body.layers if layer.weights], numbers, strict=True):
        layer.set_weights([_kernel(tensors[f"features.{number}.weight"]), tensors[f"features.{number}.bias"]])


def _load_inception(body: keras.Model, tensors: Tensors) -> None:
    """Keras's normalisation has no scale here, so the scale goes into the kernel and the mean."""
    units = [key.removesuffix(".conv.weight") for key in tensors if re.match(r"(Conv2d|Mixed).*\.conv\.weight", key)]
    units.sort(key=lambda unit: unit.replace("5x5", "2x2"))  # Keras makes a block's 5x5 branch before its 3x3.
    pairs = _as_created(body, layers.Conv2D), _as_created(body, layers.BatchNormalization)
    for unit, convolution, normalisation in zip(units, *pairs, strict=True):
        scale, shift, mean, variance = _normalisation(tensors, f"{unit}.bn")
        convolution.set_weights([_kernel(tensors[f"{unit}.conv.weight"]) * scale])
        normalisation.set_weights([shift, mean * scale, variance])


def _load_densenet(body: keras.Model, tensors: Tensors) -> None:
    for layer in body.layers:
        if not layer.weights:
            continue
        part = "conv" if isinstance(layer, layers.Conv2D) else "norm"
        if dense := re.match(r"conv(\d)_block(\d+)_(\d)", layer.name):
            unit = f"denseblock{int(dense[1]) - 1}.denselayer{dense[2]}.{part}{int(dense[3]) + (part == 'norm')}"
        elif transition := re.match(r"pool(\d)", layer.name):
            unit = f"transition{int(transition[1]) - 1}.{part}"
        else:
            unit = f"{part}0" if layer.name.startswith("conv1") else "norm5"
        if part == "conv":
            layer.set_weights([_kernel(tensors[f"features.{unit}.weight"])])
        else:
            layer.set_weights(_normalisation(tensors, f"features.{unit}"))


def _normalisation(tensors: Tensors, unit: str) -> list[np.ndarray]:
    return [tensors[f"{unit}.{name}"] for name in ("weight", "bias", "running_mean", "running_var")]
