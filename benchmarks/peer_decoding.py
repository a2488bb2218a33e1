"""Reading text on one core, beside the release and aiscat. aiscat is under the GPL, so it is only an optional extra."""

import json
import time
from collections import Counter
from importlib.metadata import version as installed
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchmarks.inputs import Figures, Inputs, text_files
from benchmarks.release import READ_RATE, VERSIONS, python
from benchmarks.watching import SHARED
from pipeline.formats import ReadSettings, plan, read

_STEPS_A_DEGREE, _CHUNK_BYTES = 600_000, 1 << 16


def measure(inputs: Inputs) -> Figures:
    files = text_files(inputs, copies=2 if inputs.is_tiny else 60)
    for version in VERSIONS:
        yield version, dict(zip(files, json.loads(python(version, "-P", READ_RATE, *files.values())[1]), strict=True))
    if find_spec("aiscat"):
        text = files["nmea"].read_bytes()
        rate = text.count(b"\n") / min(_aiscat_s(text) for _ in range(3))
        logs = sorted((SHARED / "formats").glob("*.nmea"))
        yield "aiscat", {"version": installed("aiscat"), "rate": rate, "logs": len(logs)} | _differences(logs)


def _aiscat(text: bytes) -> Any:
    import aiscat

    return aiscat.iter_decode(text[start : start + _CHUNK_BYTES] for start in range(0, len(text), _CHUNK_BYTES))


def _aiscat_s(text: bytes) -> float:
    start_s = time.process_time()
    if not sum(1 for _ in _aiscat(text)):
        raise RuntimeError("aiscat decoded nothing.")
    return time.process_time() - start_s


def _position(row: dict[str, Any]) -> tuple[int, int, int]:
    """In the steps that AIS sends."""
    return row["mmsi"], round(row["lat"] * _STEPS_A_DEGREE), round(row["lon"] * _STEPS_A_DEGREE)


def _differences(logs: list[Path]) -> dict[str, Any]:
    """Each position of aiscat is paired with the nearest of ours for that MMSI, if one is within 0.0001 degrees."""
    same, near, apart_steps, only_ours, only_theirs, rejected = 0, 0, 0, 0, Counter[int](), Counter[str]()
    for log in logs:
        batches = [batch for split in plan([str(log)], ReadSettings()) for batch in read(split)]
        ours = list(map(_position, pa.concat_tables(batch.reports for batch in batches).to_pylist()))
        rejected.update(reason for batch in batches for reason in batch.rejects["reason"].to_pylist())
        for message in _aiscat(log.read_bytes() + b"\n"):
            if message.get("lat") is not None and message.get("lon") is not None:
                mmsi, lat, lon = _position(message)
                own = [(max(abs(each[1] - lat), abs(each[2] - lon)), each) for each in ours if each[0] == mmsi]
                if own and (steps := min(own)[0]) <= _STEPS_A_DEGREE // 10_000:
                    ours.remove(min(own)[1])
                    same, near, apart_steps = same + (steps == 0), near + (steps > 0), max(apart_steps, steps)
                else:
                    only_theirs[message["type"]] += 1
        only_ours += len(ours)
    return {
        "same": same,
        "near": near,
        "apart_m": apart_steps * 111_195 / _STEPS_A_DEGREE,
        "only_ours": only_ours,
        "only_theirs": dict(only_theirs.most_common()),
        "rejected": dict(rejected.most_common()),
    }
