"""An alert, or many, as a title and a few lines of plain text."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

Alert = dict[str, Any]
_LISTED = 10
_WHAT = {
    "gap": "AIS gap",
    "zone_visit": "Entered a zone",
    "zone_fishing": "Fishing in a closed zone",
    "status_mismatch": "Status contradicts motion",
    "type_mismatch": "Not the declared type",
    "shared_mmsi": "Shared MMSI",
}


class Message(NamedTuple):
    title: str
    body: str
    is_urgent: bool


def single(alert: Alert, console: str) -> Message:
    other = f" and {_vessel(alert['other_name'], alert['other_mmsi'])}" if alert["type"] == "encounter" else ""
    zone = f", in {_plain(alert['zone'])}" if alert["zone"] else ""
    position = f"{alert['lat']:.4f}, {alert['lon']:.4f}"
    lines = {
        "Who": _vessel(alert["name"], alert["mmsi"], alert["flag"]) + other,
        "What": f"{_what(alert['type'])}, severity {alert['severity']}",
        "Where": (f"{_plain(alert['place'])} ({position})" if alert["place"] else position) + zone,
        "When": _when(alert),
        "Why": _plain(alert["reason"] or "It met the rule for this alert."),
        "Open": f"{console}#event={quote(alert['event_id'], safe='')}",
    }
    body = "\n".join(f"{name}: {text}" for name, text in lines.items())
    return Message(_headline(alert), body, alert["severity"] == "high")


def digest(alerts: Sequence[Alert], console: str) -> Message:
    counts, high = Counter(_what(alert["type"]) for alert in alerts), sum(each["severity"] == "high" for each in alerts)
    first = sorted(alerts, key=lambda alert: (alert["severity"] == "high", alert["start"]), reverse=True)[:_LISTED]
    lines = [
        ", ".join(f"{what}: {count:,}" for what, count in counts.most_common()),
        *(
            f"{_headline(each)}, {_plain(each['place'] or 'at sea')}, {each['start']:%Y-%m-%d %H:%M} UTC"
            for each in first
        ),
        *([f"And {len(alerts) - _LISTED:,} more."] if len(alerts) > _LISTED else []),
        f"Open: {console}",
    ]
    return Message(f"{len(alerts):,} alerts, {high:,} of them high", "\n".join(lines), high > 0)


def _headline(alert: Alert) -> str:
    return f"{alert['severity'].capitalize()}: {_what(alert['type'])}, {_vessel(alert['name'], alert['mmsi'])}"


def _what(kind: str) -> str:
    return _WHAT.get(kind, kind.replace("_", " ").capitalize())


def _vessel(name: str | None, mmsi: int, flag: str | None = None) -> str:
    number = f"MMSI {mmsi}" + (f", {flag}" if flag else "")
    return f"{_plain(name)} ({number})" if name else number


def _when(alert: Alert) -> str:
    if alert["end"] is None:
        return f"since {alert['start']:%Y-%m-%d %H:%M} UTC, and going on"
    return f"{alert['start']:%Y-%m-%d %H:%M} to {alert['end']:%Y-%m-%d %H:%M} UTC ({alert['duration_h']:.1f} h)"


def _plain(text: str) -> str:
    """Anyone can broadcast a name. It adds no line or mail header, and calls nobody in a chat."""
    return re.sub(
        r"(?<=@)|(?<=<)(?=[!#])", "\u200b", " ".join("".join(c if c.isprintable() else " " for c in text).split())
    )
