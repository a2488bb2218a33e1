"""The Compose files, by reading."""

from pathlib import Path

import yaml

DOCKER = Path(__file__).parents[2] / "docker"
PLAIN, GPU = (yaml.safe_load((DOCKER / name).read_text())["services"] for name in ("compose.yaml", "compose.gpu.yaml"))


def test_each_image_is_built_by_one_service_and_never_pulled():
    with_gpu = {name: service | GPU.get(name, {}) for name, service in PLAIN.items()}
    for services in (PLAIN, with_gpu):
        own = [service for service in services.values() if service["image"].startswith("wakeline")]
        assert sorted(each["image"] for each in own if "build" in each) == sorted({each["image"] for each in own})
        assert {each["pull_policy"] for each in own} == {"never"}


def test_the_reserved_gpu_is_given_to_flink_and_asked_for_by_the_job():
    assert GPU["taskmanager"]["command"] == [*PLAIN["taskmanager"]["command"], "-Dexternal-resources=gpu"]
    assert GPU["job"]["command"] == [*PLAIN["job"]["command"], "--device", "gpu"]
