"""What `backfill --append` checks before Flink starts: that there is state to carry on from, and what input is new."""

import sys
from itertools import pairwise

from jobs.analysis import Analysis
from jobs.taken import Taken
from pipeline.errors import UserError
from pipeline.formats import ReadSettings, Split, find_files, plan
from pipeline.output.folder import STATE, Folder
from pipeline.output.ledger import Ledger
from pipeline.settings import option_name


def earlier_ledger(out: Folder, analysis: Analysis, append: bool) -> Ledger:
    """An empty one for a new folder."""
    ledger, summary = Ledger.of(out), out.summary()
    if append and (out.get(f"{STATE}/job.json") is not None or "updated" in (summary or {})):
        raise UserError(
            f"A live job has written to {out.location}, so nothing can be appended. Send the files to its topic with "
            "`wakeline replay`, or backfill them into a new folder."
        )
    if ledger is None:
        if append and summary is not None:
            raise UserError(
                f"{out.location} holds no state to carry on from: Wakeline 0.1 or `compress` wrote it, or its {STATE} "
                "folder is gone. Its tables stay readable. Backfill the earlier input once more, into a new folder, "
                "and append to that from then on."
            )
        out.refuse_if_used()
        return Ledger()
    if not append:
        raise UserError(f"{out.location} already holds results. Give --append to carry on from them, or a new folder.")
    analysis.check_fit(ledger.fixed, out.location)
    return ledger


def new_splits(inputs: list[str], read: ReadSettings, out: Folder, taken: Taken) -> list[Split]:
    files = find_files(inputs, out.location)
    new = {file.path for file in files if taken.is_new(file)}
    if skipped := [file.name for file in files if file.path not in new]:
        more = f" and {len(skipped) - 1:,} more" if len(skipped) > 1 else ""
        print(f"Already taken, and skipped: {skipped[-1]}{more}", file=sys.stderr)
    if not new:
        return []
    # The file before a new one can show its order of day and month, or hold the start of its first NMEA message.
    wanted = new | {before.path for before, after in pairwise(files) if after.path in new}
    return [split for split in plan([file for file in files if file.path in wanted], read) if split.path in new]


def say_what_changed(out: Folder, analysis: Analysis) -> None:
    before, now = (out.summary() or {}).get("settings", {}), analysis.about["settings"]
    changed = [f"{option_name(name)} was {was}" for name, was in before.items() if now.get(name, was) != was]
    if analysis.config.zones is None and before and "zones.geojson" in out.names():
        changed.append("--zones was given")
    if analysis.config.places is None and (out.summary() or {}).get("places"):
        changed.append("--places was given")
    if changed:
        print(f"Other settings hold from here on: {', '.join(changed)}.", file=sys.stderr)
