"""What goes wrong around a job: a worker's quiet death, and a working folder full of the user's own Python."""

import os
from pathlib import Path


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
