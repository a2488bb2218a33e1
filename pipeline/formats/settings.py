"""What a user can tell the readers about files that do not explain themselves."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pyarrow as pa

from pipeline.errors import UserError
from pipeline.formats.values.ids import ids
from pipeline.formats.values.names import chosen_columns
from pipeline.formats.values.times import DATE_ORDERS
from pipeline.settings import Settings, setting


@dataclass(frozen=True)
class ReadSettings(Settings):
    columns: str | None = setting(
        None,
        "Names of unusual columns, as mmsi=ship,timestamp=seen,lat=y,lon=x, or numbers for a CSV file with no header. "
        "Common names are found without it. A field may state its unit, as in sog_kmh=speed.",
    )
    date_order: str | None = setting(
        None,
        "How to read 05/03/2024: day, month or year first. Needed only when the files do not show it.",
        choices=DATE_ORDERS,
    )
    year: int | None = setting(None, "The year, for files whose times have none.", low=1971, high=2200)
    one_vessel: str | None = setting(None, "An MMSI or a name, for a track that has no id column, such as a GPX file.")

    def __post_init__(self) -> None:
        if isinstance(self.one_vessel, Integral):
            object.__setattr__(self, "one_vessel", str(self.one_vessel))
        super().__post_init__()
        chosen_columns(self.columns)
        if self.one_vessel is not None and np.isnan(ids(pa.array([self.one_vessel]), any_text=True)[0][0]):
            raise UserError(f"--one-vessel takes an MMSI or a name, not {self.one_vessel!r:.40}.")

    @property
    def spared(self) -> tuple[str, ...]:
        """The required fields that an input may lack."""
        return ("mmsi",) if self.one_vessel else ()
