"""That a folder has state to carry on from, and that today's settings fit it."""

import sys
from pathlib import Path

from jobs.analysis import Analysis
from pipeline.errors import UserError
from pipeline.output.compaction import finish_merge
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
    finish_merge(out)  # or a redo would replace a merged file, and leave its sources
    return ledger


def files_given(analysis: Analysis) -> list[str]:
    options = vars(analysis.job).items()
    return [option_name(name) for name, value in options if value and isinstance(value, Path | list | tuple)]


def check_settings(out: Folder, ledger: Ledger, analysis: Analysis, is_redo: bool) -> None:
    """Says which have changed. A redo without the earlier zones or rules would take their events out of past days."""
    before, now = (out.summary() or {}).get("settings", {}), analysis.about["settings"]
    changed = [f"{option_name(name)} was {was}" for name, was in before.items() if now.get(name, was) != was]
    left_out = [option for option in ledger.given if option not in files_given(analysis)]
    if is_redo and left_out:
        raise UserError(
            f"The days to be redone were made with {' and '.join(left_out)}, so this run needs the same. "
            "Nothing was changed."
        )
    if changed := changed + [f"{option} was given" for option in left_out]:
        print(f"Other settings hold from here on: {', '.join(changed)}.", file=sys.stderr)
