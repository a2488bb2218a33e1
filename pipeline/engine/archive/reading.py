"""The first step of every run over files: from splits to rows, with the account of what was read."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from pipeline.engine.archive.shard import Sources
from pipeline.engine.packets import rows_of
from pipeline.event_time import timeline
from pipeline.formats import Split, read
from pipeline.output.counts import BYTES_READ, READ, REJECTED, STATICS, count_values
from pipeline.reports import REJECTS
from pipeline.rows import Names
from pipeline.stage.outputs import Outputs


def sources_of(splits: Mapping[int, Split]) -> Sources:
    return {source: split.locate(0).removesuffix("0") for source, split in splits.items()}


class Reading:
    """`put` gets the counts, the damage, and the rejects that need only their own record."""

    def __init__(self, splits: Mapping[int, Split], put: Callable[[Outputs], object]) -> None:
        self._splits, self._put = splits, put
        self.hours = timeline.NO_HOURS
        """The timeline of what has been read."""

    def __iter__(self) -> Iterator[tuple[np.ndarray, Names]]:
        for source, split in self._splits.items():
            for decoded in read(split):
                out = Outputs(damage=[decoded.damage] if decoded.damage else [])
                out.add(REJECTS, decoded.rejects)
                out.counts.update({READ: len(decoded.reports) + len(decoded.rejects), STATICS: len(decoded.statics)})
                count_values(out.counts, REJECTED, decoded.rejects["reason"])
                self._put(out)
                rows, names = rows_of(decoded, source)
                self.hours = timeline.joined([self.hours, timeline.hours_of(rows)])
                yield rows, names
            out = Outputs()
            out.counts[BYTES_READ] = split.size_bytes
            self._put(out)
