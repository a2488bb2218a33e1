"""Which GPU a process may use, if any."""

import ctypes
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import psutil

AUTO, CPU, GPU = DEVICES = "auto", "cpu", "gpu"
NO_GPU = (
    "--device gpu: there is no GPU that Keras can use. It needs an NVIDIA driver and `pip install '.[gpu]'`, and "
    "CUDA_VISIBLE_DEVICES must not hide it. Or leave --device out."
)
_FLINKS_RECORD = Path("/var/tmp/flink-gpu-coordination")


def claim_gpu() -> bool:
    """Whether Keras has a GPU. If so it takes memory only as it needs it, because workers share one."""
    if assigned := assigned_gpus():
        os.environ |= {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": ",".join(assigned)}
    if not _driver_sees_gpu():
        return False
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if os.environ.get("KERAS_BACKEND") == "jax" and find_spec("jax"):
        import jax

        return bool(jax.default_backend() == "gpu")
    import tensorflow as tf

    return bool(tf.config.list_physical_devices("GPU"))


def has_gpu() -> bool:
    """`claim_gpu` in a process of its own, so that this one loads neither the driver nor TensorFlow."""
    asking = [sys.executable, "-P", "-c", f"import {__name__} as devices; print(devices.claim_gpu())"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    return subprocess.run(asking, env=env, capture_output=True, check=False).stdout.endswith(b"True\n")


def assigned_gpus(record: Path = _FLINKS_RECORD) -> list[str]:
    """Those that Flink gave to the TaskManager above this process.

    PyFlink does not pass them on. Flink's discovery script records each index with its owner's process id, when it
    coordinates. When it does not, it gives out the first GPU, which is the one that Keras takes anyway.
    """
    owners = {str(process.pid) for process in psutil.Process().parents()}
    lines = record.read_text().splitlines() if record.exists() else []
    return [index for index, _, owner in (line.partition(" ") for line in lines) if owner in owners]


def _driver_sees_gpu() -> bool:
    """TensorFlow takes seconds and much memory to say that it sees none."""
    try:
        driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    except OSError:
        return False
    return not driver.cuInit(0) and not driver.cuDeviceGetCount(ctypes.byref(count)) and count.value > 0
