"""`wakeline notify`, against a real SMTP server and a real webhook on loopback."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from typer.testing import CliRunner

from jobs.cli import build
from jobs.notify import receiver
from jobs.notify.choosing import watch_list
from jobs.processes import free_port
from pipeline.errors import UserError
from pipeline.events.table import EVENTS
from pipeline.output.folder import Folder
from tests.jobs.running import Command

START_MS = 1_709_633_700_000
BOX = {"type": "Polygon", "coordinates": [[[0, 0], [2, 0], [2, 2], [0, 2], [0, 0]]]}


class Alerts:
    def __init__(self, path):
        self.folder, self.files = Folder(str(path)), 0
        zone = {"type": "Feature", "properties": {"name": "Box"}, "geometry": BOX}
        self.folder.put("zones.geojson", json.dumps(zone).encode())

    def write(self, *changes):
        usual = {"version": 1, "is_closed": False, "type": "gap", "start": START_MS, "lat": 48.0, "lon": -5.0}
        usual |= {"severity": "low", "place": "31 km W of Brest", "reason": "Its neighbours were heard.", "flag": "FRA"}
        rows = [usual | {"event_id": f"{each['mmsi']}-1-gap"} | each for each in changes]
        columns = {name: [row.get(name) for row in rows] for name in {name for row in rows for name in row}}
        self.files += 1
        self.folder.write(EVENTS, EVENTS.rows(**columns), str(self.files))
        self.folder.write_summary({"classes": ["moored"], "rows": self.files})

    def notify(self, *arguments):
        words = ["notify", self.folder.location, "--once", *map(str, arguments)]
        return CliRunner().invoke(build(words), words, catch_exceptions=False).output


@pytest.fixture
def alerts(tmp_path):
    return Alerts(tmp_path / "out")


@pytest.fixture
def hook():
    state = SimpleNamespace(got=[], refusals=0)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message, state.refusals = (
                json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
                state.refusals - 1,
            )
            state.got += [message] if state.refusals < 0 else []
            self.send_response(200 if state.refusals < 0 else 503)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        state.url = f"json://user:s3cret@127.0.0.1:{server.server_port}/s3cret-path"
        state.vessels = lambda: [int(each["title"].split("MMSI ")[1].rstrip(")")) for each in state.got]
        yield state
        server.shutdown()


def test_a_mail_says_who_what_where_when_and_why_and_a_name_stays_text(alerts):
    mails = []

    class Inbox:
        async def handle_DATA(self, server, session, envelope):
            mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    alerts.write({"mmsi": 227, "severity": "high", "name": "<b>X</b> @everyone\r\nBcc: a@example.org"})
    server = Controller(Inbox(), hostname="127.0.0.1", port=free_port())
    server.start()
    try:
        alerts.notify("--to", f"mailto://127.0.0.1:{server.port}?from=job@example.org&to=officer@example.org")
    finally:
        server.stop()
    (mail,) = mails
    assert mail["Subject"].startswith("High: AIS gap, <b>X</b>") and mail["Bcc"] is None
    assert mail.get_content_type() == "text/plain" and "@everyone" not in (text := mail.get_content())
    for fact in ("MMSI 227, FRA", "31 km W of Brest", "since 2024-03-05 10:15 UTC", "neighbours", "#event=227-1-gap"):
        assert fact in text


def test_each_alert_goes_once_unless_its_severity_rises(alerts, hook):
    closed = {"version": 2, "is_closed": True, "end": START_MS + 1, "duration_h": 0.0}
    alerts.write(*({"mmsi": mmsi} for mmsi in (1, 2, 3)), {"mmsi": 3, "severity": "info"} | closed)
    alerts.write({"mmsi": 4, "type": "moored", "severity": None}, {"mmsi": 5, "severity": None})
    assert "3 new alerts sent" in alerts.notify("--to", hook.url)
    alerts.write({"mmsi": 1} | closed, {"mmsi": 2, "severity": "high"} | closed)
    alerts.notify("--to", hook.url)
    assert "0 new alerts" in alerts.notify("--to", hook.url)
    assert sorted(hook.vessels()) == [1, 2, 2, 5]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--severity", "HIGH"], [2]),
        (["--type", "encounter,zone_fishing"], [3, 5]),
        (["--zone", "box"], [4, 5]),
        (["--vessel", 9, "--vessel", 1], [1, 3]),
        (["--zone", "Box", "--type", "gap"], [4]),
    ],
)
def test_filters(alerts, hook, options, expected):
    alerts.write(
        {"mmsi": 1},
        {"mmsi": 2, "severity": "high"},
        {"mmsi": 3, "type": "encounter", "other_mmsi": 9},
        {"mmsi": 4, "lat": 1.0, "lon": 1.0},
        {"mmsi": 5, "type": "zone_fishing", "zone": "Box"},
    )
    alerts.notify("--to", hook.url, *options)
    assert sorted(hook.vessels()) == expected


def test_a_flood_is_one_digest(alerts, hook):
    alerts.write(*({"mmsi": mmsi, "severity": "high" if mmsi == 77 else "low"} for mmsi in range(500)))
    alerts.notify("--to", hook.url)
    alerts.notify("--to", hook.url)
    (message,) = hook.got
    assert message["title"] == "500 alerts, 1 of them high" and "MMSI 77" in message["message"].splitlines()[1]


def test_what_a_receiver_did_not_take_is_sent_later_and_no_secret_shows(alerts, hook, monkeypatch, capfd, tmp_path):
    monkeypatch.setattr(receiver, "_FIRST_RETRY_S", 0.01)
    alerts.write({"mmsi": 1})
    hook.refusals, said = 6, ""
    for url, cause in ((hook.url, "1 did not reach receiver 1"), ("nonsense://s3cret@x", "not a URL")):
        with pytest.raises(UserError, match=cause) as raised:
            alerts.notify("--to", url)
        said += str(raised.value)
    said += alerts.notify("--to", hook.url) + "".join(capfd.readouterr())
    assert hook.vessels() == [1] and "Next try" in said
    assert "s3cret" not in said + str([(path, path.read_bytes()) for path in tmp_path.rglob("*.json")])


def test_following_loses_and_repeats_nothing_across_a_kill(alerts, hook, tmp_path):
    alerts.write({"mmsi": 1})
    arguments, env = ("notify", alerts.folder.location), {"WAKELINE_NOTIFY_TO": hook.url}
    with Command(tmp_path, *arguments, env=env) as following:
        following.until_it_says("Sent to")
        with pytest.raises(UserError, match="Another `wakeline notify`"):
            alerts.notify("--to", hook.url)
        alerts.write({"mmsi": 2})
        following.until_it_says("Sent to .*MMSI 2")
    alerts.write({"mmsi": 3})
    alerts.notify("--to", hook.url)
    assert hook.vessels() == [1, 2, 3]


@pytest.mark.parametrize(
    "content",
    [
        b"227000001\n\n# a note\n227000002 ANNE MARIE\n",
        b'Vessels of interest\r\n\r\nName;IMO;MMSI\r\nS\xc6L;9000001;227000001\r\n;;\r\n"A; B";;227000002.0\r\n',
        "MMSI\tName\n227000001\tA\n227000002\tB".encode("utf-16"),
        b"227000001, 227000002\n",
    ],
)
def test_a_watch_list_as_people_save_it(tmp_path, content):
    (tmp_path / "list").write_bytes(content)
    assert watch_list(tmp_path / "list") == [227000001, 227000002]


@pytest.mark.parametrize(("content", "message"), [("1\n2.27E+08\n", "line 2: '2.27E"), ("name\nANNE\n", "no vessel")])
def test_a_bad_watch_list_is_refused(tmp_path, content, message):
    (tmp_path / "list").write_text(content)
    with pytest.raises(UserError, match=message):
        watch_list(tmp_path / "list")


@pytest.mark.parametrize("options", [["--type", "gaps"], ["--zone", "Bay"], ["--severity", "urgent"]])
def test_an_unknown_name_in_a_filter_is_refused(alerts, hook, options):
    alerts.write({"mmsi": 1})
    with pytest.raises(UserError, match="is not known"):
        alerts.notify("--to", hook.url, *options)
