"""The device of a job. It is settled before the job starts, and every worker then uses it or fails."""

from jobs.flink.rest import Rest
from models.activity.description import Description
from models.activity.runtime import gains_from_gpu
from models.devices import AUTO, CPU, GPU, NO_GPU, has_gpu
from pipeline.errors import UserError


def device_for(activity: Description, wanted: str, cluster: str | None) -> str:
    if wanted == CPU or (wanted == AUTO and not gains_from_gpu(activity)):
        return CPU
    if cluster:
        return GPU if wanted == GPU or _assigns_gpus(cluster) else CPU
    if not (found := has_gpu()) and wanted == GPU:
        raise UserError(NO_GPU)
    return GPU if found else CPU


def _assigns_gpus(cluster: str) -> bool:
    (rest := Rest(f"http://{cluster.removeprefix('http://').rstrip('/')}")).check()
    managers = rest.call("/taskmanagers")["taskmanagers"]
    return bool(managers) and all(each["totalResource"]["extendedResources"].get("gpu") for each in managers)
