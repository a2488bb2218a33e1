"""How fast, when and for which ships a zone's speed limit is, as its properties say."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pipeline.places.closures import number_of
from pipeline.places.seasons import Season, season_of

SPEED_PROPERTIES = ("max_speed_kn", "speed_from", "speed_to", "min_length_m")


@dataclass(frozen=True)
class SpeedLimit(Season):
    max_speed_kn: float = field(kw_only=True)
    min_length_m: float = field(default=0.0, kw_only=True)

    def applies(self, t: np.ndarray, length_m: np.ndarray) -> np.ndarray:
        """A limit with a least length does not bind a vessel whose length is unknown (NaN)."""
        # Lengths are stored in single precision, in which 19.8 is less than 19.8.
        return self.in_season(t) & (np.nan_to_num(length_m).astype(np.float32) >= np.float32(self.min_length_m))

    def properties(self) -> dict[str, Any]:
        """What `speed_limit_of` reads back."""
        least = {"min_length_m": self.min_length_m} if self.min_length_m else {}
        return {"max_speed_kn": self.max_speed_kn} | self.season_properties("speed") | least


def speed_limit_of(properties: Mapping[str, Any]) -> SpeedLimit | None:
    """From properties with plain keys and no empty values. Raises ValueError with the cause."""
    if "max_speed_kn" not in properties:
        return None
    knots = re.sub(r"(?i) ?(knots?|kts?|kn)$", "", str(properties["max_speed_kn"]).strip())
    return SpeedLimit(
        *season_of(properties, "speed"),
        max_speed_kn=number_of("max_speed_kn", knots, 1, 100, "knots"),
        min_length_m=number_of("min_length_m", properties.get("min_length_m", 0), 0, 500),
    )
