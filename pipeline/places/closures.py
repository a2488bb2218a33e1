"""When, how far out, and to which gears and flags a zone is closed, as its properties say."""

import difflib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from iso3166 import countries

from pipeline.identity.flags import flags_of
from pipeline.places.features import plain_word
from pipeline.places.seasons import Season, season_of
from pipeline.places.shore import shore_m

CLOSURE_PROPERTIES = ("closed", "closed_from", "closed_to", "closed_gears", "closed_except_flags", "closed_within_m")
_YES_OR_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "1.0": True, "0.0": False}


@dataclass(frozen=True)
class Closure(Season):
    gears: tuple[str, ...] = ()
    """None listed means all, known or not."""
    except_flags: tuple[str, ...] = ()
    within_m: float | None = None
    """Of the shore."""

    def bans_flags(self, mmsis: np.ndarray) -> np.ndarray:
        """A number that names no country is not let off."""
        if not self.except_flags:
            return np.ones(len(mmsis), np.bool_)
        return np.array([flag not in self.except_flags for flag in flags_of(mmsis).to_pylist()], np.bool_)

    def reaches(self, lat: np.ndarray, lon: np.ndarray, margin_m: float = 0) -> np.ndarray:
        return shore_m(lat, lon) <= self.within_m + margin_m if self.within_m else np.ones(len(lat), np.bool_)

    def bans_gears(self, gears: np.ndarray) -> np.ndarray:
        return np.array([not self.gears or plain_word(gear) in self.gears for gear in gears.tolist()], np.bool_)

    def properties(self) -> dict[str, Any]:
        """What `closure_of` reads back."""
        written = {"closed": True} | self.season_properties("closed")
        limits = zip(CLOSURE_PROPERTIES[3:], (list(self.gears), list(self.except_flags), self.within_m), strict=True)
        return written | {key: value for key, value in limits if value}


def closure_of(properties: Mapping[str, Any]) -> Closure | None:
    """From properties with plain keys and no empty values. Raises ValueError with the cause."""
    for key in properties:
        if key.startswith("close") and key not in CLOSURE_PROPERTIES:
            meant = difflib.get_close_matches(key, CLOSURE_PROPERTIES, cutoff=0.65)
            if meant and meant[0] not in properties:
                raise ValueError(f"the property {key!r} is not known; closures use {', '.join(CLOSURE_PROPERTIES)}")
    if not any(key in properties for key in CLOSURE_PROPERTIES):
        return None
    closed = _YES_OR_NO.get(str(properties.get("closed", True)).strip().lower())
    if closed is None:
        raise ValueError(f"closed must be true or false, not {properties['closed']!r:.40}")
    if not closed:
        return None
    gears = {plain_word(gear) for gear in _listed(properties, "closed_gears", "trawl")}
    flags = {country_code("closed_except_flags", flag) for flag in _listed(properties, "closed_except_flags", "NOR")}
    within_m = properties.get("closed_within_m")
    return Closure(
        *season_of(properties, "closed"),
        gears=() if "all" in gears else tuple(sorted(gears)),
        except_flags=tuple(sorted(flags)),
        # Less is finer than the shoreline, and most likely miles.
        within_m=None if within_m is None else number_of("closed_within_m", within_m, 250, 1_000_000),
    )


def country_code(key: str, value: Any) -> str:
    if (country := countries.get(str(value).strip(), None)) is None:
        raise ValueError(f"{key} takes ISO 3166 codes, such as NOR or NO, not {value!r:.40}")
    return country.alpha3


def number_of(key: str, value: Any, least: int, most: int, unit: str = "metres") -> float:
    with suppress(TypeError, ValueError):
        # A comma before three digits may part thousands, so it is refused.
        if least <= (number := float(re.sub(r",(?=\d\d?$)", ".", str(value).strip()))) <= most:
            return number
    raise ValueError(f"{key} must be a number of {unit} from {least:,} to {most:,}, not {value!r:.40}")


def _listed(properties: Mapping[str, Any], key: str, example: str) -> list[str]:
    """A list, or text with commas. Most formats have no lists, and GDAL writes one as text: (2:a,b) or JSON."""
    value = properties.get(key, [])
    listed = re.split("[,;]", re.sub(r'^\(\d+:|[)\[\]"]', "", value)) if isinstance(value, str) else value
    if not isinstance(listed, list) or not all(isinstance(word, str) for word in listed):
        raise ValueError(f'{key} must be a list of names, such as ["{example}"], not {value!r:.40}')
    return [word.strip() for word in listed if word.strip()]
