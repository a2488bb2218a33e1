"""What is known of a vessel without any model: what it declares, and what the user's registry says, which wins."""

from dataclasses import dataclass

import numpy as np

from pipeline.identity.crafts import FISHING_TYPE
from pipeline.identity.declarations import declared, declared_numbers
from pipeline.identity.fleet_register import FleetRegister
from pipeline.tracks.batches import Windows


@dataclass(frozen=True)
class Known:
    """One value for each window."""

    ship_type: np.ndarray
    """The AIS code, or 0. A vessel with a known gear is a fishing vessel, unless it is registered as another type."""
    is_registered: np.ndarray
    """The type is the registry's."""
    gear: np.ndarray
    """Empty if unknown."""
    length_m: np.ndarray
    """NaN if unknown."""

    def select(self, which: np.ndarray) -> "Known":
        return Known(*(values[which] for values in vars(self).values()))


def known_of(windows: Windows, registry: FleetRegister) -> Known:
    headers = windows.headers
    ship_type, is_registered = headers["ship_type"].copy(), np.zeros(len(headers), bool)
    gear, length_m, imo = np.full(len(headers), ""), np.full(len(headers), np.nan, np.float32), np.zeros(len(headers))
    if headers["name"].any():
        keys, places = np.unique(headers["name"], return_inverse=True)
        gear = np.array(declared("declared_gear", keys, windows.names))[places]
        length_m = declared_numbers("length_m", keys, windows.names)[places]
        if len(registry.vessels):
            imo = declared_numbers("imo", keys, windows.names, 0)[places]
    if len(registry.vessels):
        own = registry.lookup(headers["mmsi"], imo)
        is_registered = own.ship_type > 0
        ship_type = np.where(is_registered, own.ship_type, ship_type)
        gear = np.where(own.gear != "", own.gear.astype(str), gear)
        length_m = np.where(own.length_m > 0, own.length_m, length_m)
    ship_type[(gear != "") & ~is_registered] = FISHING_TYPE
    return Known(ship_type, is_registered, gear, np.where(length_m > 0, length_m, np.nan).astype(np.float32))
