"""Puts the page together: markup, styles, scripts, coastline and data in one file."""

import base64
import gzip
import hashlib
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
import orjson

from jobs.console.content import content
from jobs.console.results import Results, Selection
from jobs.console.totals import totals

_STATIC, _VENDOR = Path(__file__).parent / "static", Path(__file__).parent / "vendor"
_SCRIPTS = ("text", "data", "shapes", "map", "events", "overview", "timeline", "vessel", "main")


def document(
    results: Results, selection: Selection, *, title: str, tiles: str, window_h: float, fishing: tuple[str, ...]
) -> str:
    with np.load(_VENDOR / "natural-earth.npz") as coast:
        data: dict[str, Any] = {
            "title": title,
            "tiles": tiles,
            "windowHours": window_h,
            "summary": {key: results.summary.get(key) for key in ("reports_read", "reports_accepted", "simulated")},
            "model": ", ".join(results.labels["model"].unique()),
            "selection": _described(selection),
            "vesselCount": results.vessel_count,
            "shownCount": results.shown_count,
            "eventCount": len(results.all_events),
            "totals": totals(results, selection, fishing),
            "coast": {name: np.ascontiguousarray(values) for name, values in coast.items()},
            **content(results, window_h),
        }
    # As base64, no name in the data can be taken for markup.
    packed = gzip.compress(orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY), 5, mtime=0)
    licence = f"/* Leaflet\n{_text(_VENDOR / 'leaflet-licence.txt')}*/"
    own = "\n".join(_text(_STATIC / f"{name}.js") for name in _SCRIPTS)
    script = f'{licence}\n{_text(_VENDOR / "leaflet.js")}\n(() => {{\n"use strict";\n{own}\n}})();'
    return Template(_text(_STATIC / "page.html")).substitute(
        style=_text(_VENDOR / "leaflet.css") + _text(_STATIC / "page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=base64.b64encode(packed).decode(),
    )


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _described(selection: Selection) -> str:
    parts = [f"MMSI {', '.join(map(str, selection.mmsis))}"] if selection.mmsis else []
    for word, time in (("from", selection.since), ("until", selection.until)):
        parts += [] if time is None else [f"{word} {time:%Y-%m-%d %H:%M} UTC"]
    return " ".join(parts)
