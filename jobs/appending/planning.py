"""Which snapshot an append starts from, and which files it reads.

Most appends go on from the last snapshot. If the new input is older than that, or is a longer version of a file that
was taken, the append goes back to an earlier one and redoes the days since, from the files that were taken.
"""

import math
import sys
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from itertools import pairwise

import numpy as np

from jobs.appending.survey import Survey
from jobs.appending.taken import Taken
from pipeline.errors import UserError
from pipeline.formats import ReadSettings, Source, Split, find_files, plan
from pipeline.output.ledger import Books, Ledger, TakenFile


@dataclass
class Plan:
    start: Books
    files: dict[str, TakenFile]
    """What is to be read, by the path at which it lies now."""
    splits: list[Split]
    head: set[str] = field(default_factory=set)
    """Paths to run first, up to the late input's day. The snapshot after them spares the next redo those days."""
    rest_from_t: float = math.inf
    """The first report of the other files."""


def plan_append(inputs: list[str], read: ReadSettings, out: str, ledger: Ledger, taken: Taken) -> Plan | None:
    """None if nothing is new. It writes nothing, so a refusal leaves the folder as it was."""
    sources = {source.path: source for source in find_files(inputs, out)}
    new = {path: file for path, source in sources.items() if (file := taken.add(source))}
    if skipped := [source.name for path, source in sources.items() if path not in new]:
        more = f" and {len(skipped) - 1:,} more" if len(skipped) > 1 else ""
        print(f"Already taken, and skipped: {skipped[-1]}{more}", file=sys.stderr)
    if not new:
        return None
    for file in new.values():
        file.read = asdict(read)
    splits, starts = _splits(new, sources, read), ledger.starts()
    if not ledger.runs:
        return Plan(ledger, new, splits)

    surveys = _surveys(splits, [books.used_until_t for books in starts], taken.samples())
    outgrown = {path: taken.outgrown_by(sources[path], survey.samples_found) for path, survey in surveys.items()}

    def misfits(books: Books) -> list[str]:
        is_in_state = {path for path, files in outgrown.items() if any(file.run <= books.runs for file in files)}
        return [path for path in surveys if path in is_in_state or not surveys[path].follows(books.used_until_t)]

    if not (late := misfits(ledger)):
        return Plan(ledger, new, splits)
    start = next(books for books in reversed(starts) if not misfits(books))
    for file in (file for files in outgrown.values() for file in files):
        file.run = 0
    why = "has grown since it was taken" if outgrown[late[0]] else "has reports from before the end of the results"
    why = f"{sources[late[0]].name} {why}, so {_days_since(start)} must be redone"
    files = new | _found_again(taken, start, sources, why)
    print(f"{why}, from {len(files):,} file{'s' * (len(files) > 1)}.", file=sys.stderr)

    splits = _splits(files, sources, read)
    surveys |= _surveys([split for split in splits if split.path not in new], [start.used_until_t], taken.samples())
    firsts_t = {path: survey.first_t(start.used_until_t) for path, survey in surveys.items()}
    late_t = max(surveys[path].middle_t() for path in late)
    rest = {path: first_t for path, first_t in firsts_t.items() if late_t < first_t < math.inf}
    return Plan(start, files, splits, files.keys() - rest if rest else set(), min(rest.values(), default=math.inf))


def _found_again(taken: Taken, start: Books, sources: dict[str, Source], why: str) -> dict[str, TakenFile]:
    """The files that were taken since `start`. They are added to `sources`."""
    found, missing = {}, []
    for file in taken.after(start.runs):
        if source := taken.find(file):
            found[source.path], sources[source.path] = file, source
        else:
            missing.append(file.path)
    if missing:
        more = f" and {len(missing) - 1:,} more" if len(missing) > 1 else ""
        raise UserError(
            f"{why}. That needs files which have been moved, changed or deleted: {missing[0]}{more}. Nothing was "
            "changed. Give them as inputs too, wherever they lie now, or leave the late file out."
        )
    return found


def _splits(files: dict[str, TakenFile], sources: dict[str, Source], read: ReadSettings) -> list[Split]:
    """Each file is read with the options that it was first given."""
    alike, splits = defaultdict(set), list[Split]()
    for path, file in files.items():
        alike[read if file.read is None else ReadSettings(**file.read)].add(path)
    for settings, paths in alike.items():
        # The file before one can show its order of day and month, or hold the start of its first NMEA message.
        before = {one for one, other in pairwise(sorted(sources)) if other in paths and one not in files}
        splits += [each for each in plan([sources[path] for path in paths | before], settings) if each.path in paths]
    return splits


def _surveys(splits: list[Split], cuts_t: list[int], samples: np.ndarray) -> dict[str, Survey]:
    by_path = defaultdict(list)
    for split in splits:
        by_path[split.path].append(split)
    return {path: Survey(own, cuts_t, samples) for path, own in by_path.items()}


def _days_since(start: Books) -> str:
    return f"the days since {np.datetime64(start.used_until_t, 'ms').astype('M8[D]')}" if start.runs else "all days"
