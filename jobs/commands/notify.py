"""`wakeline notify`: a result folder's alerts to mail, chat or a webhook."""

import hashlib
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import pyarrow.compute as pc
import typer

from jobs.live.saying import say_timed
from jobs.notify.choosing import Choice, types_named
from jobs.notify.edits import EditedChoice
from jobs.notify.new_alerts import NewAlerts
from jobs.notify.receiver import TRIES, Receiver
from jobs.processes import interrupt_on_termination
from pipeline.errors import UserError
from pipeline.output.folder import STATE, SUMMARY, Folder
from pipeline.output.lease import lease

_LOOK_EVERY_S, _TICK_S = 1.0, 0.02
_LAST_ANSWERS_S = 2.0


def command(
    results: Annotated[str, typer.Argument(metavar="DIR", help="A result folder, local or s3://.")],
    to: Annotated[
        list[str],
        typer.Option(metavar="URL", envvar="WAKELINE_NOTIFY_TO", help="An Apprise URL. Repeat it for more receivers."),
    ],
    once: Annotated[bool, typer.Option("--once", help="Send what is new and end, instead of following.")] = False,
    severity: Annotated[str, typer.Option(metavar="low|high", help="The least severity to send.")] = "low",
    types: Annotated[
        list[str] | None, typer.Option("--type", metavar="TYPE", help="Only these alerts or rules.")
    ] = None,
    zone: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only in these of the job's zones.")] = None,
    vessel: Annotated[list[int] | None, typer.Option(metavar="MMSI", help="Only these vessels.")] = None,
    watch: Annotated[Path | None, typer.Option(metavar="FILE", help="Only the vessels in this list of MMSIs.")] = None,
    console: Annotated[str, typer.Option(metavar="URL", help="Where links lead.")] = "http://127.0.0.1:8642/",
    most: Annotated[int, typer.Option(min=1, help="More alerts than this in ten minutes go as a digest.")] = 10,
) -> None:
    """Send alerts by mail, chat or webhook, each once. What was sent is kept in DIR, so a restart loses none."""
    (folder := Folder(results)).refuse_if_file()
    if not {SUMMARY, STATE} & set(folder.names()):
        raise UserError(f"{folder.location} is not a result folder: it has no {SUMMARY}.")
    given = Choice(severity.lower(), types_named(types or [], folder), vessels=tuple(vessel or ()))
    chosen = EditedChoice(given, folder, zone or [], watch)
    receivers = [
        Receiver(url, number, folder, console, most, say_timed) for number, url in enumerate(dict.fromkeys(to), 1)
    ]
    interrupt_on_termination()
    alerts = NewAlerts(folder, say_timed)
    with ExitStack() as leases, suppress(KeyboardInterrupt):
        for receiver in receivers:
            own = receiver.folder / hashlib.sha256(str(chosen.choice).encode()).hexdigest()[:12]
            leases.enter_context(lease(own, "wakeline notify"))
        leases.callback(_await_answers, receivers)
        if once:
            _send_once(alerts, chosen.choice, receivers)
        else:
            _follow(alerts, chosen, receivers)
    for receiver in receivers:
        print(f"{receiver.count:,} new alert{'s' * (receiver.count != 1)} sent to {receiver.name}.")
    if once and (failed := [receiver for receiver in receivers if receiver.waiting]):
        raise UserError(f"{len(failed[0].waiting):,} did not reach {failed[0].name}. The same command sends them.")
    if once and alerts.unreadable:
        raise UserError(f"{folder.location}/{min(alerts.unreadable)} cannot be read. All other alerts were sent.")


def _offer(alerts: NewAlerts, choice: Choice, receivers: list[Receiver]) -> None:
    """Only rows that are wanted, or that close one that was, are made Python objects: most alerts are neither."""
    rows = alerts.read()
    wanted = choice.wants(rows)
    events = {*rows["event_id"].filter(wanted).to_pylist(), *(event for each in receivers for event in each.waiting)}
    if events:
        rows = rows.filter(pc.field("event_id").isin(list(events)))
        offered = [row | {"earlier_ids": alerts.earlier_ids.get(row["event_id"], [])} for row in rows.to_pylist()]
        for receiver in receivers:
            receiver.offer(offered, choice.wants(rows))


def _send_once(alerts: NewAlerts, choice: Choice, receivers: list[Receiver]) -> None:
    for attempt in range(TRIES):
        try:
            _offer(alerts, choice, receivers)
            break
        except FileNotFoundError:  # a merge or an append has replaced it
            if attempt == TRIES - 1:
                raise
    while busy := [receiver for receiver in receivers if receiver.waiting and receiver.failures < TRIES]:
        _send(busy)


def _follow(alerts: NewAlerts, chosen: EditedChoice, receivers: list[Receiver]) -> None:
    say_timed("Following the folder. Ctrl-C stops it.")
    while True:
        try:
            if chosen.refresh(say_timed):
                alerts.start_over()  # as a restart would, so that none from around the edit is missed
            with suppress(FileNotFoundError):  # a merge or an append has replaced it
                _offer(alerts, chosen.choice, receivers)
            next_look_s = time.monotonic() + _LOOK_EVERY_S
            while time.monotonic() < next_look_s:
                _send(receivers)
        except OSError as error:
            say_timed(f"Cannot use the folder just now: {error}")
            time.sleep(10)


def _send(receivers: list[Receiver]) -> None:
    for receiver in receivers:
        receiver.send()
    _collect(receivers)


def _collect(receivers: list[Receiver]) -> None:
    time.sleep(_TICK_S)
    for receiver in receivers:
        receiver.collect()


def _await_answers(receivers: list[Receiver]) -> None:
    """A message that has arrived but is not recorded would be sent again by the next run."""
    give_up_s = time.monotonic() + _LAST_ANSWERS_S
    while any(receiver.is_sending for receiver in receivers) and time.monotonic() < give_up_s:
        _collect(receivers)
