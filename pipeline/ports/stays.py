"""A batch's stays and short stops, with what the maps say of each one's place."""

import numpy as np

from pipeline.activity.roles import ANCHORED, MOORED
from pipeline.places.berths import QUAY_M
from pipeline.places.gazetteer import Gazetteer
from pipeline.places.kinds import Kind
from pipeline.places.ports import nearest_ship_ports
from pipeline.places.shore import are_inland
from pipeline.ports.records import STAY
from pipeline.state.arrays import chosen, concatenated, conformed

_PIER_M = 150.0
"""A position on land that is this near the sea is at a pier, and not up a river."""


def placed_stays(spans: np.ndarray, roles: np.ndarray, stops: np.ndarray, gazetteer: Gazetteer) -> np.ndarray:
    """Rows of `STAY` in the order of the windows. A stop comes after any stay that it overlaps."""
    if not len(stops) and not (roles >= ANCHORED).any():
        return stops
    stays = conformed(spans[roles >= ANCHORED], STAY)
    stays["moored"] = roles[roles >= ANCHORED] == MOORED
    stays = concatenated([stays, stops])
    stays = chosen(stays, np.lexsort((np.where(stays["is_stop"], stays["end"], stays["start"]), stays["window"])))
    lat, lon = stays["lat"].copy(), stays["lon"].copy()
    where = gazetteer.locate(lat, lon)
    stays["port"], stays["shore_m"], stays["place"] = where["port"], where["shore_m"], where["kind"]
    stays["is_wild"], is_quay = where["is_wild"], np.isin(where["kind"], (Kind.PORT, Kind.MARINA))
    if (which := where["kind"] == Kind.INLAND).any():
        is_upriver = are_inland(lat[which], lon[which], _PIER_M)
        stays["place"][which] = np.where(is_upriver, Kind.INLAND, Kind.SEA)
    if (which := (where["port"] == 0) & (where["kind"] != Kind.WORK_SITE)).any():
        stays["nearest_port"][which] = nearest_ship_ports(lat[which], lon[which])
    if is_quay.any():
        stays["is_across_water"][is_quay] = gazetteer.is_across_water(lat[is_quay], lon[is_quay])
    return chosen(stays, ~stays["is_stop"] | is_quay | (where["shore_m"] < QUAY_M))
