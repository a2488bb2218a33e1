"""Edits of the user's files while a live job runs."""

import json

import pyarrow as pa
import shapely

from jobs.file_watch import FileWatch
from pipeline.engine.config import PipelineConfig
from pipeline.engine.live.editions import Editions, publish
from pipeline.output.folder import Folder
from pipeline.places.zones import Area, Zones
from pipeline.reports import REPORTS
from tests.events.test_lines import steam, track
from tests.jobs.live import Live
from tests.jobs.running import table

SHIP = 227000001


def write_zones(path, **shapes):
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shape.__geo_interface__}
        for name, shape in shapes.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def test_edits_take_effect_and_a_broken_one_does_not_and_a_restore_repeats_nothing(tmp_path, broker):
    zones, listed = write_zones(tmp_path / "zones.geojson", Old=shapely.box(-21, 44, -10, 46)), tmp_path / "watch.txt"
    listed.write_text("227000009\n")
    live = Live(tmp_path, broker, zones)
    live.arguments += ["--list", listed, "--shards", 2]
    reports = REPORTS.conform(pa.Table.from_pandas(track(steam(12)), preserve_index=False))

    def alerts():
        events = table(live.out, "events").reindex(columns=["type", "zone", "version", "severity"])
        found = events[events.severity.notna()].fillna({"zone": ""})
        return sorted(zip(found.type, found.zone, found.version, strict=True))

    with live.start() as job:
        live.send(reports[:180])
        job.until(alerts, "the first visit")
        write_zones(zones, New=shapely.box(-21, 44, -10, 46), Gate=shapely.LineString([(-18, 44), (-18, 46)]))
        listed.write_text(f"{SHIP}\n")
        job.until_it_says("(?s)now uses the edited.*now uses the edited")
        zones.write_text('{"type": "FeatureCollection", "feat')
        job.until_it_says("keeps its last good zones.*zones.geojson")
        live.until_checkpoint(job)
        live.send(reports[180:360])
        job.until(lambda: len(alerts()) == 4, "the new alerts")
        live.until_checkpoint(job)
        job.workers()[0].kill()
        live.send(reports[360:])
        job.until(lambda: len(table(live.out, "crossings")), "the crossing")
        assert job.stop() == 0
    visits = [("zone_visit", "New", 1), ("zone_visit", "Old", 1), ("zone_visit", "Old", 2)]
    assert alerts() == [("listed_vessel", "", 1), *visits]
    assert list(table(live.out, "crossings").line) == ["Gate"] and b"Gate" in (live.out / "zones.geojson").read_bytes()
    live.assert_topics_agree()


def test_a_restore_finds_the_edition_that_it_had(tmp_path):
    out, (first, second, third) = (
        Folder(str(tmp_path)),
        (Zones((Area(n, shapely.box(0, 0, 1, 1), None),)) for n in "ABC"),
    )
    editions = Editions(out, PipelineConfig(zones=first), publish(out, {"zones": first}, keeps_others=False))
    names = [editions.newest, *(publish(out, {"zones": zones}, keeps_others=True) for zones in (second, third))]
    editions.look()
    assert editions.newest == names[-1]
    assert [editions.config_of(name).zones for name in names] == [first, second, third]


def test_an_edit_is_told_once_and_not_while_it_is_being_written(tmp_path):
    (table_of_shapes := tmp_path / "zones.dbf").write_text("a")
    watch, told = FileWatch([tmp_path / "zones.shp"]), []
    for text in (None, "ab", "abc", None, None):
        if text:
            table_of_shapes.write_text(text)
        told.append(watch.has_changed())
    assert told == [False, False, False, True, False]
