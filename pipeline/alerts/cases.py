"""What the rules of severity know of an alert."""

import math
from dataclasses import dataclass

from pipeline.places.kinds import Kind

COAST_M = 3000
"""Nearer the shore than this, vessels stop, meet and switch off for a hundred ordinary reasons."""

_CODES = {
    "fishing vessel": (30,),
    "tug": (31, 32, 52),
    "work boat": (33, 34, 53, 54),  # dredging, diving, port tender, anti-pollution
    "pilot boat": (50,),
    "state vessel": (35, 51, 55, 58),  # military, search and rescue, law enforcement, medical
    "yacht": (36, 37),
    "passenger ship": (*range(40, 50), *range(60, 70)),  # most high-speed craft carry passengers or crews
    "cargo ship": range(70, 80),
    "tanker": range(80, 90),
    "special craft": range(90, 100),  # "other": mostly supply, drilling and survey ships
}
_CRAFTS = {code: craft for craft, codes in _CODES.items() for code in codes}
SERVICE = frozenset(("tug", "work boat", "pilot boat", "state vessel"))
MERCHANT = frozenset(("cargo ship", "tanker"))
_PLACES = {
    Kind.INLAND: "on a river or canal",
    Kind.PORT: "in port",
    Kind.ANCHORAGE: "at an anchorage",
    Kind.MARINA: "in a marina",
    Kind.WORK_SITE: "at a work site",
}
_STATUSES = {0: "underway", 1: "at anchor", 5: "moored", 6: "aground", 7: "fishing", 8: "under sail"}


def craft_of(ship_type: int) -> str:
    return _CRAFTS.get(ship_type, "vessel")


@dataclass(frozen=True)
class Case:
    """The fields are columns of `events`, but for those that say otherwise."""

    mmsi: int
    shore_m: float
    kind: int
    """Of the place."""
    closed_zone: str | None = None
    """One that is near its start or end."""
    port_m: float = math.inf
    """To the nearest port."""
    began_before: bool = False
    ship_type: int = 0
    other_ship_type: int = 0
    separation_m: float = 0
    nav_status: int = -1
    zone: str = ""
    # The rest comes from the alert's own stage, through `with_facts`.
    withdrawn: bool = False
    """It was opened, and later evidence showed that it did not qualify."""
    moved_m: float = 0
    fishes: bool = False
    soon_back: bool = False
    faint: bool = False
    fading: bool = False
    abrupt: bool = False
    elsewhere: bool = False
    outage: bool = False
    neighbours: bool = False
    heard_ahead: bool = False
    covered: bool = False
    others_lost: int = 0
    apart_m: float = 0
    behaves_as: str = ""
    falsity: str = ""
    lasted_h: float = 0

    @property
    def craft(self) -> str:
        """As declared, unless it declares nothing, or nothing that explains its fishing."""
        declared = craft_of(self.ship_type)
        return "fishing vessel" if self.fishes and declared == "vessel" else declared

    @property
    def other_craft(self) -> str:
        return craft_of(self.other_ship_type)

    @property
    def crafts(self) -> set[str]:
        return {self.craft, self.other_craft}

    @property
    def is_unexplained(self) -> bool:
        """Of a gap: the feed could have heard the vessel, or the vessel stopped and started as if switched."""
        return self.covered or (self.soon_back and (self.abrupt or self.heard_ahead))

    @property
    def is_inshore(self) -> bool:
        return self.shore_m < COAST_M

    @property
    def is_sheltered(self) -> bool:
        return self.is_inshore or self.kind != Kind.SEA

    @property
    def where(self) -> str:
        if self.kind != Kind.SEA:
            return _PLACES[Kind(self.kind)]
        return "close to the shore" if self.is_inshore else self.offshore

    @property
    def offshore(self) -> str:
        return f"{self.shore_m / 1000:,.0f} km offshore"

    @property
    def apart_km(self) -> float:
        return self.apart_m / 1000

    @property
    def status(self) -> str:
        return _STATUSES.get(self.nav_status, "unknown")
