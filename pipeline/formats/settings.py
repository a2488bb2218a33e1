"""What a user can tell the readers about files that do not explain themselves."""

from dataclasses import dataclass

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

    def __post_init__(self) -> None:
        super().__post_init__()
        chosen_columns(self.columns)
