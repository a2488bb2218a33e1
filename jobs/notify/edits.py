"""Keeps a choice of alerts up to date while its watch list or the job's zones are edited."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from jobs.file_watch import FileWatch
from jobs.notify.choosing import Choice, watch_list, zones_named
from pipeline.errors import UserError
from pipeline.output.folder import Folder

_ZONES = "zones.geojson"
# The file can be large, and on S3.
_READ_ZONES_EVERY_S = 10.0


class EditedChoice:
    """`given` is the choice without the zones and the list. A broken edit is reported once, and changes nothing."""

    def __init__(self, given: Choice, folder: Folder, zones: list[str], listed: Path | None) -> None:
        self._given, self._folder, self._zone_names, self._listed = given, folder, zones, listed
        self._list_watch = FileWatch([listed] if listed else [])
        self._stored_zones, self._zones_read_s = folder.get(_ZONES) if zones else None, time.monotonic()
        self.choice = replace(given, **self._zones(), **self._vessels())

    def refresh(self, say: Callable[[str], None]) -> bool:
        """True if the choice has changed."""
        before = self.choice
        if self._list_watch.has_changed():
            self._take(str(self._listed), self._vessels, say)
        if self._zone_names and time.monotonic() - self._zones_read_s >= _READ_ZONES_EVERY_S:
            stored, self._zones_read_s = self._folder.get(_ZONES), time.monotonic()
            if stored != self._stored_zones:
                self._stored_zones = stored
                self._take(_ZONES, self._zones, say)
        return self.choice != before

    def _take(self, name: str, read: Callable[[], dict[str, Any]], say: Callable[[str], None]) -> None:
        try:
            self.choice = replace(self.choice, **read())
        except (UserError, OSError) as error:
            say(f"{name} has changed, but its last good version stays in use: {error}")
        else:
            say(f"{name} has changed, and the new version is in use.")

    def _vessels(self) -> dict[str, Any]:
        return {"vessels": (*self._given.vessels, *(watch_list(self._listed) if self._listed else ()))}

    def _zones(self) -> dict[str, Any]:
        return {"zones": zones_named(self._zone_names, self._stored_zones, self._folder.location)}
