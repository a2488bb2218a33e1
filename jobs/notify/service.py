"""The mail server, chat or webhook behind one of the user's URLs."""

import logging
import threading
import time
from contextlib import suppress

import apprise
from apprise.plugins.email import NotifyEmail

from jobs.notify.wording import Message
from pipeline.errors import UserError

_PATIENCE_S = 60.0
# Apprise and its HTTP library name URLs in their logs, and a URL holds a password or token.
for _library in ("apprise", "urllib3"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
    logging.getLogger(_library).propagate = False


def service_at(url: str, number: int) -> apprise.NotifyBase:
    service = apprise.Apprise.instantiate(url, asset=apprise.AppriseAsset(app_id="Wakeline", app_desc="Wakeline"))
    if service is None:
        raise UserError(
            f"--to number {number} is not a URL that Apprise knows, such as mailto://user:password@example.org or "
            "jsons://example.org/hook. It is not shown, since it may hold a secret."
        )
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # which sends too much, and is refused every time
        service.overflow_mode = apprise.OverflowMode.SPLIT
    return service


def is_mail(service: apprise.NotifyBase) -> bool:
    return isinstance(service, NotifyEmail)


class Delivery:
    """One message on its way. It has a thread of its own, so a slow service holds up no other, and no exit."""

    def __init__(self, service: apprise.NotifyBase, message: Message) -> None:
        self.message, self.has_arrived, self._give_up_s = message, False, time.monotonic() + _PATIENCE_S
        self._thread = threading.Thread(target=self._send, args=[service], daemon=True)
        self._thread.start()

    @property
    def is_over(self) -> bool:
        return not self._thread.is_alive() or time.monotonic() > self._give_up_s

    def _send(self, service: apprise.NotifyBase) -> None:
        kind = apprise.NotifyType.WARNING if self.message.is_urgent else apprise.NotifyType.INFO
        with suppress(Exception):  # a failure like any other, and its text could quote the URL
            self.has_arrived = service.notify(
                self.message.body, self.message.title, kind, body_format=apprise.NotifyFormat.TEXT
            )
