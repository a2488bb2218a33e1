"""Appends, questions, users' rules and users' files, as whole commands on a small input and on the day."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import shapely

from benchmarks.archives import backfill, results_of
from benchmarks.inputs import Figures, Inputs, some_tracks
from benchmarks.release import python, wakeline

_SMALL_REPORTS, _ZONES, _LINES, _LISTED_ONE_IN = 3_000, 1_000, 200, 100
_AT = """
import sys, time, wakeline
results = wakeline.open(sys.argv[1])
start_s = time.perf_counter()
assert len(results.at(sys.argv[2]))
print(time.perf_counter() - start_s)
"""
_RULES = """
import numpy as np
import wakeline

@wakeline.rule("fast_inshore", lasting_min=10, severity="low", reason="It ran at over 25 knots near the shore.")
def fast_inshore(r):
    return (r.sog > 25) & (r.shore_m < 3000)

@wakeline.rule("tanker_stopped", lasting_min=60, severity="high", reason="A tanker lay still far from land.")
def tanker_stopped(r):
    return np.isin(r.ship_type, range(80, 90)) & r.stopped & (r.shore_m > 20_000)
"""


def small(inputs: Inputs) -> Figures:
    pq.write_table(some_tracks(inputs.feed(), _SMALL_REPORTS), archive := inputs.scratch / "small.parquet")
    yield "plain", backfill("today", archive, results := inputs.scratch / "small-results")
    yield from _commands(archive, results, inputs.scratch / "small")


def large(inputs: Inputs) -> Figures:
    yield from _commands(inputs.feed(), results_of(inputs, "today"), inputs.scratch / "large")


def _commands(archive: Path, results: Path, folder: Path) -> Figures:
    folder.mkdir()
    reports = pq.read_table(archive)
    middle = reports.take(pc.sort_indices(reports["timestamp"])[len(reports) // 2 :][:1]).to_pylist()[0]
    place, moment = f"--at={middle['lat']},{middle['lon']}", middle["timestamp"].isoformat()
    yield "near_s", wakeline("today", "near", results, place, "--time", moment, "--within-m", "5000").seconds
    yield "at_s", float(python("today", "-c", _AT, results, moment)[1])

    (rules := folder / "rules.py").write_text(_RULES)
    yield "rules_s", backfill("today", archive, folder / "with-rules", "--rules", rules)["seconds"]
    if failed := json.loads((folder / "with-rules" / "summary.json").read_text()).get("failed_rules"):
        raise RuntimeError(f"A rule was stopped, so its time means nothing: {failed}")

    counts = _write_users_files(reports, folder)
    options = "--zones", folder / "zones.geojson", "--registry", folder / "registry.csv", "--list", folder / "list.txt"
    yield "files", counts | {"seconds": backfill("today", archive, folder / "with-files", *options)["seconds"]}

    is_early = pc.less(reports["timestamp"], pa.scalar(middle["timestamp"], reports["timestamp"].type))
    for name, rows, append in (("first_half", is_early, []), ("append", pc.invert(is_early), ["--append"])):
        pq.write_table(reports.filter(rows), half := folder / f"{name}.parquet", row_group_size=500_000)
        yield f"{name}_s", backfill("today", half, folder / "appended", *append)["seconds"]


def _write_users_files(reports: pa.Table, folder: Path) -> dict[str, float]:
    """Zones and lines of about 6 km across, in places that vessels pass, and a registry of every vessel."""
    places = np.column_stack([reports["lon"], reports["lat"]])[:: max(1, len(reports) // 50_000)]
    places = np.unique(np.rint(places[(np.abs(places) < [179, 89]).all(axis=1)] * 20), axis=0) / 20
    places = np.random.default_rng(0).permutation(places)
    zones = shapely.buffer(shapely.points(places[:_ZONES]), 0.03)
    lines = shapely.linestrings(np.stack([places[-_LINES:] - 0.02, places[-_LINES:] + 0.02], axis=1))
    zone_kinds: list[dict[str, object]] = [{"closed": True}, {"max_speed_kn": 10}, *[{}] * 8]
    line_kinds: list[dict[str, object]] = [{"kind": "cable"}, {}]
    features = [
        {
            "type": "Feature",
            "properties": {"name": f"{shape.geom_type} {number}"} | kinds[number % len(kinds)],
            "geometry": shape.__geo_interface__,
        }
        for shapes, kinds in ((zones, zone_kinds), (lines, line_kinds))
        for number, shape in enumerate(shapes)
    ]
    (folder / "zones.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    mmsis = [mmsi for mmsi in reports["mmsi"].unique().to_pylist() if 200_000_000 <= mmsi < 800_000_000]
    rows = [f"{mmsi},{20 + mmsi % 80},{'yes' if mmsi % 2 else 'no'}\n" for mmsi in mmsis]
    (folder / "registry.csv").write_text("".join(["mmsi,length_m,licence\n", *rows]))
    (folder / "list.txt").write_text("".join(f"{mmsi}\n" for mmsi in mmsis[::_LISTED_ONE_IN]))
    return {"zones": len(zones), "lines": len(lines), "registered": len(mmsis), "listed": len(mmsis[::_LISTED_ONE_IN])}
