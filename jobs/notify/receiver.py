"""One of the user's URLs, and the alerts that wait for it."""

import hashlib
import time
from collections import Counter, deque
from collections.abc import Callable

import numpy as np

from jobs.notify import wording
from jobs.notify.sent import Sent
from jobs.notify.service import Delivery, is_mail, service_at
from jobs.notify.wording import Alert
from pipeline.output.folder import Folder

_NOTIFIED = "_notified"
_FLOOD_S, _BETWEEN_DIGESTS_S = 600, 60
_FIRST_RETRY_S, _LONGEST_RETRY_S = 1.0, 60.0
TRIES = 4
"""A digest goes without its list on the last of so many tries, in case its length is why it is refused."""


class Receiver:
    """More than `most` alerts in ten minutes are a flood, which goes as one digest, and then one a minute at most."""

    def __init__(self, url: str, number: int, results: Folder, console: str, most: int, say: Callable[[str], None]):
        self._service = service_at(url, number)
        self.name = f"receiver {number} ({self._service.service_name})"
        # A slow hash, because whoever reads the results could otherwise try passwords against the folder's name.
        self.folder = results / _NOTIFIED / hashlib.scrypt(url.encode(), salt=b"wakeline", n=2**14, r=8, p=1).hex()[:20]
        self.waiting: dict[str, Alert] = {}
        self.failures = self.count = 0
        self._sent, self._console, self._most, self._say = Sent(self.folder / "sent", say), console, most, say
        self._recent_s: deque[float] = deque()
        self._next_try_s, self._refusals = 0.0, Counter[str]()
        self._in_flight: tuple[Delivery, list[Alert]] | None = None

    @property
    def is_sending(self) -> bool:
        return self._in_flight is not None

    def offer(self, alerts: list[Alert], wanted: np.ndarray) -> None:
        """In the order of their versions: the close of an alert that still waits can show it to be innocent."""
        for alert, is_wanted in zip(alerts, wanted, strict=True):
            if is_wanted:
                self.waiting[alert["event_id"]] = alert
            else:
                self.waiting.pop(alert["event_id"], None)

    def send(self) -> None:
        """Starts the next message, if one is due. It never waits for the service."""
        if self.is_sending or not self.waiting or (now_s := time.monotonic()) < self._next_try_s:
            return
        self._sent.refresh()
        self.waiting = {event: alert for event, alert in self.waiting.items() if not self._sent.covers(alert)}
        while self._recent_s and self._recent_s[0] < now_s - _FLOOD_S:
            self._recent_s.popleft()
        alerts = sorted(self.waiting.values(), key=self._turn)
        if len(alerts) + len(self._recent_s) <= self._most:
            alerts = alerts[:1]
        if alerts:
            self._in_flight = Delivery(self._service, self._message(alerts)), alerts

    def collect(self) -> None:
        """Records what became of the message in flight, once that is known."""
        if self._in_flight is None or not self._in_flight[0].is_over:
            return
        (delivery, alerts), now_s = self._in_flight, time.monotonic()
        if delivery.has_arrived:
            self._sent.add(alerts)  # if this fails it is tried again, and the message is not
            self.waiting = {event: alert for event, alert in self.waiting.items() if not self._sent.covers(alert)}
            self._refusals = Counter({event: self._refusals[event] for event in self.waiting})
            self._recent_s.append(now_s)
            self.failures, self.count = 0, self.count + len(alerts)
            self._next_try_s = now_s + _BETWEEN_DIGESTS_S * (len(self._recent_s) - 1 + len(alerts) > self._most)
            self._say(f"Sent to {self.name}: {delivery.message.title}")
        else:
            wait_s = min(_FIRST_RETRY_S * 2 ** min(self.failures, 10), _LONGEST_RETRY_S)
            self._refusals.update(alert["event_id"] for alert in alerts)
            self.failures, self._next_try_s = self.failures + 1, now_s + wait_s
            self._say(f"{self.name} could not be reached, or refused the message. Next try in {wait_s:.0f} s.")
        self._in_flight = None

    def _turn(self, alert: Alert) -> tuple[int, bool, object]:
        """One that the service always refuses must not hold up the others."""
        return self._refusals[alert["event_id"]], alert["severity"] != "high", alert["start"]

    def _message(self, alerts: list[Alert]) -> wording.Message:
        for_mail = is_mail(self._service)
        if len(alerts) == 1:
            return wording.single(alerts[0], self._console, for_mail)
        return wording.digest(alerts, self._console, for_mail, with_list=self.failures % TRIES != TRIES - 1)
