"""The simulated fleet's waters: the Strait of Juan de Fuca, between Vancouver Island and Washington."""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from pipeline.traffic.simulator.itinerary import Place, moved


class Mark(NamedTuple):
    place: Place
    room_m: float
    """Vessels pass or stop anywhere within this distance, which is all water."""
    seaward: str | None
    """The next mark towards the strait's mouth."""


MARKS = {
    "mouth": Mark((48.490, -124.760), 2500, None),
    "ocean west": Mark((48.350, -126.900), 15000, "mouth"),
    "cape": Mark((48.400, -125.000), 3000, "mouth"),
    "ocean south": Mark((47.500, -125.700), 15000, "cape"),
    "swiftsure bank": Mark((48.540, -125.150), 6000, "mouth"),
    "la perouse bank": Mark((48.580, -125.600), 9000, "mouth"),
    "canyon": Mark((48.200, -125.250), 9000, "cape"),
    "west strait": Mark((48.440, -124.540), 2500, "mouth"),
    "neah approach": Mark((48.385, -124.575), 150, "west strait"),
    "neah entrance": Mark((48.3762, -124.594), 40, "neah approach"),
    "neah bay": Mark((48.3725, -124.614), 200, "neah entrance"),
    "mid strait": Mark((48.260, -123.950), 2500, "west strait"),
    "race rocks": Mark((48.225, -123.500), 2500, "mid strait"),
    "ediz hook": Mark((48.145, -123.370), 400, "race rocks"),
    "angeles entrance": Mark((48.130, -123.400), 150, "ediz hook"),
    "port angeles": Mark((48.1320, -123.446), 350, "angeles entrance"),
    "angeles roads": Mark((48.150, -123.320), 2000, "ediz hook"),
    "victoria approach": Mark((48.330, -123.420), 1500, "race rocks"),
    "royal roads": Mark((48.395, -123.450), 1300, "victoria approach"),
    "brotchie ledge": Mark((48.405, -123.400), 150, "victoria approach"),
    "victoria": Mark((48.4165, -123.3945), 150, "brotchie ledge"),
    "east strait": Mark((48.250, -123.100), 2500, "race rocks"),
    "point wilson": Mark((48.160, -122.735), 600, "east strait"),
    "point hudson": Mark((48.115, -122.730), 300, "point wilson"),
    "townsend bay": Mark((48.085, -122.770), 900, "point hudson"),
    "port townsend": Mark((48.1045, -122.768), 250, "point hudson"),
}
PORTS = ("port angeles", "victoria", "port townsend")
ANCHORAGES = ("royal roads", "angeles roads", "townsend bay")
OCEAN = ("ocean west", "ocean south")
GROUNDS = {"swiftsure bank": 110.0, "la perouse bank": 135.0, "canyon": 30.0}
"""Fishing grounds, and the direction of their depth contours."""


@dataclass(frozen=True)
class Coast:
    """The marks, moved by `shift` degrees. A large fleet sails copies of the strait out in the empty North Pacific."""

    shift: Place = (0.0, 0.0)

    def near(self, mark: str, random: Random) -> Place:
        (lat, lon), room_m, _ = MARKS[mark]
        centre = (lat + self.shift[0], lon + self.shift[1])
        return moved(centre, 360 * random.random(), room_m * random.random() ** 0.5)

    def route(self, start: str, end: str, random: Random) -> list[Place]:
        """A place near each mark after `start`, as far as `end`."""
        out, back = _seaward(start), _seaward(end)
        while len(out) > 1 and len(back) > 1 and out[-2] == back[-2]:
            del out[-1], back[-1]
        return [self.near(mark, random) for mark in (out + back[-2::-1])[1:] or [end]]


def _seaward(mark: str | None) -> list[str]:
    return [] if mark is None else [mark, *_seaward(MARKS[mark].seaward)]
