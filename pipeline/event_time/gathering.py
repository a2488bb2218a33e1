"""Gathers timed rows from several senders, and lets them go once no earlier one can come."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pipeline.event_time.times import NEVER
from pipeline.state.arrays import Arrays, chosen, chosen_of_each, concatenated, conformed
from pipeline.state.declared import Stateful, array, number
from pipeline.state.stored import from_bytes, to_bytes


class Delivery(NamedTuple):
    sender: int
    until_t: int
    """The sender has now sent everything before this time."""
    rows: np.ndarray

    def to_bytes(self) -> bytes:
        return to_bytes({"sender": np.array(self.sender), "until_t": np.array(self.until_t), "rows": self.rows})

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Delivery":
        state = from_bytes(stored)
        return cls(int(state["sender"]), int(state["until_t"]), state["rows"])


class Gathering(Stateful):
    _until_t = array(np.int64)
    released_t = number(NEVER)

    def __init__(self, dtype: np.dtype, senders: int) -> None:
        self._dtype, self._parts, self._until_t = dtype, [np.zeros(0, dtype)], np.full(senders, NEVER)
        self.new_rows = 0

    @property
    def watermark_t(self) -> int:
        return int(self._until_t.min())

    def add(self, delivery: Delivery) -> None:
        self._until_t[delivery.sender] = max(self._until_t[delivery.sender], delivery.until_t)
        self._parts.append(conformed(delivery.rows, self._dtype))
        self.new_rows += len(delivery.rows)

    def pull(self, wanted: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The rows that need not wait, whatever their time."""
        pulled = list(map(wanted, self._parts))
        rows = chosen_of_each(self._parts, pulled)
        self._parts = [chosen_of_each(self._parts, [~each for each in pulled])]
        return rows

    def before(self, t: int) -> np.ndarray:
        """The rows that have come so far, which stay."""
        return chosen(rows := concatenated(self._parts), rows["t"] < t)

    def release(self, before_t: int) -> np.ndarray:
        """Rows that came after their time had been released are left out: what followed them is already decided."""
        rows = concatenated(self._parts)
        due = chosen(rows, (rows["t"] >= self.released_t) & (rows["t"] < before_t))
        self._parts, self.released_t, self.new_rows = [chosen(rows, rows["t"] >= before_t)], before_t, 0
        return due

    def state(self) -> Arrays:
        return super().state() | {"rows": concatenated(self._parts)}

    def load(self, state: Arrays) -> None:
        super().load(state)
        self._parts = [conformed(state.get("rows", self._parts[0]), self._dtype)]
