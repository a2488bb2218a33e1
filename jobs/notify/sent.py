"""What a receiver has been sent, kept in the result folder. Each message adds a small file, and those are merged."""

import json
import uuid
from collections.abc import Callable

from jobs.notify.wording import Alert
from pipeline.alerts.alert import SEVERITIES
from pipeline.output.folder import Folder

_MOST_FILES = 100


class Sent:
    def __init__(self, folder: Folder, say: Callable[[str], None]) -> None:
        self._folder, self._say, self._files = folder, say, set[str]()
        self._ranks: dict[str, int] = {}

    def refresh(self) -> None:
        """Another `notify`, with other filters, may send to the same receiver."""
        for name in set(self._folder.names()) - self._files:
            try:
                self._merge(json.loads(self._folder.get(name) or b"{}"))
            except (ValueError, AttributeError, TypeError):
                self._say(f"{self._folder.location}/{name} is damaged, so the alerts that it lists may be sent again.")
            self._files.add(name)

    def covers(self, alert: Alert) -> bool:
        """An alert is sent again only if its severity has risen."""
        rank = max(self._ranks.get(event, -1) for event in (alert["event_id"], *alert["earlier_ids"]))
        return rank >= SEVERITIES.index(alert["severity"])

    def add(self, alerts: list[Alert]) -> None:
        self._merge(new := {alert["event_id"]: SEVERITIES.index(alert["severity"]) for alert in alerts})
        merged = self._files if len(self._files) >= _MOST_FILES else set()
        self._folder.put(name := f"{uuid.uuid4().hex}.json", json.dumps(self._ranks if merged else new).encode())
        for old in merged:
            self._folder.delete(old)
        self._files = self._files - merged | {name}

    def _merge(self, ranks: dict[str, int]) -> None:
        self._ranks |= {event: max(rank, self._ranks.get(event, rank)) for event, rank in ranks.items()}
