"""Puts the page together: markup, styles and scripts in one file, with a report's data or without."""

import base64
import gzip
import hashlib
import re
from graphlib import TopologicalSorter
from pathlib import Path
from string import Template
from typing import Any

from jobs.console.columns import as_json
from pipeline.errors import UserError

_STATIC, _VENDOR = Path(__file__).parent / "static", Path(__file__).parent / "vendor"
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|const|class) (\w+))", re.MULTILINE)
_ONLINE_MAP = "https://tiles.openfreemap.org/"


def page(data: dict[str, Any] | None, tiles: str | None) -> str:
    """Without data it asks its server. Its policy lets it reach nothing else but the online map."""
    if not (tile_server := re.match(r"https?://[\w.:\-]+(?=/)", tiles or _ONLINE_MAP)):
        raise UserError(
            f"--tiles must be an address like https://tiles.example.org/{{z}}/{{x}}/{{y}}.png, not {tiles}."
        )
    script = f"/* {_text(_VENDOR / 'maplibre-licence.txt')} */\n{_text(_VENDOR / 'maplibre-gl.js')}\n{_modules()}"
    return Template(_text(_STATIC / "page.html")).substitute(
        style=_text(_VENDOR / "maplibre-gl.css") + _text(_STATIC / "page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        reachable=("" if data else "'self' ") + tile_server[0],
        # As base64, no name in the data can be taken for markup.
        data=base64.b64encode(gzip.compress(as_json(data), 3, mtime=0)).decode() if data else "",
    )


def _modules() -> str:
    """A file cannot import modules, so each becomes a function that is run after those that it imports."""
    sources = {path.stem: _text(path) for path in sorted(_STATIC.glob("*.js"))}
    needs = {name: [other for _, other in _IMPORT.findall(source)] for name, source in sources.items()}
    parts = []
    for name in TopologicalSorter(needs).static_order():
        body = _EXPORT.sub(r"\1", _IMPORT.sub(r"const \1 = modules.\2;", sources[name]))
        exported = ", ".join(each for _, each in _EXPORT.findall(sources[name]))
        parts.append(f"modules.{name} = (() => {{\n{body}\nreturn {{ {exported} }};\n}})();")
    return '(() => {\n"use strict";\nconst modules = {};\n' + "\n".join(parts) + "\n})();"


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")
