"""The server's answers and its guard, and what a report holds, without a browser."""

import base64
import io
import shutil
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote_plus, urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from jobs.commands import report, serve
from jobs.console import piece_cache
from jobs.console.chart import land
from jobs.console.index import Index
from jobs.console.offline import report_data
from jobs.console.refresher import Refresher
from jobs.console.reviews import Reviews
from jobs.console.server import application, serving
from models.activity.ranges import read_ranges
from pipeline.activity.images.track import MAP_PX, SPEED, track_images
from pipeline.errors import UserError
from pipeline.output.compaction import merge_some
from pipeline.output.folder import Folder
from pipeline.output.written import Written
from pipeline.places.shipped import mapped
from pipeline.tracks.batches import WINDOW, Windows
from pipeline.whereabouts.selection import Selection
from pipeline.whereabouts.tails import TailPublisher
from tests.compression.voyages import voyage
from tests.console.scene import DARK, LATER, TABLES, TANKER, TRAWLER, VOYAGES, at, event, pieces, track, write_live
from tests.jobs.s3 import bucket, s3  # noqa: F401

OWN = {"X-Wakeline": "1"}
GAP = f"{DARK}-gap"
REVIEWS_OF_RELEASE_2 = {
    "1700000000000000000-0a1b2c3d.json": b'{"type":"alert","event_id":"333-gap","status":"dismissed",'
    b'"note":"Seen.","at":1}',
    "1700000000000000001-0a1b2c3d.json": b'{"type":"label","mmsi":"111","start":1700003600000,"end":1700021600000,'
    b'"label":"anchored","note":"","at":2}',
    "1700000000000000002-0a1b2c3d.json": b'{"type":"label","mmsi":"111","start":1700018000000,"end":1700025200000,'
    b'"label":"","note":"","at":3}',
}


@contextmanager
def asking(folder):
    with closing(Refresher(folder)) as refresher:
        refresher.index.read_all()
        refresher.start()
        client = application(refresher, None, None).test_client()

        def ask(name, code=200, **question):
            response = client.post(f"/api/{name}", json=question, headers=OWN)
            assert response.status_code == code, response.text
            return response.json if code == 200 else response.text

        ask.refresher = refresher
        yield ask


@pytest.fixture
def own(scene, tmp_path):
    return Folder(str(shutil.copytree(scene.location, tmp_path / "own")))


def data_of(folder, selection):
    with closing(Index(folder, selection)) as index:
        index.read_all()
        Reviews(index).refresh()
        return report_data(index, None)


def test_no_answer_opens_a_numpy_file(scene, monkeypatch):
    """Answers are made in threads, where Python before 3.11.8 can fail to parse two such files' headers at once."""
    mapped.cache_clear()
    land.cache_clear()
    with asking(scene) as ask:
        monkeypatch.setattr(np, "load", None)
        assert ask("land", west=4, south=52) and ask("chart")["ports"]["name"]


def test_another_site_can_neither_read_nor_change(scene):
    with asking(scene) as ask:
        client = application(ask.refresher, None, None).test_client()
        mark = {"type": "alert", "event_id": GAP, "status": "dismissed"}
        assert client.post("/api/review", json=mark).status_code == 403  # as a form or a plain fetch can send it
        assert client.get("/", headers={"Host": "rebound.example"}).status_code == 403
        assert client.post("/api/fleet", json={}, headers=OWN | {"Host": "rebound.example:8642"}).status_code == 403
        preflight = client.options("/api/fleet", headers={"Origin": "https://other.example"})
        assert preflight.status_code == 403 and "Access-Control-Allow-Origin" not in preflight.headers
        assert "frame-ancestors 'none'" in client.get("/").headers["Content-Security-Policy"]
        assert not scene.names("_review")

        client = application(ask.refresher, "a-long-enough-token", None).test_client()
        assert [client.get(path).status_code for path in ("/", "/?token=wröng")] == [401, 401]
        assert client.post("/api/fleet", json={}, headers=OWN).status_code == 401
        assert "HttpOnly" in client.get("/?token=a-long-enough-token").headers["Set-Cookie"]
        assert client.post("/api/fleet", json={}, headers=OWN).status_code == 200
        assert client.post("/api/fleet", json={}).status_code == 403
        for name, question in {"events": {"sort": "1; DROP TABLE fleet"}, "review": mark | {"event_id": "x"}}.items():
            ask(name, 400, **question)
    with pytest.raises(UserError, match="needs a token"), serving(scene, "192.0.2.1"):
        pass


@pytest.mark.parametrize("token", ["a+token/from+base64==", "a&token%41with;signs"])
def test_a_token_works_as_it_is_pasted_and_its_cookie_is_secure_behind_tls(scene, token):
    def cookie(query, **headers):
        with closing(HTTPConnection(urlsplit(address).netloc)) as connection:
            connection.request("GET", f"/?{query}", headers=headers)
            return connection.getresponse().getheader("Set-Cookie")

    with serving(scene, port=0, token=token) as address:
        assert "Secure" not in (plain := cookie(f"token={token}")) and cookie(f"token={quote_plus(token)}") == plain
        assert cookie(f"token={token[:-1]}") is None
        assert "Secure" in cookie(f"token={token}", **{"X-Forwarded-Proto": "https"})
        assert "Secure" in cookie("", Cookie=plain.partition("; ")[0], Origin="https://proxy.example")


def test_a_console_beside_a_job_that_resumes_says_that_it_is_starting(own):
    own.write_summary(own.summary() | {"updated": "2023-11-15T06:00:00+00:00", "stopped": True})
    for with_job in (True, False):
        with closing(Refresher(own, with_job)) as refresher:
            refresher.start()
            assert refresher.status()["is_starting"] == with_job


def test_an_encounter_ends_when_the_tracks_part(own):
    """The tanker lies beside the other ship until the seventh hour, and then sails at 10 knots."""
    minutes = np.arange(8 * 60 + 1)
    for sails_at, hours, has_ended in ((480, 2, False), (420, 61 / 60, True)):
        tail = pieces(voyage(40 + 309 * np.maximum(minutes - sails_at, 0), lat=33.74, lon=-118.25), TANKER)
        TailPublisher(own, 0, lambda tail=tail: tail).flush(sails_at)
        with asking(own) as ask:
            found = ask("event", id=f"{TANKER}-encounter")
            assert (found["hours"], found["end"] != [None]) == ([pytest.approx(hours, abs=0.01)], has_ended)
            assert ask("picture", id=track(TANKER), until=at(8))


def test_a_gap_ends_when_its_vessel_is_back(own):
    gaps = [event(mmsi, "gap", 1, None, severity="low", event_id=f"open-{mmsi}") for mmsi in (DARK, TRAWLER)]
    back = event(TRAWLER, "underway", 7.25, None, event_id="back")
    write_live(own, {"events": [gaps[0], gaps[1] | {"start": at(2)}, back]})
    with asking(own) as ask:
        assert [ask("event", id=gap["event_id"])["end"] for gap in gaps] == [[None], [at(7.25)]]


def test_only_the_newest_tracks_are_kept_unpacked_and_the_answer_is_the_same(scene, monkeypatch):
    answers = []
    for most_bytes in (1 << 30, 0):
        monkeypatch.setattr(piece_cache, "_MOST_BYTES", most_bytes)
        monkeypatch.setattr(piece_cache, "_SMALL_BYTES", 0)
        with asking(scene) as ask:
            answers.append(ask("there", corners=[[33.74, -118.25]], radius_m=500))
            assert "must be over 0" in ask("there", 400, corners=[[33.74, -118.25]])
    assert answers[0] == answers[1] and len(answers[0]["mmsi"]) == 2


def test_reviews_survive_a_restart_and_an_append_and_train_a_model(own):
    own.write(
        TABLES["events"], TABLES["events"].conform(pa.Table.from_pylist([event(DARK, "loitering", 0, 1)])), "open-1"
    )
    for name, content in REVIEWS_OF_RELEASE_2.items():
        own.put(f"_review/{name}", content)
    with asking(own) as ask:
        ask("review", type="alert", event_id=GAP, status="acknowledged", note="'); DROP TABLE verdicts; --")
        for start, end, label in ((2, 3, "moored"), (0, 7, "underway")):
            ask("review", type="label", mmsi=str(TRAWLER), start=at(start), end=at(end), label=label)
        [wrong] = ask("corrections", id=str(TRAWLER))
        ask("review", type="withdrawal", id=wrong["id"])
        assert "not heard" in ask("review", 400, type="label", mmsi=str(DARK), start=at(2), end=at(3), label="moored")
        assert "no activity called" in ask("review", 400, type="label", mmsi="1", start=0, end=1, label="flying")
        assert ask("events", type="loitering")["count"] == 1
        own.delete("events/date=2023-11-14/open-1.parquet")  # as an append does
        own.put("_state/archive/earlier_ids.json", b'{"111-zone_fishing": ["333-gap"]}')  # as a redo does
        write_live(own, {"events": [event(DARK, "gap", 1, 9, version=3)]})
        ask.refresher.list_again()
        assert ask("events", type="loitering")["count"] == 0
    with asking(own) as ask:
        assert ask("event", id="111-zone_fishing")["status"] == ["acknowledged"]
        found = ask("event", id=GAP)
        assert (found["status"], found["note"], found["end"]) == (
            ["acknowledged"],
            ["Seen. | '); DROP TABLE verdicts; --"],
            [at(9)],
        )
    ranges = read_ranges(Path(own.location, "_review", "corrections.csv"))[["start", "end", "label"]].values.tolist()
    assert ranges == [
        [at(1), at(2) - 1000, "anchored"],
        [at(2), at(3), "moored"],
        [at(3) + 1000, at(5) - 1000, "anchored"],
    ]
    assert set(data_of(own, Selection())["events"]["note"]) == {None}


def test_a_folder_on_s3_is_served_and_keeps_reviews(scene, bucket):  # noqa: F811
    folder = Folder(f"{bucket}/results")
    for name in scene.names(recursive=True):
        if "0-columns" not in name:
            folder.put(name, scene.get(name))
    with asking(folder) as ask:
        ask("review", type="alert", event_id=GAP, status="dismissed")
        assert ask("events", status="dismissed")["rows"]["event_id"] == [GAP]
        assert len(ask("vessel", id=track(TRAWLER))["labels"]["percent"]) == 16
    assert len(folder.names("_review")) == 1


def test_files_may_be_merged_or_damaged_under_it(own):
    write_live(own, {"activities": [LATER["activities"][0] | {"timestamp": at(0.25)}]})
    with asking(own) as ask:
        assert merge_some(own, TABLES["activities"], "2023-11-14", Written.of(own))
        own.put("events/date=2023-11-14/cut-off.parquet", b"PAR1")
        assert len(ask("vessel", id=track(TRAWLER))["labels"]["percent"]) == 17
        ask.refresher.list_again()
        assert "cut-off.parquet cannot be read" in ask("status")["problems"][0]
        assert ask("events")["count"] == 9
    with pytest.raises(UserError, match=r"cut-off\.parquet"):
        report.write_report(own.location, Path(own.location, "r.html"))


def test_a_picture_is_close_to_what_the_model_saw(scene):
    with asking(scene) as ask:
        sheet = ask("picture", id=track(TRAWLER), until=at(8))
        assert ask("picture", id=track(TANKER), until=at(8)) is None
    heads = np.zeros(1, WINDOW)
    heads["stop"] = len(VOYAGES[TRAWLER])
    seen = track_images(Windows(heads, VOYAGES[TRAWLER]), 4.0)[0][0, ..., SPEED] > 0
    shown = np.asarray(Image.open(io.BytesIO(base64.b64decode(sheet["png"]))))[:MAP_PX, :MAP_PX].min(axis=2) < 255
    assert (seen & shown).sum() / (seen | shown).sum() > 0.9


def test_format_1_gets_places_and_fishing_hours(own):
    for table in ("hauls", "port_calls", "voyages"):
        (own / table).remove()
    for path in Path(own.location).glob("[ev]*/*/*.parquet"):
        rows = pq.ParquetFile(path).read()
        later = {"severity", "reason", "place", "flag", "imo", "began_before"}.intersection(rows.column_names)
        pq.write_table(rows.drop_columns(list(later)).replace_schema_metadata({"wakeline.format_version": "1"}), path)
    with asking(own) as ask:
        assert " km " in ask("event", id=GAP)["place"][0]
        assert ask("overview")["fishing"]["hours"][:2] == [6, 1]


@pytest.mark.parametrize("kept", ["tracks", "events", "activities"])
def test_one_table_is_enough(kept, own):
    for name in set(own.names()) - {kept}:
        own.delete(name) if "." in name else (own / name).remove()
    assert str(TRAWLER) in data_of(own, Selection())["fleet"]["mmsi"]


def test_a_report_can_be_cut_to_a_period_and_vessels(scene, monkeypatch):
    opened, read_file = [], Folder.read_file
    monkeypatch.setattr(Folder, "read_file", lambda *given: opened.append(given[1]) or read_file(*given))
    data = data_of(scene, Selection(since_ms=at(4.75), mmsis=(TRAWLER, DARK)))
    assert data["selection"] == "MMSI 111, 333 from 2023-11-15 02:58 UTC"
    assert data["overview"]["fishing"]["hours"].tolist() == [2.25, 0.25, 2.25]
    assert sorted(data["events"]["type"]) == ["fishing", "gap", "zone_fishing", "zone_visit", "zone_visit"]
    assert not [name for name in opened if name.startswith("activities/date=2023-11-14")]


def test_mistakes_get_a_message(scene, tmp_path, monkeypatch):
    (used := tmp_path / "used.html").touch()
    for message, arguments in {
        "already exists": (scene.location, used),
        "holds no results": (str(tmp_path / "missing"), tmp_path / "r.html"),
        "--since must be a time": (scene.location, tmp_path / "r.html", "05/03/2024"),
        "has nothing for that period": (scene.location, tmp_path / "r.html", None, "2001-01-01"),
    }.items():
        with pytest.raises(UserError, match=message):
            report.command(*arguments)
    assert not (tmp_path / "r.html").exists()
    monkeypatch.setenv("WAKELINE_TOKEN", "short")
    with pytest.raises(UserError, match="at least 16"):
        serve.command(scene.location)
