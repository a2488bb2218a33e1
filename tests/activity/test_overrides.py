"""`activities` keeps the network's own probabilities, and says what decided each label."""

import numpy as np
import pyarrow as pa

from models.serving import ModelFolders, ServedModels
from pipeline.activity.overrides import OVERRIDES
from pipeline.engine.config import PipelineConfig
from pipeline.engine.stages import Engine
from pipeline.rows import to_rows
from pipeline.stage.outputs import Outputs
from pipeline.traffic.simulator import fleet
from tests.engine.archives import archived
from tests.events.voyages import Leg, voyage


def test_a_network_that_is_certain_of_fishing_on_a_cargo_ship_is_overruled_in_the_open():
    models, track = ServedModels(ModelFolders()), voyage(Leg(6, 14, None), mmsi=227000001, lat=45, ship_type=70)
    certain = np.eye(len(models.classes), dtype=np.float32)[models.classes.index("fishing")]
    models.classify = lambda windows: np.tile(certain, (len(windows), 1))
    engine, out = Engine(PipelineConfig(), models, lambda *_: ""), Outputs()
    engine.run(engine.tracker.feed(*to_rows(pa.Table.from_pandas(track.drop(columns=["label", "gear"])))), out)
    rows = pa.concat_tables(out.tables["activities"]).to_pandas()
    assert set(rows.activity) == {"underway"} and set(rows.p_fishing) == {1} and "network" not in set(rows.decided_by)


def test_the_network_is_credited_with_its_own_answers_and_no_others():
    rows = archived(fleet(30, 12, seed=1)).rows("activities").to_pandas()
    known = rows[rows.activity != "unknown"]
    own = known.filter(like="p_").idxmax(axis=1).str.removeprefix("p_")
    assert ((known.decided_by == "network") == (known.activity == own)).all()
    assert {"network"} < set(known.decided_by) <= {"network", *(override.__name__ for override in OVERRIDES)}
    assert set(rows.decided_by[rows.activity == "unknown"]) == {"too_little_data"}
