import re
from pathlib import Path

import duckdb
import pytest

from tests.console.conftest import DARK, GROUNDS, MARKUP, TANKER, TRAWLER

PAGE = (Path(__file__).parents[2] / "docs" / "queries.md").read_text()
QUERIES = dict(re.findall(r"^## ([^\n]+)\n.*?```sql\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
EXPECTED = {
    "Time at anchor by port": [{"port": "Port", "vessels": 1, "hours": 8, "median_stay_h": 8}],
    "Time at anchor by port, without zones": [{"port": "Los Angeles and Long Beach", "vessels": 1, "hours": 8}],
    "Fishing hours by zone": [{"zone": GROUNDS, "gear": "trawl", "vessels": 1, "hours": 3}],
    "Fishing in closed zones": [{"zone": GROUNDS, "name": MARKUP, "alerts": 1, "hours": 3}],
    "Vessels that went dark while fishing": [{"mmsi": DARK, "hours": 6.5, "nautical_miles": 10}],
    "Vessels that are not what they declare": [{"mmsi": TRAWLER, "vessel_type": "fishing"}],
    "What each vessel was last doing": [
        {"mmsi": TRAWLER, "activity": "fishing"},
        {"mmsi": TANKER, "activity": "anchored"},
        {"mmsi": DARK, "activity": "fishing"},
    ],
    "Share of points kept": [{"reports": 1023}],
    "Rejects by reason": [{"reason": "jump", "inputs": 1, "example": "a.csv, line 2"}],
}


@pytest.mark.parametrize("heading", [heading for heading in QUERIES if heading != "Set up"])
def test_documented_query(heading, results, monkeypatch):
    monkeypatch.chdir(results)
    with duckdb.connect() as database:
        database.execute(QUERIES["Set up"])
        found = database.execute(QUERIES[heading]).df()
    assert found[list(EXPECTED[heading][0])].to_dict("records") == EXPECTED[heading]
