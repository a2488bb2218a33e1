"""AIS ship type codes in words."""

from typing import Any

from pipeline.kernels import part_of_kernel

FISHER, YACHT, UNKNOWN_CRAFT = "fishing vessel", "yacht", "vessel"
FISHING_TYPE = 30
_CODES = {
    FISHER: (FISHING_TYPE,),
    "tug": (31, 32, 52),
    "work boat": (33, 34, 53, 54),  # dredging, diving, port tender, anti-pollution
    "pilot boat": (50,),
    "state vessel": (35, 51, 55, 58),  # military, search and rescue, law enforcement, medical
    YACHT: (36, 37),
    "passenger ship": (*range(40, 50), *range(60, 70)),  # most high-speed craft carry passengers or crews
    "cargo ship": range(70, 80),
    "tanker": range(80, 90),
    "special craft": range(90, 100),  # "other": mostly supply, drilling and survey ships
}
_CRAFTS = {code: craft for craft, codes in _CODES.items() for code in codes}
SERVICE = frozenset(("tug", "work boat", "pilot boat", "state vessel"))
MERCHANT = frozenset(("cargo ship", "tanker"))
ATTENDANTS = frozenset(("passenger ship", "special craft"))
"""What the crew and supply boats of an oil field or a wind farm declare."""


def craft_of(ship_type: int | None) -> str:
    return _CRAFTS.get(ship_type or 0, UNKNOWN_CRAFT)


@part_of_kernel
def is_merchant(ship_type: Any) -> Any:
    """A cargo ship or a tanker. It takes one code or an array of them."""
    return (ship_type >= 70) & (ship_type < 90)
