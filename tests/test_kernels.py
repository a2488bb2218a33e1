"""The cache of compiled kernels."""

import os
import subprocess
import sys

import pytest

from pipeline import cache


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
