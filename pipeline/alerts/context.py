"""What the severity rules know of an alert."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.identity.crafts import FISHER, UNKNOWN_CRAFT, craft_of
from pipeline.places.kinds import Kind
from pipeline.places.ports import SHELTERED_M, port_distances_m
from pipeline.places.zones import Zones
from pipeline.tables import values_of
from pipeline.usual.habit import Habit, Usual

_NEAR_ZONE_M = 20_000
"""A fishing vessel steams this far in little more than an hour."""
_ONE_SPOT_M = 1000
_PLACES = {
    Kind.INLAND: "on a river or canal",
    Kind.PORT: "in port",
    Kind.ANCHORAGE: "at an anchorage",
    Kind.MARINA: "in a marina",
    Kind.WORK_SITE: "at a work site",
}
_STATUSES = {0: "underway", 1: "at anchor", 5: "moored", 6: "aground", 7: "fishing", 8: "under sail"}


class AlertColumns(dict[str, list[Any]]):
    """Some rows of one alert, with `WHERE` each began. A column is worked out when it is first asked for."""

    def __init__(self, rows: pa.Table, where: np.ndarray, zones: Zones) -> None:
        super().__init__(shore_m=where["shore_m"].tolist(), kind=where["kind"].tolist())
        self.rows, self.names, self._zones = rows, set(rows.column_names), zones

    def __missing__(self, name: str) -> list[Any]:
        if name == "port_m":
            self[name] = list(port_distances_m(*positions(self.rows)))
        elif name == "closed_zone":
            self[name] = self._closed_zones()
        else:
            self[name] = values_of(self.rows[name])
        return self[name]

    def _closed_zones(self) -> list[str | None]:
        starts, times = positions(self.rows), self.rows["start"].cast(pa.int64()).to_numpy()
        ends = np.where(np.isnan(ends := positions(self.rows, "end_")), starts, ends)
        mmsis = self.rows["mmsi"].to_numpy()
        near = (self._zones.closed_within(lat, lon, _NEAR_ZONE_M, times, mmsis) for lat, lon in (starts, ends))
        return [start or end for start, end in zip(*near, strict=True)]


@dataclass(frozen=True)
class AlertContext:
    """Its attributes are the row's columns of `events`, the alert's own facts, the properties below, and:

    - `kind`, that of the place where it began;
    - `port_m`, the distance from there to the nearest port;
    - `closed_zone`, the name of one that is near its start or end, or None.
    """

    columns: AlertColumns
    row: int
    habit: Habit | None = None

    def __getattr__(self, name: str) -> Any:
        return self.columns[name][self.row]

    @property
    def usual(self) -> Usual:
        vessels, times, passages = self.columns["usual"][self.row]
        return Usual(int(vessels), times, passages)

    @property
    def is_usual(self) -> bool:
        return self.habit is not None and self.habit.is_usual(self.usual)

    @property
    def is_rare(self) -> bool:
        return self.habit is not None and self.habit.is_rare(self.usual)

    @cached_property
    def craft(self) -> str:
        """As declared. A vessel that declares nothing is a fishing vessel if the fact `fishes` says so."""
        declared = craft_of(self.ship_type)
        fishes = declared == UNKNOWN_CRAFT and "fishes" in self.columns.names and self.fishes
        return FISHER if fishes else declared

    @property
    def other_craft(self) -> str:
        return craft_of(self.other_ship_type)

    @property
    def crafts(self) -> set[str]:
        return {self.craft, self.other_craft}

    @property
    def is_inshore(self) -> bool:
        """Near the shore, vessels stop, meet and switch off for a hundred ordinary reasons."""
        return self.shore_m < SHELTERED_M

    @property
    def is_sheltered(self) -> bool:
        return self.is_inshore or self.kind != Kind.SEA

    @property
    def is_in_port(self) -> bool:
        return self.kind in (Kind.PORT, Kind.MARINA)

    @property
    def held_position(self) -> bool:
        """For an alert that has the fact `moved_m`."""
        return self.moved_m < _ONE_SPOT_M

    @property
    def where(self) -> str:
        if self.kind != Kind.SEA:
            return _PLACES[Kind(self.kind)]
        return "close to the shore" if self.is_inshore else self.offshore

    @property
    def offshore(self) -> str:
        return f"{self.shore_m / 1000:,.0f} km offshore"

    @property
    def apart(self) -> str:
        """For a closed event."""
        return f"{self.distance_m / 1000:,.0f} km"

    @property
    def status(self) -> str:
        return _STATUSES.get(self.nav_status, "unknown")


def positions(rows: pa.Table, prefix: str = "") -> np.ndarray:
    return np.array([rows[prefix + axis].to_numpy() for axis in ("lat", "lon")])
