"""What is killed, and when."""

import signal
import time
from contextlib import suppress

import psutil

from tests.jobs.running import Command, runs, until

VICTIMS = ("worker", "JVM", "command", "whole job", "broker")
MOMENTS = ("at work", "in a stop", "in a restore")


def schedule(random, count):
    """Every victim at every moment before any pair comes again."""
    pairs = [(victim, moment) for victim in VICTIMS for moment in MOMENTS]
    return [pairs[index] for _ in range(0, count, len(pairs)) for index in random.permutation(len(pairs))][:count]


class Deployment:
    """A live job under a supervisor, which runs the same command again whenever it has ended."""

    def __init__(self, live, broker, random):
        self._live, self._broker, self._random = live, broker, random
        self.runs = []

    @property
    def job(self) -> Command:
        return self.runs[-1]

    def start(self):
        self.runs.append(self._live.start("--parallelism", 2))

    def until_it_has_worked(self, feed_on):
        """Until the summary has moved. The job may not end by itself meanwhile."""
        before = self._live.counted()
        feed_on()
        self.job.until(lambda: self._live.counted() > before, "more reports to be counted")

    def kill(self, victim, moment, feed_on):
        if moment == "in a restore":
            self.job.kill()
            feed_on()
            self.start()
            self.job.until(self.job.workers, "a worker")
            time.sleep(self._random.uniform(0, 5))
        else:
            self.until_it_has_worked(feed_on)
            time.sleep(self._random.uniform(0, 2))
        doomed = self._processes(victim)
        if moment == "in a stop":
            self.job.process.send_signal(signal.SIGTERM)
            time.sleep(self._random.uniform(0, 1))
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if victim == "broker":
            self._broker.kill()
            self._broker.start()
        if moment == "in a stop" or victim not in ("worker", "broker"):
            until(lambda: self.job.process.poll() is not None, lambda: f"the command to end:\n{self.job.said}")
            self.start()  # at once, though a killed command's JVM is still there

    def _processes(self, victim):
        if victim == "worker":
            workers = self.job.until(self.job.workers, "a worker")
            return [workers[int(self._random.random() * len(workers))]]
        everything = self.job.processes()
        return {
            "JVM": [each for each in everything if runs(each, "-cp")],
            "command": [self.job.process],
            "whole job": everything,
            "broker": [],
        }[victim]
