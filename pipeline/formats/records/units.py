"""How a file or feed is to be read, where its positions or its values show more than its names do."""

from collections.abc import Collection
from dataclasses import dataclass, field

from pipeline.formats.values.units import KEYS, STANDARD, UNITS

DERIVED = "derived"
"""In place of a unit: the column fits none, and is left out."""
_WORDS = {"lat": "positions", "sog": "speeds", "cog": "courses", "heading": "headings", "draught": "draughts"}


@dataclass(frozen=True)
class Units:
    found: dict[str, str] = field(default_factory=dict, hash=False)
    """A column's key -> the unit that it proved to have."""
    to_360: bool | None = None
    """Longitudes go on past 180. None if nothing shows whether they do."""
    any_text_ids: bool = False
    """The column for the MMSI holds another kind of id."""

    def of(self, key: str) -> str:
        return self.found.get(key, KEYS[key][1])

    def over(self, other: "Units") -> "Units":
        """What these leave open is taken from the other."""
        to_360 = other.to_360 if self.to_360 is None else self.to_360
        return Units(other.found | self.found, to_360, self.any_text_ids or other.any_text_ids)

    def corrections(self, keys: Collection[str]) -> list[str]:
        """For the user: each of these columns that is not read as it stands."""
        said = []
        for key in sorted(key for key in keys if key in KEYS and KEYS[key][0] in _WORDS):
            (name, named), unit = KEYS[key], self.of(key)
            if unit == DERIVED:
                said.append(f"its {_WORDS[name]} fit its positions in no known unit, so derived ones are used")
            elif unit != named:
                words = UNITS[name][unit].words, UNITS[name][named].words
                said.append(f"its {_WORDS[name]} prove to be in {words[0]}, not {words[1]}, and are read so")
            elif unit != STANDARD[name]:
                said.append(f"its {_WORDS[name]} are in {UNITS[name][unit].words}, by its layout, and are converted")
        return list(dict.fromkeys(said)) + ["its longitudes run from 0 to 360, and are converted"] * bool(self.to_360)


AS_THEY_STAND = Units(to_360=False)
