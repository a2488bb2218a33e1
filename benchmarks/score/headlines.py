"""The README's rows. Each is the worst feed's figure, as reported."""

import re
from typing import NamedTuple

import pandas as pd

from benchmarks.score import page


class Headline(NamedTuple):
    title: str
    figure: str
    """Its family, its name and what was shown."""
    high_is_bad: bool = False


HEADLINES = (
    Headline("Anchored, moored or underway: macro F1", "activity | Macro F1 | motion"),
    Headline("False fishing hours, from motion alone", "fishing_hours | False hours | motion", high_is_bad=True),
    Headline("Hours on real fishing vessels, from motion alone", "fishing_hours | Hours on fishers | motion"),
    Headline("Hauls of declared fishers, against labels: balanced accuracy", "hauls | Balanced accuracy | declared"),
    Headline("The same from motion alone", "hauls | Balanced accuracy | motion"),
    Headline(
        "Vessel type: mean of sensitivity and specificity",
        "vessel_type | Mean of sensitivity and specificity | declared",
    ),
    Headline("Gear of declared fishers: macro F1", "gear | Macro F1 | declared"),
    Headline("Alerts in 1,000 vessel-days", "alerts | Raised, in 1,000 vessel-days | declared", high_is_bad=True),
    Headline("Alerts of trouble in 1,000 vessel-days", "trouble | Raised in 1,000 vessel-days | declared", True),
)


def in_readme(readme: str, measured: pd.DataFrame) -> str:
    rows = measured[(measured["minutes"] == 0) & measured["value"].notna()].copy()
    before = [page.recorded(page.RELEASE).get(page.key(row)) for row in rows.to_dict("records")]
    rows["before"] = pd.Series(before, rows.index, float)
    rows["rank"] = rows["value"].where(~rows["against_release"], rows["value"] / rows["before"].where(lambda h: h > 0))
    figures, lines = rows[["family", "name", "shown"]].agg(" | ".join, axis=1), []
    for title, figure, high_is_bad in HEADLINES:
        own = rows[figures == figure].dropna(subset="rank")
        if len(own):
            worst = own.loc[own["rank"].idxmax() if high_is_bad else own["rank"].idxmin()]
            now, then = (
                "" if pd.isna(value) else format(value, worst["style"]) for value in worst[["value", "before"]]
            )
            lines.append(f"| {title} | `{worst['feed']}`, of {len(own)} | {now} | {then} |\n")
    table = "".join(["| Figure | Worst feed | Now | Release 0.2 |\n|---|---|---|---|\n", *lines])
    return re.sub(r"(?<=<!-- scores -->\n).*(?=<!-- /scores -->)", lambda _: table, readme, flags=re.DOTALL)
