"""Settings of a connection to a live feed."""

from dataclasses import dataclass

from pipeline.errors import UserError
from pipeline.settings import Settings, setting

Box = list[list[float]]
_WORLD = "-90,-180,90,180"


@dataclass(frozen=True)
class FeedSettings(Settings):
    box: list[str] | None = setting(
        None, "SOUTH,WEST,NORTH,EAST in degrees: the area to ask aisstream.io for. Repeat it for more. Else the world."
    )
    silence_s: float = setting(
        120.0, "Connect again after this long with no message. A dead connection can stay open.", low=0.1, high=86_400
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.boxes()

    def boxes(self) -> list[Box]:
        """Each as two corners, latitude first. One that crosses the 180th meridian becomes two."""
        return [box for given in self.box or [_WORLD] for box in _boxes_in(given)]


def _boxes_in(given: str) -> list[Box]:
    try:
        south, west, north, east = map(float, given.split(","))
        if not (-90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180):
            raise ValueError
    except ValueError:
        raise UserError(f"--box takes SOUTH,WEST,NORTH,EAST in degrees, such as 48,-6,49,-4, not {given!r}.") from None
    spans = [(west, east)] if west < east else [(west, 180.0), (-180.0, east)]
    return [[[south, left], [north, right]] for left, right in spans]
