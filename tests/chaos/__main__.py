import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import typer

from jobs.kafka.broker import Broker
from jobs.processes import interrupt_on_termination
from pipeline.output.folder import Folder
from tests.chaos.checks import faults_of, still_open
from tests.chaos.feed import PARTITIONS, Sender, untidy_feed
from tests.chaos.kills import Deployment, schedule
from tests.chaos.storage import storage_faults
from tests.jobs.feed import write_zones
from tests.jobs.live import Live
from tests.jobs.running import table


def main(seed: int = 0, kills: int = 30, interruptions: int = 3):
    """`kills` hit a live job, and up to `interruptions` hit each append and compaction. 0 leaves that part out.

    The seed fixes the feed, the kills and the pauses before them. What a kill interrupts depends on the machine.
    """
    interrupt_on_termination()
    work = Path(tempfile.mkdtemp(prefix="wakeline-chaos-"))
    print(f"Seed {seed}. If anything is wrong, the files stay in {work}", flush=True)
    faults = live_faults(work, np.random.default_rng(seed), kills) if kills else []
    faults += storage_faults(work, np.random.default_rng(seed), interruptions) if interruptions else []
    print("\n".join(faults) or "No row was lost or doubled, and all counts agree.")
    if faults:
        raise typer.Exit(1)
    shutil.rmtree(work)


def live_faults(work, random, kills):
    feed = untidy_feed(random)
    with Broker(work / "broker", settings={"num.partitions": str(PARTITIONS)}) as broker:
        live = Live(work, broker.address, write_zones(work / "zones.geojson"))
        deployment = Deployment(live, broker, random)
        try:
            run(deployment, live, feed, schedule(random, kills))
        finally:
            for job in deployment.runs:
                job.kill()
        faults = list(faults_of(live, feed))
    summary, events = Folder(str(live.out)).summary(), table(live.out, "events")
    print({name: summary[name] for name in ("reports_read", "reports_pending", "reports_accepted", "rejected")})
    print(dict(Counter(events.loc[events["is_closed"], "type"])))
    return faults


def run(deployment, live, feed, kills):
    started_s, share = time.monotonic(), len(feed.messages) // (len(kills) + 2)
    live.access.ensure_topics([live.topic])
    sender = Sender(live.access, live.topic, feed.messages + feed.closing)

    def feed_on():
        sender.allowed += share

    sender.start()
    deployment.start()
    deployment.until_it_has_worked(feed_on)
    for number, (victim, moment) in enumerate(kills, 1):
        deployment.kill(victim, moment, feed_on)
        print(f"{time.monotonic() - started_s:5.0f} s  {number:2}. {victim}, {moment}: {live.counted():,}", flush=True)
    sender.allowed = len(feed.messages) + len(feed.closing)
    sender.join()
    assert sender.confirmed == sender.allowed
    job = deployment.job
    job.until(lambda: live.counted() >= feed.reports, "the last reports")
    job.until(lambda: not still_open(table(live.out, "events")), "every event to close")
    live.until_checkpoint(job)
    assert job.stop() == 0, job.said


app = typer.Typer(pretty_exceptions_enable=False, add_completion=False)
app.command()(main)
app()
