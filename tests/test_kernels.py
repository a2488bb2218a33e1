"""The cache of compiled kernels."""

import os
import subprocess
import sys


def test_an_edit_to_a_helper_in_another_file_compiles_the_kernel_again(tmp_path):
    (package := tmp_path / "own").mkdir()
    (package / "limits.py").write_text("LIMIT = 1")
    opening = "from pipeline.kernels import compiled, part_of_kernel\n"
    (package / "inner.py").write_text(f"{opening}from own import limits\n@part_of_kernel\ndef f(): return limits.LIMIT")
    (package / "outer.py").write_text(f"{opening}from own.inner import f\n@compiled\ndef g(): return f()")

    def answer_and_hits():
        script = "from own.outer import g; print(g(), len(g.stats.cache_hits))"
        env = os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True).stdout.split()

    assert [answer_and_hits(), answer_and_hits()] == [["1", "0"], ["1", "1"]]
    (package / "limits.py").write_text("LIMIT = 2")
    assert answer_and_hits() == ["2", "0"]
