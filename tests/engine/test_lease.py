"""One writer a folder."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest

from pipeline.errors import UserError
from pipeline.output import lease as leases
from pipeline.output.folder import Folder
from pipeline.output.lease import lease


def test_of_several_at_once_exactly_one_gets_the_folder(tmp_path):
    start, refused = Barrier(3), [Event(), Event()]

    def attempt(_):
        start.wait()
        try:
            with lease(Folder(str(tmp_path)), "wakeline compact"):
                return all(each.wait(60) for each in refused)
        except UserError as error:
            next(each for each in refused if not each.is_set()).set()
            return str(error)[:26]

    with ThreadPoolExecutor(3) as pool:
        assert sorted(map(str, pool.map(attempt, range(3)))) == ["Another `wakeline compact`"] * 2 + ["True"]
    assert list(tmp_path.iterdir()) == []


def test_a_killed_writer_holds_nothing(tmp_path):
    script = "import os, sys; from pipeline.output.lease import *\nwith lease(Folder(sys.argv[1]), ''): os._exit(0)"
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    (left,) = tmp_path.glob(".writers/*")
    with lease(Folder(str(tmp_path)), "wakeline compact"):
        assert not left.exists()


def test_a_writer_on_another_machine_holds_the_folder_while_its_heart_beats(tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "_BEAT_S", 0.05)
    folder = Folder(str(tmp_path))
    with lease(folder, "wakeline stream"):
        left = json.loads(next(tmp_path.glob(".writers/[!.]*")).read_text())
        monkeypatch.setattr(leases, "_machine", lambda: "another")
        with pytest.raises(UserError, match="Another `wakeline stream`"), lease(folder, "wakeline compact"):
            pass
    monkeypatch.setattr(leases, "_DEAD_AFTER_S", 0.1)
    folder.put(".writers/left.json", json.dumps(left).encode())
    with lease(folder, "wakeline compact"):
        assert folder.get(".writers/left.json") is None
