"""`wakeline notify`, against a real SMTP server and a real webhook on loopback."""

import email
import email.policy
import json
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from jobs.cli import build
from jobs.notify import edits, receiver, service
from jobs.notify.choosing import Choice, watch_list
from jobs.notify.plain_text import as_plain_text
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
    state = SimpleNamespace(got=[], refusals=0, refuses=lambda message: False)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message, state.refusals = (
                json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
                state.refusals - 1,
            )
            is_taken = state.refusals < 0 and not state.refuses(message)
            state.got += [message] * is_taken
            self.send_response(200 if is_taken else 503)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        state.url = f"json://user:s3cret@127.0.0.1:{server.server_port}/s3cret-path"
        state.chat = f"mmost://127.0.0.1:{server.server_port}/token"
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


def test_a_digest_is_split_at_the_limit_of_its_service(alerts, hook):
    alerts.write(*({"mmsi": mmsi, "name": "N" * 300, "place": "P" * 300} for mmsi in range(100, 111)))
    hook.refuses = lambda message: len(message["text"]) > 4000
    assert "11 new alerts sent" in alerts.notify("--to", hook.chat)
    assert len(hook.got) == 2 and "".join(each["text"] for each in hook.got).count("N" * 300) >= 9


def test_a_digest_gets_past_a_limit_that_apprise_does_not_know(alerts, hook, monkeypatch):
    monkeypatch.setattr(receiver, "_FIRST_RETRY_S", 0.01)
    alerts.write(*({"mmsi": mmsi} for mmsi in range(50)))
    hook.refuses = lambda message: len(message["message"]) > 160
    assert "50 new alerts sent" in alerts.notify("--to", hook.url)


def test_a_message_that_is_always_refused_holds_up_no_other(alerts, hook, monkeypatch):
    monkeypatch.setattr(receiver, "_FIRST_RETRY_S", 0.01)
    alerts.write({"mmsi": 1, "severity": "high"}, {"mmsi": 2})
    hook.refuses = lambda message: "MMSI 1" in message["title"]
    with pytest.raises(UserError, match="1 did not reach"):
        alerts.notify("--to", hook.url)
    assert hook.vessels() == [2]


@pytest.mark.parametrize("damage", [lambda whole: whole[:-9], lambda whole: whole[:4] + bytes(200) + whole[204:]])
def test_a_damaged_file_holds_up_no_other_and_is_read_once_it_is_repaired(alerts, hook, tmp_path, damage):
    alerts.write({"mmsi": 1, "start": START_MS - 86_400_000})
    whole = (path := next(tmp_path.rglob("1.parquet"))).read_bytes()
    path.write_bytes(damage(whole))
    alerts.write({"mmsi": 2})
    with pytest.raises(UserError, match=r"1\.parquet cannot be read"):
        alerts.notify("--to", hook.url)
    path.write_bytes(whole)
    alerts.notify("--to", hook.url)
    assert hook.vessels() == [2, 1]


def test_a_damaged_summary_or_record_stops_nothing(alerts, hook, tmp_path):
    alerts.write({"mmsi": 1})
    alerts.notify("--to", hook.url)
    alerts.write({"mmsi": 2}, {"mmsi": 3, "type": "moored", "severity": None})
    for path in (tmp_path / "out" / "summary.json", *tmp_path.rglob("sent/*.json")):
        path.write_text("{")
    with pytest.raises(UserError, match=r"summary\.json cannot be read"):
        alerts.notify("--to", hook.url)
    assert sorted(hook.vessels()) == [1, 1, 2]


@pytest.fixture
def never_answers():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"json://127.0.0.1:{server.getsockname()[1]}/?rto=3600"


def test_a_receiver_that_never_answers_holds_up_neither_another_nor_a_stop(alerts, hook, never_answers, tmp_path):
    alerts.write({"mmsi": 1})
    with Command(tmp_path, "notify", alerts.folder.location, "--to", never_answers, "--to", hook.url) as following:
        following.until_it_says("Sent to receiver 2")
        alerts.write({"mmsi": 2})
        following.until_it_says("Sent to .*MMSI 2")
        assert following.stop() == 0
    assert "could not be reached" not in following.said


def test_a_receiver_that_never_answers_is_given_up(alerts, never_answers, monkeypatch):
    monkeypatch.setattr(receiver, "_FIRST_RETRY_S", 0.01)
    monkeypatch.setattr(service, "_PATIENCE_S", 0.05)
    alerts.write({"mmsi": 1})
    with pytest.raises(UserError, match="1 did not reach"):
        alerts.notify("--to", never_answers)


MARKUP = [
    *("[HELP](HTTP://A.BC)", "![X](//A.BC)", "WWW.A.BC", "A\u3002BC", "10.1.2.3", "A@B.CD", "MAILTO:X", "TEL:123"),
    *("<HTTP://A.BC|X>", "<!channel>", "<@U1>", "@all", "#general", "~town", "/stop", ":smile:", ":100:", "[b]X[/b]"),
    *("**X**", "_X_", "~~X~~", "`X`", "||X||", "$X$", "X^2", "<b>X</b>", "&lt;", "{{X}}", "X\\", "X\n# Y", "\u202eX"),
]


@pytest.mark.parametrize("name", MARKUP)
def test_a_name_is_no_markup_link_or_mention(name):
    text = as_plain_text(name, for_mail=False)
    (inline,) = MarkdownIt().enable("strikethrough").parseInline(text)
    assert [(token.type, token.content) for token in inline.children] == [("text", text)]
    assert text.isprintable() and not re.search(r"[][<>{}@#~*_`|$^\\]|:\S|[.\u3002][A-Z]{2}|(\d+\.){3}|^/", text)


@pytest.mark.parametrize("text", ["M/V R&B (II)", "A.P. MØLLER", "It ran 2.5 km at 22:10, 40% of it fast."])
def test_ordinary_text_is_left_alone(text):
    assert as_plain_text(text, for_mail=False) == text


@pytest.mark.parametrize("count", [1, 11])
def test_no_text_from_the_data_reaches_a_chat_as_markup(alerts, hook, count):
    texts = dict.fromkeys(("name", "other_name", "zone", "place", "reason", "flag"), MARKUP[0])
    alerts.write(*({"mmsi": mmsi, "type": "encounter", "other_mmsi": 99} | texts for mmsi in range(count)))
    alerts.notify("--to", hook.chat)
    (message,) = hook.got
    assert "HELP" in message["text"] and not re.search(r"\[|HTTP://|A\.BC", message["text"])


def test_an_activity_may_have_the_name_of_an_alert(alerts, hook):
    alerts.write({"mmsi": 1, "severity": None}, {"mmsi": 2})
    alerts.folder.write_summary({"classes": ["gap"]})
    alerts.notify("--to", hook.url)
    assert hook.vessels() == [2]


def test_a_users_rule_is_chosen_and_sent_like_any_alert(alerts, hook):
    alerts.write({"mmsi": 1, "type": "fast_inshore"}, {"mmsi": 2})
    alerts.folder.write_summary({"alerts": ["gap", "fast_inshore"]})
    alerts.notify("--to", hook.url, "--type", "fast_inshore")
    assert [each["title"] for each in hook.got] == ["Low: Fast inshore, MMSI 1"]


def test_an_alert_that_got_another_id_when_its_day_was_redone_is_not_sent_again(alerts, hook):
    alerts.write({"mmsi": 1})
    alerts.notify("--to", hook.url)
    alerts.write({"mmsi": 1, "event_id": "redone"})
    alerts.folder.put("_state/archive/earlier_ids.json", b'{"redone": ["1-1-gap"]}')
    assert "0 new alerts" in alerts.notify("--to", hook.url)


def test_a_repeat_is_sent_only_if_it_is_raised(alerts, hook):
    alerts.write(
        {"mmsi": 1, "event_id": "first", "repeats": 0, "is_raised": True},
        {"mmsi": 1, "event_id": "again", "repeats": 1, "is_raised": False},
        {"mmsi": 1, "event_id": "worse", "repeats": 2, "is_raised": True, "severity": "high"},
        {"mmsi": 2, "repeats": 0, "is_raised": False, "severity": "info"},
    )
    alerts.notify("--to", hook.url)
    assert [each["message"].rpartition("=")[2] for each in hook.got] == ["worse", "first"]
    assert "after 2 earlier" in hook.got[0]["message"]
    assert "1 new alert sent" in alerts.notify("--to", hook.url, "--severity", "info")


def test_an_edited_watch_list_takes_effect_unless_it_is_broken(alerts, hook, tmp_path):
    (listed := tmp_path / "list.txt").write_text("1\n")
    alerts.write({"mmsi": 1}, {"mmsi": 2})
    with Command(tmp_path, "notify", alerts.folder.location, "--to", hook.url, "--watch", listed) as following:
        following.until_it_says("Sent to .*MMSI 1")
        listed.write_text("2\n")
        following.until_it_says("Sent to .*MMSI 2")
        listed.write_text("1\noops\n")
        following.until_it_says("last good version stays in use: .*line 2")
        alerts.write({"mmsi": 1, "event_id": "later-1"}, {"mmsi": 2, "event_id": "later-2"})
        following.until(lambda: len(hook.got) == 3, "the later alert")
        assert following.stop() == 0
    assert hook.vessels() == [1, 2, 2] and following.said.count("last good version") == 1


def test_new_zones_take_effect_unless_they_are_broken_and_may_be_lines(alerts, monkeypatch):
    def wanted_after(content):
        alerts.folder.put("zones.geojson", content)
        chosen.refresh(said.append)
        return chosen.choice.wants(alerts.folder.read("events")).tolist()

    monkeypatch.setattr(edits, "_READ_ZONES_EVERY_S", 0)
    alerts.write({"mmsi": 1, "lat": 1.0, "lon": 1.0}, {"mmsi": 2, "zone": "Box"})
    chosen, said = edits.EditedChoice(Choice("low"), alerts.folder, ["box"], None), []
    assert wanted_after(b"{") == wanted_after(b"{") == [True, True] and len(said) == 1
    line = {"type": "LineString", "coordinates": [[5, 5], [6, 6]]}
    feature = {"type": "Feature", "properties": {"name": "Box"}, "geometry": line}
    assert wanted_after(json.dumps(feature).encode()) == [False, True]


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
