"""The console over HTTP: the page, and an answer in JSON for each thing that it asks."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Annotated, Any, TypeVar

import msgspec
from flask import Flask, Response, abort, request
from waitress import create_server, wasyncore
from werkzeug.exceptions import HTTPException

from jobs.console import details
from jobs.console.access import guard, is_loopback
from jobs.console.chart import chart, land
from jobs.console.columns import as_json
from jobs.console.event_search import Filter, Time, all_events, find_events
from jobs.console.movements import labels_of, movement, track_layer, who_was_there
from jobs.console.overview import fleet, overview, usual, zones
from jobs.console.page import page
from jobs.console.refresher import Refresher
from jobs.console.reviews import Correction, Mark, Verdict
from pipeline.errors import UserError
from pipeline.output.folder import Folder
from pipeline.places.shipped import map_all
from pipeline.units import DAY_MS, MINUTE_MS
from pipeline.whereabouts.areas import Area, Circle, Polygon
from pipeline.whereabouts.selection import EARLIEST_MS, LATEST_MS

PORT = 8642
_MOST_REQUEST_BYTES = 2 << 20
Body = TypeVar("Body")


class _Question(msgspec.Struct):
    id: str = ""
    since: Time = EARLIEST_MS
    until: Time = LATEST_MS
    box: tuple[float, float, float, float] = (-180, -90, 180, 90)
    tracks: list[str] = []
    west: Annotated[int, msgspec.Meta(ge=-180, lt=180)] = 0
    south: Annotated[int, msgspec.Meta(ge=-90, lt=90)] = 0
    corners: list[tuple[float, float]] = []
    radius_m: float = 0

    @property
    def area(self) -> Area | None:
        """One corner is the middle of a circle."""
        try:
            if len(self.corners) == 1:
                return Circle(*self.corners[0], self.radius_m)
            return Polygon(tuple(self.corners)) if self.corners else None
        except UserError as error:
            abort(400, str(error))


def application(refresher: Refresher, token: str | None, tiles: str | None) -> Flask:
    app, index, reviews = Flask(__name__, static_folder=None), refresher.index, refresher.reviews
    app.config["MAX_CONTENT_LENGTH"] = _MOST_REQUEST_BYTES
    guard(app, token)
    map_all()
    markup, background = page(None, tiles), as_json(chart(tiles))
    answers: dict[str, Callable[[_Question], Any]] = {
        "status": lambda _: refresher.status(),
        "overview": lambda _: refresher.remembered(overview),
        "fleet": lambda _: refresher.remembered(fleet),
        "usual": lambda _: refresher.remembered(usual),
        "chart": lambda _: background,
        "zones": lambda _: zones(index),
        "land": lambda asked: land(asked.west, asked.south),
        "event": lambda asked: details.event(index, asked.id),
        "vessel": lambda asked: details.vessel(index, asked.id, asked.since, asked.until),
        "corrections": lambda asked: reviews.of_vessel(asked.id),
        "corrections-file": lambda _: reviews.corrections_csv(),
        "picture": lambda asked: details.picture(index, asked.id, asked.until),
        "verdicts": lambda asked: details.verdicts(index, asked.id),
        "calls": lambda asked: details.calls(index, asked.id, asked.since, asked.until),
        "there": lambda asked: who_was_there(index, asked.since, asked.until, asked.area),
        "movement": lambda asked: movement(index, max(asked.since, asked.until - DAY_MS), asked.until),
        "effort": lambda asked: details.effort(index, asked.since, asked.until),
        "tracks": lambda asked: track_layer(index, asked.since, asked.until, asked.box, asked.tracks),
    }

    @app.get("/")
    def the_page() -> str:
        return markup

    @app.post("/api/<name>")
    def answer(name: str) -> Response:
        asked = _body(_Question) if name in answers else abort(404)
        return _json(refresher.from_files(lambda: answers[name](asked)))

    @app.post("/api/events")
    def events() -> Response:
        return _json(find_events(index.database, _body(Filter)))

    @app.post("/api/events-file")
    def events_file() -> Response:
        batches = all_events(index.database, _body(Filter))
        return Response((as_json(batch) + b"\n" for batch in batches), mimetype="application/x-ndjson")

    @app.post("/api/review")
    def review() -> Response:
        mark: Mark = _body(Mark)  # type: ignore[arg-type]
        if isinstance(mark, Correction):
            if mark.label not in (*index.activities[1:], "not_fishing"):
                abort(400, f"The model has no activity called {mark.label}.")
            # A label stands for the time before it.
            last_ms = mark.end + int(index.setting("step_min") * MINUTE_MS)
            mmsi = min(int(mark.mmsi), 2**63 - 1)
            if not len(refresher.from_files(lambda: labels_of(index, mmsi, mark.start, last_ms))):
                abort(400, "The vessel was not heard in that period.")
        elif isinstance(mark, Verdict):
            if not details.event(index, mark.event_id)["event_id"]:
                abort(400, "The folder has no such alert.")
        elif not any(each.id == mark.id for each in reviews.corrections):
            abort(400, "That correction has been withdrawn or replaced meanwhile.")
        reviews.add(mark)
        return _json(None)

    @app.errorhandler(HTTPException)
    @app.errorhandler(UserError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> Response:
        code, text = (error.code, error.description) if isinstance(error, HTTPException) else (500, str(error))
        return Response(text, code, mimetype="text/plain")

    return app


@contextmanager
def serving(
    folder: Folder,
    host: str = "127.0.0.1",
    port: int = PORT,
    token: str | None = None,
    tiles: str | None = None,
    with_job: bool = False,
) -> Iterator[str]:
    """Serves in the background, and gives the address. `with_job` says that a live job is about to start."""
    if not (token or is_loopback(host)):
        raise UserError(f"Listening on {host} needs a token.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}, port {port}: {error}. Choose another with --port.") from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page asks for many things at once
    with listener, closing(Refresher(folder, with_job)) as refresher:
        app, channels = application(refresher, token, tiles), dict[int, Any]()
        refresher.start()
        # A proxy's headers are only ever believed when they make the cookie stricter.
        limits = {"max_request_body_size": _MOST_REQUEST_BYTES, "clear_untrusted_proxy_headers": False}
        server = create_server(app, channels, sockets=[listener], threads=8, **limits)
        (thread := threading.Thread(target=server.run, daemon=True)).start()
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        finally:
            server.task_dispatcher.shutdown()
            server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
            thread.join()


def _body(kind: type[Body]) -> Body:
    try:
        return msgspec.json.decode(request.get_data(), type=kind)
    except msgspec.DecodeError as error:
        abort(400, f"That cannot be used: {error}")


def _json(content: Any) -> Response:
    return Response(content if isinstance(content, bytes) else as_json(content), mimetype="application/json")
