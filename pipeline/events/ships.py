"""Only ships have events. A track's kind can change, as when a net buoy's name is heard after its first positions."""

import numpy as np

from pipeline.identity.declarations import are_ships
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.batches import Windows

_SHOWN, _NEVER_SHOWN, _WITHDRAWN = range(3)


class Ships(Stateful):
    _standing = per_track(np.int8)

    def feed(self, windows: Windows) -> tuple[Windows, np.ndarray | slice]:
        """The ships' windows, and which those are. A track begins on proving a ship, and ends on proving none."""
        headers, is_ship = windows.headers, are_ships(windows.headers["name"])
        self.make_room(int(headers["slot"].max(initial=-1)) + 1)
        doubted = ~is_ship | (self._standing[headers["slot"]] != _SHOWN)
        if not doubted.any():
            return windows, slice(None)
        headers, shown = headers.copy(), is_ship.copy()
        first, ends = headers["first"], headers["ends"]
        places = np.flatnonzero(np.isin(headers["slot"], headers["slot"][doubted]))
        for place, slot in zip(places.tolist(), headers["slot"][places].tolist(), strict=True):
            standing = _NEVER_SHOWN if first[place] else self._standing[slot]
            if is_ship[place] and (standing == _SHOWN or headers["first_new"][place] < headers["stop"][place]):
                first[place], standing = standing == _NEVER_SHOWN, _SHOWN
            elif standing == _SHOWN:
                shown[place], ends[place], standing = True, True, _WITHDRAWN
            else:
                shown[place] = False
            self._standing[slot] = standing
        return Windows(headers[shown], windows.points, windows.names), shown
