"""The fleet's part that tells each event what is usual at its place.

An event asks once, when it opens, and the answer is final when all days before that are whole. An open version never
waits: live, in the first hours of a day, it gets the answer by as much of yesterday as has come. A closed version has
the final answer.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from pipeline.events.parcels import Record, dumped, loaded
from pipeline.identity.declarations import key_of
from pipeline.state.arrays import Arrays, chosen, concatenated
from pipeline.state.declared import Stateful, array
from pipeline.units import DAY_MS
from pipeline.usual.counts import Counts
from pipeline.usual.habit import Habit, Usual

QUESTION = np.dtype(
    [
        *((name, "i8") for name in ("event", "habit", "mmsi", "other_mmsi")),
        *((name, "f8") for name in ("lat", "lon", "course_deg")),
        ("ship_type", "i2"),
        ("day", "i4"),
        ("is_final", "?"),
        ("usual", [("vessels", "i4"), ("times", "f4"), ("passages", "f4")]),
    ]
)


class Questions(Stateful):
    name = "usual"
    _questions = array(QUESTION)
    """Of the events that are open or held."""
    _held = array(np.uint8)
    """Closed versions that wait for their final answer."""

    def __init__(self, habits: Mapping[str, Habit]) -> None:
        """`habits` are by the name of their alert."""
        self._habits = {key_of(alert): habit for alert, habit in habits.items()}
        self.counts, self._may_release = Counts(), True

    def parts(self) -> dict[str, Stateful]:
        return {"counts": self.counts}

    def ask(self, records: Sequence[Record]) -> None:
        first = {key_of(record["event_id"]): record for record in reversed(records)}
        events = np.array(list(first), np.int64)
        new = [self._question(event, first[event]) for event in events[~np.isin(events, self._questions["event"])]]
        if new:
            self._questions = concatenated([self._questions, np.array(new, QUESTION)])

    def end_days(self, watermark_t: int) -> np.ndarray:
        """Call it after every mark and question before the watermark. It returns the marks of the days that ended."""
        marks = self.counts.take_days(today := watermark_t // DAY_MS)
        waiting = np.flatnonzero(~self._questions["is_final"])
        waiting = waiting[np.argsort(self._questions["day"][waiting])]
        days, answered = self._questions["day"][waiting].astype(np.int64), 0
        for of_day in np.split(marks, np.flatnonzero(np.diff(marks["day"])) + 1) if len(marks) else []:
            stop = int(days.searchsorted(of_day["day"][0], "right"))
            self._answer(waiting[answered:stop])
            self.counts.add_day(of_day)
            answered = stop
        self._answer(waiting[answered : days.searchsorted(today, "right")])
        return marks

    def answered(self, records: Sequence[Record]) -> list[Record]:
        """Those of these and of the held ones that can be written, with the fact `usual`. Call `ask` first."""
        waiting, ready, held = self._held.tobytes(), [], []
        if self._may_release:
            records, waiting, self._may_release = [*loaded(waiting), *records], b"", False
        events = np.array([key_of(record["event_id"]) for record in records], np.int64)
        rows = np.flatnonzero(np.isin(self._questions["event"], events))
        row_of, is_over = dict(zip(self._questions["event"][rows].tolist(), rows, strict=True)), []
        for event, record in zip(events.tolist(), records, strict=True):
            question = self._questions[row_of[event]]
            if record["is_closed"] and not question["is_final"]:
                held.append(record)
                continue
            if not question["is_final"]:
                question["usual"] = self.counts.usual(self._habits[question["habit"]], question)
            ready.append(record | {"usual": [float(each) for each in question["usual"].item()]})
            is_over += [row_of[event]] * record["is_closed"]
        self._held = np.frombuffer(b"".join([waiting, *map(dumped, held)]), np.uint8)
        if is_over:
            self._questions = chosen(self._questions, np.delete(np.arange(len(self._questions)), is_over))
        return ready

    def load(self, state: Arrays) -> None:
        super().load(state)
        self._may_release = True

    def _answer(self, rows: np.ndarray) -> None:
        questions = self._questions
        for row in rows:
            questions["usual"][row] = self.counts.usual(self._habits[questions["habit"][row]], questions[row])
            questions["is_final"][row] = self._may_release = True

    def _question(self, event: int, record: Record) -> tuple[object, ...]:
        at = self._habits[habit := key_of(record["alert"])].at
        return (
            *(event, habit, record["mmsi"], record.get("other_mmsi") or record["mmsi"]),
            *(record[f"{at}lat"], record[f"{at}lon"], record.get("course_deg", np.nan)),
            *(record.get("ship_type") or 0, record["known_t"] // DAY_MS, False, Usual(0, 0, 0)),
        )
