"""Whole inputs, for commands that run without Flink."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from pipeline.errors import UserError
from pipeline.formats.declared import Declared
from pipeline.formats.describing import say_corrections
from pipeline.formats.planning import plan
from pipeline.formats.settings import ReadSettings
from pipeline.formats.splits import Unreadable, read
from pipeline.formats.values.names import place_of
from pipeline.output.counts import REJECTED, refuse_if_none_accepted
from pipeline.reports import REPORTS, STATICS, Decoded

DAMAGED_STATUS = 3
"""The exit status of a command that did its work, but could not read all of its input."""


@dataclass
class Tally:
    """What became of the records of some batches."""

    accepted: int = 0
    statics: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    """A reason -> where it was first met."""
    damage: list[str] = field(default_factory=list)

    def count(self, batches: Iterable[Decoded]) -> Iterator[Decoded]:
        for batch in batches:
            self.accepted += len(batch.reports)
            self.statics += len(batch.statics)
            reasons = batch.rejects["reason"].to_pylist()
            self.rejected.update(reasons)
            for reason in set(reasons) - self.examples.keys():
                self.examples[reason] = batch.rejects["source"][reasons.index(reason)].as_py()
            if batch.damage and batch.damage not in self.damage:
                self.damage.append(batch.damage)
            yield batch

    def summary(self) -> str:
        rejected = self.rejected.total()
        lines = [f"Read {self.accepted + rejected:,} reports: {self.accepted:,} accepted, {rejected:,} rejected."]
        lines += [
            f"  {n:>11,}  {reason} (first at {self.examples[reason]})" for reason, n in self.rejected.most_common()
        ]
        if self.statics:
            lines.append(f"Also read {self.statics:,} static messages, for who the vessels are.")
        return "\n".join(lines)

    def refuse_if_none_accepted(self) -> None:
        if not self.accepted:
            print(self.summary(), file=sys.stderr)
            self._say_damage()
            refuse_if_none_accepted(Counter({REJECTED + reason: count for reason, count in self.rejected.items()}))

    def exit_if_damaged(self) -> None:
        self._say_damage()
        if self.damage:
            sys.exit(DAMAGED_STATUS)

    def _say_damage(self) -> None:
        for damage in self.damage:
            print(f"wakeline: could not read all of {damage}.", file=sys.stderr)


def load_reports(
    inputs: list[str], settings: ReadSettings, keep: Sequence[str] = (), tally: Tally | None = None
) -> pa.Table:
    """All clean reports in the order of the input, with the source's columns `keep`.

    A damaged file is a `UserError`, unless the caller passes a `tally` and so takes on telling the user.
    """
    keep = [name for name in dict.fromkeys(keep) if name not in REPORTS.schema.names]
    splits, counts = plan(inputs, settings), tally or Tally()
    say_corrections(splits)
    for split in splits:
        for name in keep:
            if not isinstance(split.layout, Unreadable) and place_of(name, split.layout.names) is None:
                raise UserError(f"{split.source.name}: it has no column {name!r}.")
    batches = list(counts.count(batch for split in splits for batch in read(split, keep)))
    if counts.damage and tally is None:
        raise UserError(f"Could not read all of {'; '.join(counts.damage)}.")
    tables = [batch.reports.drop_columns("record_number") for batch in batches if len(batch.reports)]
    if not tables:
        return pa.schema([*REPORTS.schema, *((name, pa.string()) for name in keep)]).empty_table()
    for name in keep:
        if len({table[name].type for table in tables}) > 1:  # Such as a label in Parquet and in CSV.
            tables = [table.drop_columns(name).append_column(name, table[name].cast(pa.string())) for table in tables]
    statics = pa.concat_tables([STATICS.schema.empty_table(), *(batch.statics for batch in batches)])
    return Declared().fill(pa.concat_tables(tables), statics)
