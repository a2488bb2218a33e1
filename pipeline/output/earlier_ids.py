"""When days are redone with more input, an alert can begin at another time and so get another id.

This record ties it to the ids that it had before, so that nobody is told of it twice.
"""

import json
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

from pipeline.output.folder import STATE, Folder

_FILE = f"{STATE}/archive/earlier_ids.json"
_SAME = ["type", "mmsi", "other_mmsi", "zone"]


def earlier_ids(folder: Folder) -> dict[str, list[str]]:
    return json.loads(folder.published(_FILE) or b"{}")


def note_earlier_ids(out: Folder, replaced: Iterable[str], staging: Folder) -> None:
    """A new alert is an old one if it is of the same kind, about the same vessels, and their times overlap."""
    known = earlier_ids(out)
    old = _alerts(out, [name for name in replaced if name.startswith("events/")])
    new = _alerts(staging, staging.files("events"))
    if old is None or new is None:
        return
    pairs = new[~new["event_id"].isin(old["event_id"])].merge(old, on=_SAME, suffixes=("", "_was"))
    pairs = pairs[~(pairs["start"] > pairs["end_was"]) & ~(pairs["start_was"] > pairs["end"])]
    for now, was in zip(pairs["event_id"], pairs["event_id_was"], strict=True):
        known[now] = sorted({*known.get(now, ()), was, *known.get(was, ())})
    staging.put(_FILE, json.dumps(known).encode())


def _alerts(folder: Folder, names: Iterable[str]) -> pd.DataFrame | None:
    parts = (folder.read_file(name, ["event_id", "start", "end", "severity", *_SAME]) for name in names)
    alerts = [rows.filter(rows["severity"].is_valid()) for rows in parts]
    return pa.concat_tables(alerts).to_pandas() if alerts else None
