"""On the workers' PYTHONPATH, this forces the death that Beam misses: a bundle is reported done, and its data is lost.

The worker that finds the file `$WAKELINE_TEST_DEATH` takes it, and dies in that way.
"""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path


class LostOutput:
    def put(self, element):
        threading.Timer(3, os.kill, [os.getpid(), signal.SIGKILL]).start()

    def get(self, *_, **__):
        threading.Event().wait()

    get_nowait = get


def await_order(order):
    while True:
        time.sleep(0.02)
        channel = getattr(sys.modules.get("apache_beam.runners.worker.data_plane"), "_GrpcDataChannel", None)
        if channel:
            with suppress(FileNotFoundError):
                Path(order).unlink()
                channel._to_send = property(lambda _: LostOutput(), lambda *_: None)
                return


def watch():
    threading.Thread(target=await_order, args=[os.environ["WAKELINE_TEST_DEATH"]], daemon=True).start()


if "pyflink.fn_execution.beam.beam_boot" in sys.orig_argv:
    watch()
if "jobs.flink.patches.fork_server" in sys.orig_argv:
    os.register_at_fork(after_in_child=watch)
