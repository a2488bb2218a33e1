"""The columns that a rule sees."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.identity.declarations import columns_of
from pipeline.identity.flags import flags_of
from pipeline.places.kinds import Kind
from pipeline.stage.batch import Batch
from pipeline.tables import values_of
from pipeline.tracks.stopped import STOPPED_KN


class column(cached_property):
    """Worked out when it is first used. It is read-only, because other rules share it."""

    def __get__(self, reports: Any, owner: Any = None) -> Any:
        values = super().__get__(reports, owner)
        if reports is not None:
            values.flags.writeable = False
        return values


class Reports:
    """NumPy columns for a batch of ships' reports. The docstrings are in the manual."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    def __len__(self) -> int:
        return len(self.batch.new_fixes)

    def of_fixes(self, name: str) -> np.ndarray:
        return self.batch.fixes[name][self.batch.new_fixes]

    def of_windows(self, values: np.ndarray) -> np.ndarray:
        """One value a report, from one a window."""
        return values.repeat(np.diff(self.batch.bounds) - 1)

    def _of_points(self, name: str) -> np.ndarray:
        return self.batch.windows.points[name][self.batch.points_of(self.batch.new_fixes)]

    @cached_property
    def _declared(self) -> dict[str, pa.Array]:
        return columns_of(self.batch.windows.headers["name"], self.batch.windows.names)

    @column
    def mmsi(self) -> np.ndarray:
        """The vessel's MMSI."""
        return self.of_windows(self.batch.windows.headers["mmsi"])

    @column
    def timestamp(self) -> np.ndarray:
        """The time in UTC, as `datetime64[ms]`."""
        return self.of_fixes("t").view("datetime64[ms]")

    @column
    def lat(self) -> np.ndarray:
        """Latitude."""
        return self.of_fixes("lat")

    @column
    def lon(self) -> np.ndarray:
        """Longitude."""
        return self.of_fixes("lon")

    @column
    def sog(self) -> np.ndarray:
        """Speed in knots, as reported or else derived. After a pause it is at least the mean speed of the pause."""
        return self.of_fixes("speed_kn")

    @column
    def stopped(self) -> np.ndarray:
        """Whether that is under half a knot."""
        return self.sog < STOPPED_KN

    @column
    def cog(self) -> np.ndarray:
        """Course in degrees, as reported or else derived."""
        return self._of_points("cog")

    @column
    def heading(self) -> np.ndarray:
        """Heading in degrees, or NaN."""
        return self._of_points("heading")

    @column
    def nav_status(self) -> np.ndarray:
        """The navigational status that the crew set, or -1."""
        return self.of_fixes("nav_status")

    @column
    def ship_type(self) -> np.ndarray:
        """The AIS ship type code as declared, or 0."""
        return self.of_windows(self.batch.windows.headers["ship_type"])

    @column
    def length_m(self) -> np.ndarray:
        """The declared length, or NaN."""
        return self.of_windows(self._declared["length_m"].cast(pa.float32()).to_numpy(zero_copy_only=False))

    @column
    def name(self) -> np.ndarray:
        """The declared name, or an empty text."""
        return self.of_windows(_texts(self._declared["name"]))

    @column
    def flag(self) -> np.ndarray:
        """The flag state as ISO 3166 alpha-3, or an empty text."""
        return self.of_windows(_texts(pa.array(flags_of(self.batch.windows.headers["mmsi"]), pa.string())))

    @column
    def gear(self) -> np.ndarray:
        """The vessel's fishing gear as known by then, or an empty text."""
        return self.of_windows(self.batch.gears)

    @column
    def activity(self) -> np.ndarray:
        """The label of the window that the report came in, such as `underway`, or `unknown`."""
        return self.of_windows(self.batch.activities)

    @column
    def shore_m(self) -> np.ndarray:
        """Distance from the shore."""
        return self.batch.shore_m

    @column
    def place_kind(self) -> np.ndarray:
        """One of `sea`, `inland`, `port`, `anchorage`, `marina` and `work_site`."""
        return np.array([kind.name.lower() for kind in Kind])[self.batch.place_kinds]


def _texts(values: pa.Array) -> np.ndarray:
    return np.array(values_of(values.fill_null("")), np.str_)
