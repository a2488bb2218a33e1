"""The choice of device. No test needs a GPU; `benchmarks/networks.py` compares one with the CPU."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pyflink
import pytest

from jobs.analysis import Analysis, JobSettings
from jobs.device import device_for
from models import devices
from models.activity import runtime
from models.activity.classifier import ActivityModel, describe
from pipeline.engine.config import PipelineConfig
from pipeline.errors import UserError


def test_a_job_says_where_it_runs():
    about = Analysis(JobSettings(), PipelineConfig(), say=(said := []).append).about
    assert (about["device"], about["runtime"]) == ("cpu", "LiteRT") and "LiteRT on the CPU" in said[0]


def test_the_default_network_does_not_even_look_for_a_gpu(monkeypatch):
    monkeypatch.setattr(runtime, "claim_gpu", pytest.fail)
    assert ActivityModel().runtime.name == "LiteRT on the CPU"


def test_without_a_gpu_only_asking_for_one_fails(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert device_for(replace(describe(), network="vgg16"), "auto", None) == "cpu"
    for start in (lambda: Analysis(JobSettings(device="gpu"), PipelineConfig()), lambda: ActivityModel(device="gpu")):
        with pytest.raises(UserError, match="--device gpu: there is no GPU"):
            start()


def test_a_worker_finds_the_gpu_that_flinks_own_script_gave_to_its_taskmanager(tmp_path):
    """This process stands for the TaskManager. Another that is alive already has the first GPU."""
    plugin, record = Path(pyflink.__file__).parent / "plugins" / "external-resource-gpu", tmp_path / "record"
    record.write_text(f"0 {(other := subprocess.Popen(['cat'], stdin=subprocess.PIPE)).pid}\n")
    script = f'source {plugin}/gpu-discovery-common.sh; gpu_discovery "0 1 2" 1 coordination {record}'
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout == "1\n"
    other.communicate()
    worker = f"import pathlib, {devices.__name__} as d; print(d.assigned_gpus(pathlib.Path({os.fspath(record)!r})))"
    assert subprocess.run([sys.executable, "-c", worker], capture_output=True, text=True).stdout == "['1']\n"
