"""An alert, or many, as a title and a few lines of plain text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from jobs.notify.plain_text import as_plain_text
from pipeline.alerts.catalogue import ALERTS

Alert = dict[str, Any]
_LISTED = 10
_FROM_THE_DATA = ("name", "other_name", "flag", "zone", "place", "reason")
# In an inbox, a bare "Gap" would say too little.
_WHAT = {alert.name: alert.title for alert in ALERTS} | {"gap": "AIS gap"}


class Message(NamedTuple):
    title: str
    body: str
    is_urgent: bool


def single(alert: Alert, console: str, for_mail: bool) -> Message:
    alert = _plain(alert, for_mail)
    other = f" and {_vessel(alert['other_name'], alert['other_mmsi'])}" if alert["other_mmsi"] is not None else ""
    zone = f", in {alert['zone']}" if alert["zone"] else ""
    repeat = f", after {alert['repeats']:,} earlier in this case" if alert["repeats"] else ""
    position = f"{alert['lat']:.4f}, {alert['lon']:.4f}"
    lines = {
        "Who": _vessel(alert["name"], alert["mmsi"], alert["flag"]) + other,
        "What": f"{_what(alert['type'])}, severity {alert['severity']}{repeat}",
        "Where": (f"{alert['place']} ({position})" if alert["place"] else position) + zone,
        "When": _when(alert),
        "Why": alert["reason"] or "It met the rule for this alert.",
        "Open": f"{console}#event={quote(alert['event_id'], safe='')}",
    }
    body = "\n".join(f"{name}: {text}" for name, text in lines.items())
    return Message(_headline(alert), body, alert["severity"] == "high")


def digest(alerts: Sequence[Alert], console: str, for_mail: bool, with_list: bool) -> Message:
    counts, high = Counter(_what(alert["type"]) for alert in alerts), sum(each["severity"] == "high" for each in alerts)
    ranked = sorted(alerts, key=lambda alert: (alert["severity"] == "high", alert["start"]), reverse=True)
    listed = [_plain(alert, for_mail) for alert in ranked[: _LISTED * with_list]]
    lines = [
        ", ".join(f"{what}: {count:,}" for what, count in counts.most_common()),
        *(f"{_headline(each)}, {each['place'] or 'at sea'}, {each['start']:%Y-%m-%d %H:%M} UTC" for each in listed),
        *([f"And {len(alerts) - len(listed):,} more."] if 0 < len(listed) < len(alerts) else []),
        f"Open: {console}",
    ]
    return Message(f"{len(alerts):,} alerts, {high:,} of them high", "\n".join(lines), high > 0)


def _headline(alert: Alert) -> str:
    return f"{alert['severity'].capitalize()}: {_what(alert['type'])}, {_vessel(alert['name'], alert['mmsi'])}"


def _what(kind: str) -> str:
    """A user's rule has only its name."""
    return _WHAT.get(kind, kind.replace("_", " ").capitalize())


def _vessel(name: str | None, mmsi: int, flag: str | None = None) -> str:
    number = f"MMSI {mmsi}" + (f", {flag}" if flag else "")
    return f"{name} ({number})" if name else number


def _when(alert: Alert) -> str:
    if alert["end"] is None:
        return f"since {alert['start']:%Y-%m-%d %H:%M} UTC, and going on"
    return f"{alert['start']:%Y-%m-%d %H:%M} to {alert['end']:%Y-%m-%d %H:%M} UTC ({alert['duration_h']:.1f} h)"


def _plain(alert: Alert, for_mail: bool) -> Alert:
    return alert | {name: as_plain_text(alert[name], for_mail=for_mail) for name in _FROM_THE_DATA if alert[name]}
