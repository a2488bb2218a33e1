"""One of the user's URLs, and the alerts that wait for it."""

import hashlib
import logging
import time
from collections import deque
from collections.abc import Callable

import apprise
import numpy as np

from jobs.notify import wording
from jobs.notify.sent import Sent
from jobs.notify.wording import Alert
from pipeline.errors import UserError
from pipeline.output.folder import Folder

_NOTIFIED = "_notified"
_FLOOD_S, _BETWEEN_DIGESTS_S = 600, 60
_FIRST_RETRY_S, _LONGEST_RETRY_S = 1.0, 60.0
# Apprise and its HTTP library name URLs in their logs, and a URL holds a password or token.
for _library in ("apprise", "urllib3"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
    logging.getLogger(_library).propagate = False


class Receiver:
    """More than `most` alerts in ten minutes are a flood, which goes as one digest, and then one a minute at most."""

    def __init__(self, url: str, number: int, results: Folder, console: str, most: int, say: Callable[[str], None]):
        self._service = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Wakeline", app_desc="Wakeline"))
        plugin = apprise.Apprise.instantiate(url, asset=self._service.asset)
        if plugin is None or not self._service.add(plugin):
            raise UserError(
                f"--to number {number} is not a URL that Apprise knows, such as mailto://user:password@example.org or "
                "jsons://example.org/hook. It is not shown, since it may hold a secret."
            )
        self.name = f"receiver {number} ({plugin.service_name})"
        # A slow hash, because whoever reads the results could otherwise try passwords against the folder's name.
        self.folder = results / _NOTIFIED / hashlib.scrypt(url.encode(), salt=b"wakeline", n=2**14, r=8, p=1).hex()[:20]
        self.waiting: dict[str, Alert] = {}
        self.failures = self.count = 0
        self._sent, self._console, self._most, self._say = Sent(self.folder / "sent"), console, most, say
        self._recent_s: deque[float] = deque()
        self._next_try_s = 0.0

    def offer(self, alerts: list[Alert], wanted: np.ndarray) -> None:
        """In the order of their versions: the close of an alert that still waits can show it to be innocent."""
        for alert, is_wanted in zip(alerts, wanted, strict=True):
            if is_wanted:
                self.waiting[alert["event_id"]] = alert
            else:
                self.waiting.pop(alert["event_id"], None)

    def send(self) -> None:
        if not self.waiting or (now_s := time.monotonic()) < self._next_try_s:
            return
        self._sent.refresh()
        self.waiting = {event: alert for event, alert in self.waiting.items() if not self._sent.covers(alert)}
        while self._recent_s and self._recent_s[0] < now_s - _FLOOD_S:
            self._recent_s.popleft()
        alerts = sorted(self.waiting.values(), key=lambda alert: (alert["severity"] != "high", alert["start"]))
        if len(alerts) + len(self._recent_s) <= self._most:
            all(self._deliver([alert]) for alert in alerts)
        elif alerts and self._deliver(alerts):
            self._next_try_s = now_s + _BETWEEN_DIGESTS_S

    def _deliver(self, alerts: list[Alert]) -> bool:
        message = wording.digest(alerts, self._console) if alerts[1:] else wording.single(alerts[0], self._console)
        kind = apprise.NotifyType.WARNING if message.is_urgent else apprise.NotifyType.INFO
        if not self._service.notify(message.body, message.title, kind, apprise.NotifyFormat.TEXT):
            wait_s = min(_FIRST_RETRY_S * 2 ** min(self.failures, 10), _LONGEST_RETRY_S)
            self.failures, self._next_try_s = self.failures + 1, time.monotonic() + wait_s
            self._say(f"{self.name} could not be reached, or refused the message. Next try in {wait_s:.0f} s.")
            return False
        for alert in alerts:
            del self.waiting[alert["event_id"]]
        self._sent.add(alerts)
        self.failures, self.count = 0, self.count + len(alerts)
        self._recent_s.append(time.monotonic())
        self._say(f"Sent to {self.name}: {message.title}")
        return True
