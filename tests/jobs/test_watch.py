"""`wakeline watch`, against a feed on loopback."""

import json
import queue
import re
import signal
import urllib.request
from pathlib import Path

from websockets.exceptions import ConnectionClosed

from pipeline.output.folder import Folder
from pipeline.report_json import reports_as_json
from tests.feeds.servers import websocket_server
from tests.jobs.running import Command, table, until, wakeline

KEY = "s3cret-key"


class Feed:
    """Sends each connection the next part, once it has the key."""

    def __init__(self):
        self.parts = queue.Queue()

    def __call__(self, connection):
        assert json.loads(connection.recv())["APIKey"] == KEY
        for message in self.parts.get():
            connection.send(message)
        try:
            connection.recv()
        except ConnectionClosed:
            return


def test_watch_resumes_after_a_kill_with_nothing_lost_and_shows_no_key(tmp_path, reports):
    feed, out, messages = Feed(), tmp_path / "out", reports_as_json(reports[:4_000])
    env = {"WAKELINE_FEED_KEY": KEY}

    def accounted_for():
        summary = Folder(str(out)).summary() or {}
        return summary.get("reports_read", 0) + summary.get("reports_pending", 0)

    with websocket_server(feed) as address:
        arguments = ["watch", f"ws://{address}", "--out", out, "--port", 0, "--shards", 2]
        arguments += ["--checkpoint-s", 1, "--write-every-s", 0.5]
        feed.parts.put([*messages[:2_000], b"not AIS"])
        with Command(tmp_path, *arguments, env=env) as first:
            console = first.until_it_says(r"The console is at (\S+)")[1]
            with urllib.request.urlopen(console) as page:
                assert b"Wakeline" in page.read()
            # Killed while the job is still starting: the broker alone has the messages.
            first.until(lambda: any(b"not AIS" in log.read_bytes() for log in out.rglob("ais-0/*.log")), "the feed")
            assert "Another `wakeline watch`" in wakeline(*arguments, status=1, env=env).stderr
            first.process.send_signal(signal.SIGKILL)
            until(lambda: not any("kafka.Kafka" in each.cmdline() for each in first.processes()), "the broker's end")

        feed.parts.put(messages[2_000:])
        with Command(tmp_path, *arguments, env=env) as second:
            second.until(lambda: accounted_for() == len(messages) + 1, "every message to be counted")
            # A new job holds its first reports for a moment, and those count as pending.
            second.until(lambda: Folder(str(out)).summary()["rows"].get("activities"), "the first labels")
            others = [each for each in second.processes() if each.pid != second.process.pid]
            shown = str([(each.cmdline(), each.environ()) for each in others])
            assert second.stop_as_systemd_does() == 0
            assert "savepoint-" in second.said.splitlines()[-1] and not second.processes()
    assert table(out, "rejects")["raw"].tolist() == ["not AIS"] and len(table(out, "activities"))
    logs = Path(re.search(r"Log: (.*)", second.said)[1]).parent
    stored = b"".join(path.read_bytes() for path in [*logs.iterdir(), *out.rglob("*.*")] if path.is_file())
    assert KEY not in shown + first.said + second.said and KEY.encode() not in stored
