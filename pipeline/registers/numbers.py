"""IMO numbers and MMSIs in a table's cells, and an account of the rows that had none."""

import re
from collections.abc import Collection, Sequence

from pipeline.formats.values.names import plain
from pipeline.formats.values.numbers import identifier

_OF_A_COMPANY = re.compile(r"owner|operator|company|manager|builder|agent")
_NUMBER_COLUMN = re.compile(r"(?<![a-z])(imo|omi|mmsi|ssvid|uvi)(?![a-z])")
_DIGITS = re.compile(r"(?<![\d.])(\d{7}|\d{9})(?!\d|\.\d*[1-9])")
_MOST_SHOWN = 5


def number_columns(names: Sequence[str]) -> list[int]:
    """The places of those for a vessel's IMO number or MMSI. A row with such a number in it is no header."""
    if any(_DIGITS.search(name) for name in names):
        return []
    return [
        place
        for place, name in enumerate(names)
        if (_NUMBER_COLUMN.search(_words(name)) or re.match(r"imo(n[or]|num)|mmsi", plain(name)))
        and not _OF_A_COMPANY.search(plain(name))
    ]


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower().replace(".", "")


def numbers_in(cell: str) -> list[int]:
    """Those of seven or nine digits, as in `IMO9187629`, `9 187 629` or `572469210; 256842000`."""
    whole = identifier(cell[:30].upper().removeprefix("IMO"))
    return list(map(int, _DIGITS.findall(str(int(whole)) if 1e6 <= whole < 1e9 else cell)))


def counted(what: str, examples: Collection[object], noun: str = "row") -> list[str]:
    """A remark such as `2 rows have no number (7, 12)`, or none."""
    shown = ", ".join(f"{each!r:.40}" for each in list(examples)[:_MOST_SHOWN]) + ", ..." * (
        len(examples) > _MOST_SHOWN
    )
    return [f"{len(examples):,} {noun}{'s' * (len(examples) != 1)} {what} ({shown})"] if examples else []
