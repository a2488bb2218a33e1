"""The journal of a live shard: each packet since its snapshot, with what the models answered.

Replaying the answers makes a restore quick, and gives the labels that were written.
An answer names its track and time. Where none fits, as after an upgrade that fires other windows, the model is asked.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import orjson

from pipeline.engine.packets import Packet
from pipeline.event_time.alignment import Progress
from pipeline.rows import ROW
from pipeline.stage.models import Models
from pipeline.state.arrays import Arrays, conformed
from pipeline.state.stored import from_bytes, json_array, to_bytes
from pipeline.tracks.batches import Windows, window_keys


@dataclass(frozen=True)
class Entry:
    packet: Packet
    wall_ms: int
    answers: Arrays
    """For each kind of question, the `keys` of `window_keys` and a row of `values` for each."""

    def to_bytes(self) -> bytes:
        packet = self.packet
        about = {"wall_ms": self.wall_ms, "names": list(packet.names.items()), "clocks": packet.clocks}
        about |= {"progress": list(map(tuple, packet.progress)), "is_mixed": packet.is_mixed}
        return to_bytes({"about": json_array(about), "rows": self.packet.rows} | self.answers)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Entry":
        answers = from_bytes(stored)
        about, rows = orjson.loads(answers.pop("about").tobytes()), conformed(answers.pop("rows"), ROW)
        progress = list(map(Progress._make, about["progress"]))
        packet = Packet(rows, dict(about["names"]), about["clocks"], progress=progress, is_mixed=about["is_mixed"])
        return cls(packet, about["wall_ms"], answers)


class JournalledModels:
    """`Models` that note their answers, and give those that they are reminded of instead of working them out."""

    def __init__(self, models: Models) -> None:
        self._models, self.name, self.classes, self.score_width = (
            models,
            models.name,
            models.classes,
            models.score_width,
        )
        self.verdicts = models.verdicts
        self._reminded: Arrays = {}
        self._noted: Arrays = {}

    def remind(self, answers: Arrays) -> None:
        self._reminded = answers

    def take_answers(self) -> Arrays:
        answers, self._noted, self._reminded = self._noted, {}, {}
        return answers

    def classify(self, windows: Windows) -> np.ndarray:
        return self._answer(
            "labels", window_keys(windows), len(self.classes), lambda new: self._models.classify(windows.select(new))
        )

    def score(self, evidence: np.ndarray, windows: Windows) -> np.ndarray:
        def ask(new: np.ndarray | slice) -> np.ndarray:
            return self._models.score(evidence[new], windows.select(new))

        return self._answer("scores", window_keys(windows), self.score_width, ask)

    def fisher_odds(self, evidence: np.ndarray, windows: Windows) -> np.ndarray:
        def ask(new: np.ndarray | slice) -> np.ndarray:
            return self._models.fisher_odds(evidence[new], windows.select(new))

        return self._answer("fisher_odds", window_keys(windows), 1, ask)

    def _answer(
        self, kind: str, keys: np.ndarray, width: int, ask: Callable[[np.ndarray | slice], np.ndarray]
    ) -> np.ndarray:
        known = self._reminded.get(f"{kind}/values")
        if known is None or known.shape[1] != width:
            values = ask(slice(None))
        else:
            row_of = {tuple(key): row for row, key in enumerate(self._reminded[f"{kind}/keys"].tolist())}
            rows = np.array([row_of.get(tuple(key), -1) for key in keys.tolist()])
            values = known[rows]
            if (rows < 0).any():
                values[rows < 0] = ask(rows < 0)
        for name, new in ((f"{kind}/keys", keys), (f"{kind}/values", values)):
            self._noted[name] = np.concatenate([self._noted[name], new]) if name in self._noted else new
        return values
