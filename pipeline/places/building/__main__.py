"""`python -m pipeline.places.building FOLDER`, where the folder has the three files that docs/places.md lists."""

import sys
from pathlib import Path

import numpy as np

from pipeline.places.building.port_lists import ports_and_sites
from pipeline.places.building.shoreline import land_without_lakes, packed
from pipeline.places.building.town_list import towns_and_names
from pipeline.places.shipped import FOLDER

if __name__ == "__main__":
    reference = Path(sys.argv[1])
    shoreline = packed(land_without_lakes(reference / "natural-earth-lakes.geojson.gz"))
    ports, sites = ports_and_sites(reference, shoreline, Path(__file__).with_name("corrections.toml"))
    arrays = {f"shore-{part}": array for part, array in shoreline._asdict().items()} | {"ports": ports, "sites": sites}
    arrays["towns"], arrays["town-names"] = towns_and_names(shoreline)
    for name, array in arrays.items():
        np.save(FOLDER / f"{name}.npy", array)
        print(f"{name}: {len(array):,} rows, {array.nbytes / 1e6:.1f} MB")
