"""What goes wrong around a job: a quiet death of a worker, many small files, and a folder of a user's own Python."""

import os
from pathlib import Path

import numpy as np

from pipeline.engine.outputs import result_tables
from pipeline.output.folder import Folder
from tests.jobs.running import table

_FILES_A_DAY = 8
_TABLES = [each for each in result_tables(()) if each.name != "rejects"]  # a reject names its own file


class QuietDeath:
    """Workers that have `env` die on order, in the way that `last_breath/` describes."""

    def __init__(self, folder):
        self._order = folder / "die"
        path = filter(None, [str(Path(__file__).with_name("last_breath")), os.environ.get("PYTHONPATH")])
        self.env = {"PYTHONPATH": os.pathsep.join(path), "WAKELINE_TEST_DEATH": str(self._order)}

    def order(self):
        self._order.touch()


def users_folder(parent, *, but=()):
    """Its modules have the names of Wakeline's, its libraries' and Python's, and cannot be imported."""
    folder = parent / "own scripts"
    (folder / "models").mkdir(parents=True)
    for name in {"pipeline", "jobs", "udfs", "wakeline", "models/__init__", "numpy", "pyflink", "typing"} - {*but}:
        (folder / f"{name}.py").write_text(f"raise RuntimeError('{name}.py was imported from the working folder')")
    return folder


def results_in(out):
    return [table(out, each.name).to_csv() for each in _TABLES], (Folder(out).summary() or {}).get("rows")


def scatter(out):
    """Cuts the final files into small ones, as a live job leaves them, so that there is much to merge."""
    folder = Folder(out)
    for each in _TABLES:
        for name in [name for name in folder.files(each.name) if "/part-" in name]:
            rows, (_, day, file) = folder.read_file(name), name.split("/")
            for number, part in enumerate(np.array_split(np.arange(len(rows)), min(_FILES_A_DAY, len(rows)))):
                folder.write_day(each, rows.take(part), f"{Path(file).stem}-{number}", day.removeprefix("date="))
            folder.delete(name)
