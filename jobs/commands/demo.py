"""`wakeline demo`: the whole pipeline on a simulated fleet."""

import json
import tempfile
from itertools import count
from pathlib import Path
from typing import Annotated

import pyarrow as pa
import pyarrow.parquet as pq
import typer

from jobs.analysis import Analysis, JobSettings
from jobs.commands.backfill import backfill
from jobs.commands.report import write_report
from jobs.console.server import PORT, serving
from jobs.processes import port_or_any
from pipeline.engine.config import PipelineConfig
from pipeline.formats import ReadSettings
from pipeline.output.folder import Folder
from pipeline.reports import REPORTS
from pipeline.traffic.simulator.demo import HOURS, demo_fleet, demo_zones
from pipeline.traffic.simulator.incidents import CABLE, WATCH_LIST, incident_fleet


def command(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default out/demo, or the next free name.")] = None,
    live: Annotated[bool, typer.Option("--live", help="Through a Kafka broker, with the live console.")] = False,
) -> None:
    """Run the whole pipeline on a simulated fleet, and write its report. It needs no input."""
    names = (Path("out", f"demo-{number}" if number > 1 else "demo") for number in count(1))
    folder = Folder(str(out or next(name for name in names if not name.exists())))
    folder.refuse_if_used()
    reports = pa.concat_tables([demo_fleet(), incident_fleet()]).select(REPORTS.schema.names).sort_by("timestamp")
    print(f"A simulated fleet, not real ships: {len(reports['mmsi'].unique())} vessels over {HOURS} hours.", flush=True)
    with tempfile.TemporaryDirectory(prefix="wakeline-demo-") as scratch:
        zones, archive = Path(scratch, "zones.geojson"), Path(scratch, "simulated-fleet.parquet")
        areas, watch_list = demo_zones(), Path(scratch, "simulated-watch-list.csv")
        zones.write_text(json.dumps(areas | {"features": [*areas["features"], CABLE]}))
        watch_list.write_text(WATCH_LIST)
        analysis = Analysis(JobSettings(zones=zones, lists=[watch_list], parallelism=1), PipelineConfig())
        analysis.about["simulated"] = True
        if live:
            from jobs.commands.live_demo import run_live

            with serving(folder, port=port_or_any(PORT), with_job=True) as address:
                print(f"The console is at {address}", flush=True)
                run_live(reports, folder, analysis, Path(scratch))
        else:
            pq.write_table(reports, archive)
            backfill([str(archive)], ReadSettings(), folder, analysis)
    if folder.summary():
        page = Path(folder.location, "report.html")
        write_report(folder.location, page)
        print(f"Open {page} in a browser.")
