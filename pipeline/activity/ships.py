"""Only ships have events. A track's kind can change, as when a net buoy's name is heard after its first positions."""

from dataclasses import replace

import numpy as np

from pipeline.identity.declarations import are_ships
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Stage
from pipeline.state.declared import per_track

_SHOWN, _NEVER_SHOWN, _WITHDRAWN = range(3)


class Ships(Stage):
    name = "ships"
    _standing = per_track(np.int8)

    def feed(self, batch: Batch) -> None:
        """A track begins on proving a ship, and ends on proving none."""
        headers, is_ship = batch.windows.headers, are_ships(batch.windows.headers["name"])
        self.make_room(batch.slots)
        doubted = ~is_ship | (self._standing[headers["slot"]] != _SHOWN)
        if not doubted.any():
            return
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
        batch.keep(replace(batch.windows, headers=headers[shown]), shown)
