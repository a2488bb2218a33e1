"""The units that a live job's readers have corrected: for its summary, its operator, and the job that resumes it."""

import json

from pipeline.output.folder import STATE, Folder


class Corrections:
    """A file for each partition, which only its reader writes."""

    def __init__(self, out: Folder) -> None:
        self._folder = out / STATE / "corrections"

    def keep(self, name: str, said: list[str], units: bytes = b"") -> None:
        self._folder.put(f"{name}.json", json.dumps({"said": said, "units": units.decode()}).encode())

    def units_of(self, name: str) -> bytes:
        stored = self._folder.get(f"{name}.json")
        return json.loads(stored)["units"].encode() if stored else b""

    def said(self) -> list[str]:
        stored = filter(None, map(self._folder.get, self._folder.names()))
        return list(dict.fromkeys(line for each in stored for line in json.loads(each)["said"]))
