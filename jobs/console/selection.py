"""The period and the vessels that a report is cut to."""

from dataclasses import dataclass

import pandas as pd

EARLIEST_MS, LATEST_MS = -(2**52), 2**52


@dataclass(frozen=True)
class Selection:
    since_ms: int = EARLIEST_MS
    until_ms: int = LATEST_MS
    mmsis: tuple[int, ...] = ()

    def describe(self) -> str:
        parts = [f"MMSI {', '.join(map(str, self.mmsis))}"] if self.mmsis else []
        for word, ms in (("from", self.since_ms), ("until", self.until_ms)):
            if EARLIEST_MS < ms < LATEST_MS:
                parts.append(f"{word} {pd.Timestamp(ms, unit='ms'):%Y-%m-%d %H:%M} UTC")
        return " ".join(parts)


EVERYTHING = Selection()
