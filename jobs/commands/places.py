"""`wakeline places learn`: berths, marinas, anchorages and work sites from the stays in results."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import typer

from pipeline.compression.table import TRACKS
from pipeline.errors import UserError
from pipeline.events.table import EVENTS
from pipeline.output.folder import SUMMARY, Folder
from pipeline.places.learning import learn_places
from pipeline.places.writing import check_new_map, write_features

_COLUMNS = ["event_id", "version", "mmsi", "ship_type", "type", "start", "lat", "lon", "duration_h"]


def command(
    folders: Annotated[list[str], typer.Argument(metavar="DIR...", help="The output of backfill or stream.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new .geojson, .gpkg, .shp or .parquet file.")],
) -> None:
    """Find berths, marinas, anchorages and work sites where vessels have stayed.

    Rename or delete them in QGIS, and give the file to a job as --places.
    """
    check_new_map(out)
    stays = pd.concat(_stays(Folder(folder)) for folder in folders)
    stays = stays.sort_values(["event_id", "version"]).drop_duplicates("event_id", keep="last", ignore_index=True)
    places = learn_places(
        stays.assign(
            moored=stays["type"].str.lower() == "moored",
            ship_type=stays.ship_type.fillna(0),
            hours=stays.duration_h,
        )
    )
    if not places:
        raise UserError(f"No place shows in {len(stays):,} stays: it takes two vessels or more, or one on three days.")
    write_features(out, places)
    print(f"Found {len(places):,} places in {len(stays):,} stays:")
    for kind, count in Counter(properties["kind"] for properties, _ in places).most_common():
        print(f"  {count:>7,}  {kind}")
    print(f"Wrote {out}. Check and rename them, and give the file to backfill or stream as --places.")


def _stays(folder: Folder) -> pd.DataFrame:
    folder.refuse_if_file()
    if folder.summary() is None:
        raise UserError(f"{folder.location} is not a result folder: it has no {SUMMARY}.")
    events = EVENTS.conform(folder.read(EVENTS.name, _COLUMNS) or EVENTS.schema.empty_table()).select(_COLUMNS)
    stays = events.filter(pc.is_in(pc.utf8_lower(events["type"]), pa.array(["anchored", "moored"]))).to_pandas()
    if tracks := folder.read(TRACKS.name, ["mmsi", "ship_type"]):  # a type is often first heard after a stay has begun
        declared = tracks.to_pandas().groupby("mmsi").ship_type.max()
        stays["ship_type"] = stays.ship_type.fillna(stays.mmsi.map(declared))
    return stays
