"""One writer a folder."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import psutil
import pytest

from pipeline.errors import UserError
from pipeline.output import lease as leases
from pipeline.output.folder import Folder
from pipeline.output.lease import lease

pytest_plugins = ["tests.jobs.s3"]


@pytest.fixture(params=["local", "s3"])
def place(request, tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "_BEAT_S", 0.05)
    return str(tmp_path / "out") if request.param == "local" else f"{request.getfixturevalue('bucket')}/out"


def test_of_several_at_once_exactly_one_gets_the_folder(place):
    start, refused = Barrier(3), [Event(), Event()]

    def attempt(_):
        start.wait()
        try:
            with lease(Folder(place), "wakeline compact"):
                return all(each.wait(60) for each in refused)
        except UserError as error:
            next(each for each in refused if not each.is_set()).set()
            return str(error)[:7]

    with ThreadPoolExecutor(3) as pool:
        assert sorted(map(str, pool.map(attempt, range(3)))) == ["Another"] * 2 + ["True"]
    assert Folder(place).names(".writers") == []


def test_a_killed_writer_holds_nothing(place, monkeypatch):
    monkeypatch.setattr(leases, "_DEAD_AFTER_S", 10**6)
    script = "import os, sys; from pipeline.output.lease import *\nwith lease(Folder(sys.argv[1]), ''): os._exit(0)"
    subprocess.run([sys.executable, "-c", script, place], check=True)
    with lease(folder := Folder(place), "wakeline compact"):
        assert json.loads(folder.get(".writers/holder.json"))["pid"] == os.getpid()


def test_a_step_of_the_clock_evicts_nobody(place, monkeypatch):
    with lease(first := Folder(place), "wakeline stream"):
        now, started = time.time, psutil.Process.create_time
        monkeypatch.setattr(time, "time", lambda: now() + 60)
        monkeypatch.setattr(psutil.Process, "create_time", lambda process: started(process) + 60)
        with pytest.raises(UserError, match="Another `wakeline stream`"), lease(Folder(place), "wakeline compact"):
            pass
        first.put("a", b"still mine")


@pytest.mark.parametrize("name", ["holder.json", "0123abcd.json"])
def test_an_empty_lease_file_blocks_nobody(place, name):
    (folder := Folder(place)).put(f".writers/{name}", b"")
    with lease(folder, "wakeline compact"):
        folder.put("a", b"written")


def test_a_writer_that_has_lost_its_lease_stops_before_its_next_write(place):
    with lease(first := Folder(place), "wakeline stream"):
        (inside := first / "events").put("a", b"first")
        Folder(f"{place}/.writers").remove()
        with lease(second := Folder(place), "wakeline compact"):
            time.sleep(0.2)  # the first one's heart beats
            for change in (lambda: inside.put("a", b"late"), lambda: inside.delete("a"), inside.remove):
                with pytest.raises(UserError, match="has lost its hold"):
                    change()
            second.put("b", b"second")
    assert first.get("events/a") == b"first"


def test_on_s3_a_silent_holder_is_replaced_and_a_beating_one_is_not(bucket, monkeypatch):
    monkeypatch.setattr(leases, "_BEAT_S", 0.05)
    with lease(folder := Folder(bucket), "wakeline stream"):
        left = folder.get(".writers/holder.json")
        monkeypatch.setattr(leases, "_machine", lambda: "another")
        with pytest.raises(UserError, match="Another `wakeline stream`"), lease(Folder(bucket), "wakeline compact"):
            pass
    monkeypatch.setattr(leases, "_DEAD_AFTER_S", 0.1)
    folder.put(".writers/holder.json", left)
    with lease(folder, "wakeline compact"):
        assert b"wakeline compact" in folder.get(".writers/holder.json")


def test_a_writer_of_the_last_release_holds_the_folder_while_its_heart_beats(tmp_path, monkeypatch):
    folder, over = Folder(str(tmp_path)), Event()
    older = {"command": "wakeline stream", "host": "h", "machine": "another", "pid": 1, "holds": True, "beat": 0}

    def beat():
        while not over.wait(0.02):
            older["beat"] += 1
            folder.put(".writers/0123abcd.json", json.dumps(older).encode())

    folder.put(".writers/0123abcd.json", json.dumps(older).encode())
    with ThreadPoolExecutor(1) as pool:
        pool.submit(beat)
        try:
            with pytest.raises(UserError, match="Another `wakeline stream`"), lease(Folder(str(tmp_path)), ""):
                pass
        finally:
            over.set()
    monkeypatch.setattr(leases, "_DEAD_AFTER_S", 0.1)
    with lease(folder, "wakeline compact"):
        pass
    assert list(tmp_path.iterdir()) == []
