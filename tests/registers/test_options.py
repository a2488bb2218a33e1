import pytest

from jobs.side_files import SideFiles, with_side_files
from pipeline.engine.config import PipelineConfig
from pipeline.errors import UserError
from pipeline.identity.fleet_register import FleetRegister
from pipeline.identity.watch_lists import WatchLists
from tests.formats.samples import written


def test_side_files_reach_the_stages_and_the_fingerprint(tmp_path):
    files = SideFiles(
        registry=written(tmp_path / "fleet.csv", "mmsi,gear\n219000001,OTB"),
        lists=[written(tmp_path / "watch.txt", "219000001")],
    )
    config = with_side_files(PipelineConfig(), files, (), (said := []).append)
    assert config.setup().get(FleetRegister).lookup(219000001).gear.tolist() == ["trawl"]
    assert config.setup().get(WatchLists).match(219000001).lists.tolist() == ["watch"]
    assert [line.partition(":")[0] for line in said] == ["fleet.csv", "watch.txt"]
    written(files.lists[0], "219000002")
    assert with_side_files(config, files, (), said.append).fingerprint() != config.fingerprint()


def test_a_mapping_needs_zones():
    with pytest.raises(UserError, match="need --zones"):
        SideFiles(zone_properties="max_speed_kn=10")
