"""Completes rows of `events`: each gets its flag and place, and an alert its severity and reason."""

from dataclasses import fields
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.alerts.cases import Case
from pipeline.alerts.severity import NEAR_ZONE_M, verdict
from pipeline.events.table import EVENTS
from pipeline.identity.flags import flags_of
from pipeline.places.gazetteer import Gazetteer
from pipeline.places.ports import port_distances_m
from pipeline.places.shore import shore_m
from pipeline.places.zones import Zones

_FACTS = {field.name: field.default for field in fields(Case)}


class Judge:
    def __init__(self, gazetteer: Gazetteer, zones: Zones | None) -> None:
        self._gazetteer, self._zones = gazetteer, zones or Zones()

    def complete(self, activities: pa.Table | None, *alerts: pa.Table | None) -> pa.Table | None:
        """Alerts may have further columns, from `with_facts`."""
        tables = [] if activities is None else [activities]
        tables += [self._judged(rows) for rows in alerts if rows is not None]
        if not tables:
            return None
        rows = pa.concat_tables(tables)
        # Both versions of an event have one position.
        spots, spot_of = np.unique(np.array([1, 1j]) @ _positions(rows), return_inverse=True)
        places = pa.array(self._gazetteer.describe(spots.real, spots.imag)).take(spot_of)
        off_m = shore_m(spots.real, spots.imag)[spot_of]
        return _with(rows, flag=flags_of(rows["mmsi"].to_numpy()), shore_m=off_m, place=places)

    def _judged(self, rows: pa.Table) -> pa.Table:
        where, alerts = self._gazetteer.locate(*_positions(rows)), _known(rows["type"], "")
        facts = {name: _known(rows[name], _FACTS[name]) for name in rows.column_names if name in _FACTS}
        facts |= {"shore_m": where["shore_m"].tolist(), "kind": where["kind"].tolist()}
        if alerts[0] == "loitering":
            facts["port_m"] = port_distances_m(*_positions(rows))
        if self._zones.areas and alerts[0] in ("gap", "loitering"):
            facts["closed_zone"] = self._closed_zones(rows)
        cases = map(Case, *(facts.get(name, repeat(default)) for name, default in _FACTS.items()))
        severities, reasons = zip(*map(verdict, alerts, cases), strict=True)
        return _with(rows.select(EVENTS.schema.names), severity=severities, reason=reasons)

    def _closed_zones(self, rows: pa.Table) -> list[str | None]:
        starts, times = _positions(rows), rows["start"].cast(pa.int64()).to_numpy()
        ends = np.where(np.isnan(ends := _positions(rows, "end_")), starts, ends)
        mmsis = rows["mmsi"].to_numpy()
        near = (self._zones.closed_within(lat, lon, NEAR_ZONE_M, times, mmsis) for lat, lon in (starts, ends))
        return [start or end for start, end in zip(*near, strict=True)]


def _known(values: pa.ChunkedArray, default: Any) -> list[Any]:
    if values.null_count:
        return [default if value is None else value for value in values.to_pylist()]
    return values.to_numpy().tolist()


def _positions(rows: pa.Table, prefix: str = "") -> np.ndarray:
    return np.array([rows[prefix + axis].to_numpy() for axis in ("lat", "lon")])


def _with(rows: pa.Table, **columns: Any) -> pa.Table:
    for name, values in columns.items():
        field = EVENTS.schema.field(name)
        values = values if isinstance(values, pa.Array) else pa.array(values, field.type)
        rows = rows.set_column(EVENTS.schema.get_field_index(name), field, values)
    return rows
