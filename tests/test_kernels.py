"""The cache of compiled kernels."""

import os
import subprocess
import sys
from pkgutil import resolve_name

import pytest

from pipeline import cache
from pipeline.kernel_list import listed, type_of


def test_an_edit_to_a_helper_in_another_file_compiles_the_kernel_again(tmp_path):
    (package := tmp_path / "own").mkdir()
    (package / "limits.py").write_text("LIMIT = 1")
    opening = "from pipeline.kernels import compiled, part_of_kernel\n"
    (package / "inner.py").write_text(f"{opening}from own import limits\n@part_of_kernel\ndef f(): return limits.LIMIT")
    (package / "outer.py").write_text(f"{opening}from own.inner import f\n@compiled\ndef g(): return f()")

    def answer_and_hits():
        script = "from own.outer import g; print(g(), len(g.stats.cache_hits))"
        env = os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1", "WAKELINE_CACHE": ""}
        return subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True).stdout.split()

    assert [answer_and_hits(), answer_and_hits()] == [["1", "0"], ["1", "1"]]
    (package / "limits.py").write_text("LIMIT = 2")
    assert answer_and_hits() == ["2", "0"]


@pytest.mark.parametrize("chosen", [None, "cache", "wall/cache"])
def test_with_a_read_only_install_and_home(tmp_path, chosen):
    """Files stand where the folders would have to be made, which stops root too."""
    for folder in ("own", "tmp"):
        (tmp_path / folder).mkdir()
    for wall in ("wall", "own/__pycache__"):
        (tmp_path / wall).touch()
    (tmp_path / "own/one.py").write_text("from pipeline.kernels import compiled\n@compiled\ndef f(): return 1")
    script = (
        "import jobs, matplotlib; from own.one import f; print(f(), len(f.stats.cache_hits), matplotlib.get_cachedir())"
    )
    env = {
        "HOME": f"{tmp_path}/wall/home",
        "TMPDIR": f"{tmp_path}/tmp",
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
    }
    env |= {"WAKELINE_CACHE": str(tmp_path / chosen)} if chosen else {}
    used = tmp_path / ("cache" if chosen == "cache" else f"tmp/wakeline-cache-{os.getuid()}")
    for hits in (0, 1):
        done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
        assert (done.stdout, done.stderr) == (f"1 {hits} {used}/matplotlib\n", "")
    assert any(used.glob("kernels/*/*.nbi"))


def test_a_temporary_cache_that_others_can_write_to_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (planted := tmp_path / f"wakeline-cache-{os.getuid()}").mkdir()
    planted.chmod(0o777)
    assert cache._temporary_cache.__wrapped__() != planted


def test_missing_kernels_are_compiled_ahead_in_the_forms_that_a_run_calls(tmp_path):
    script = """
import os, numpy as np
os.sched_getaffinity = lambda _: {0, 1}
from models.families import kernels
from pipeline.kernel_list import compile_missing
compile_missing()
kernels.dense(np.ones((1, 2), "f4"), np.ones((2, 3), "f4"), np.ones(3, "f4"))
print(len(kernels.dense.stats.cache_hits), len(kernels.dense.stats.cache_misses))
"""
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True).stdout == "1 0\n"


def test_the_list_of_kernels_is_current():
    """`python -m benchmarks.list_kernels` writes it."""
    for name, forms in listed().items():
        for form in forms:
            assert len(list(map(type_of, form))) == resolve_name(name).py_func.__code__.co_argcount, name
