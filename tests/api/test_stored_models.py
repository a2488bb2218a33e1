"""Model folders of every format version are served. A folder in stored/ is never written again."""

from pathlib import Path

import pytest

import wakeline
from pipeline.reports import REPORTS
from pipeline.traffic.simulator.demo import demo_fleet


@pytest.mark.parametrize("version", [1])
def test_stored_models_are_served(version):
    folders = {"model": "activity", "vessel_type_model": "vessel_type", "gear_model": "gear"}
    models = {option: Path(__file__).with_name("stored") / f"{kind}-{version}" for option, kind in folders.items()}
    results = wakeline.analyse(demo_fleet().select(REPORTS.schema.names), **models)
    trawlers = results.vessels[results.vessels["name"].str.startswith("SIM TRAWLER")]
    assert trawlers[["vessel_type", "gear"]].drop_duplicates().values.tolist() == [["fishing", "trawl"]]
    assert {"anchored", "moored", "underway", "fishing"} <= set(results.events["type"])
