"""Writes docs/settings.md, tables.md and alerts.md from the declarations: `make docs`."""

import re
import sys
from dataclasses import Field, fields
from pathlib import Path

import pyarrow as pa

from jobs.analysis import JobSettings
from jobs.live.settings import StreamSettings
from models.activity.description import describe
from pipeline.alerts.catalogue import ALERTS
from pipeline.alerts.reports import Reports, column
from pipeline.engine.config import PipelineConfig
from pipeline.engine.outputs import result_tables
from pipeline.feeds.settings import FeedSettings
from pipeline.formats import ReadSettings
from pipeline.reports import REPORTS
from pipeline.settings import option_name
from pipeline.tables import FORMAT_VERSION, Table

_MADE = "<!-- Written by `make docs` from the declarations in the source. -->"
_TABLES = f"""# Tables

{_MADE}

A result table is `DIR/<table>/date=YYYY-MM-DD/*.parquet`. Live, each row is also a JSON message on
`wakeline.<table>`, keyed by MMSI, with ISO 8601 times and GeoJSON geometry. Times are UTC, speeds knots, angles
degrees and distances metres. Unknown is null. Ids derive from the data, so a rerun gives the same ids. Files and the
summary carry format version {FORMAT_VERSION}.

| In `DIR/summary.json` | |
|---|---|
| `reports_read` | `reports_accepted` plus all of `rejected`. Live, a report is counted once it is decided. |
| `rejected` | From [reason](inputs.md) to count. |
| `static_messages` | Messages with a name or ship type but no position. They are used, and are not reports. |
| `rows` | Rows in each table. |
| `damaged_files` | In a backfill, files that could not be read to their end, with the cause. |
| `corrections` | Each unit of a file or feed that was converted or corrected, in words. |
| `failed_rules` | Each of your own rules that raised an error and was stopped, with the cause. |
| `fishing_h` | The hours of all hauls. |
| `model`, `device`, `runtime`, `classes`, `profile_models`, `settings`, `alerts`, `places` | What made the results. |

A live job adds [more](operations.md#is-the-feed-alive).
"""
_ALERTS = f"""# Alerts

{_MADE}

These are the built-in alerts. Each has a list of severity rules, and the first rule that applies gives an event its
`severity` and its `reason`. [Events](events.md) explains how alerts are judged, and [Extending](extending.md) how to
change one or add your own.
"""
_RULE_COLUMNS = """## What your own rules see

A [rule](extending.md#a-rule) gets these NumPy columns, with one value for each report.

| Column | Meaning |
|---|---|"""


def settings_page() -> str:
    lines = [
        "# Settings",
        "",
        _MADE,
        "",
        "These are the options of `backfill`, `stream` and `watch`. Every command lists its own with `--help`.",
    ]
    for group in (JobSettings, StreamSettings, FeedSettings, ReadSettings, *PipelineConfig.groups()):
        lines += [
            "",
            f"## {group.__name__.removesuffix('Settings')}",
            "",
            "| Option | Default | Range | Meaning |",
            "|---|---|---|---|",
        ]
        for each in fields(group):
            default = (
                "" if each.default is None else f"{each.default:g}" if isinstance(each.default, float) else each.default
            )
            lines.append(f"| `{option_name(each.name)}` | {default} | {_range_of(each)} | {each.metadata['meaning']} |")
    return "\n".join(lines) + "\n"


def _range_of(declared: Field) -> str:
    low, high = (None if (limit := declared.metadata[end]) is None else f"{limit:,g}" for end in ("low", "high"))
    bounds = f"{low} to {high}" if low and high else f"at least {low}" if low else f"at most {high}" if high else ""
    return ", ".join(declared.metadata["choices"]) or bounds


def alerts_page() -> str:
    lines = [_ALERTS]
    for alert in ALERTS:
        options = ", ".join(f"`{option_name(each.name)}`" for each in fields(alert.settings_type))
        lines += [f"## {alert.name}", "", alert.meaning + (options and f" Its settings are {options}."), ""]
        lines += ["| Severity | Reason |", "|---|---|"]
        lines += [f"| `{rule.level}` | {re.sub('{.*?}', '…', rule.reason)} |" for rule in alert.severities] + [""]
    lines += [_RULE_COLUMNS]
    lines += [f"| `{name}` | {each.__doc__} |" for name, each in vars(Reports).items() if isinstance(each, column)]
    return "\n".join(lines) + "\n"


def tables_page() -> str:
    return "\n".join([_TABLES, *map(_section, [*result_tables(describe().classes), REPORTS])])


def _section(table: Table) -> str:
    filed = f" Key: {', '.join(f'`{name}`' for name in table.key)}. Dated by `{table.dated_by}`."
    about = f"A row is {table.row}.{filed if table.key else ' It is what `convert` writes and every command reads.'}"
    rows = (f"| `{each.name}` | {_type_name(each.type)} | {each.meaning} |" for each in table.columns)
    return "\n".join([f"## {table.name}", "", about, "", "| Column | Type | Meaning |", "|---|---|---|", *rows, ""])


def _type_name(kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return f"list of {_type_name(kind.value_type)}"
    return "time" if pa.types.is_timestamp(kind) else str(kind)


PAGES = {"settings.md": settings_page, "tables.md": tables_page, "alerts.md": alerts_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(sys.argv[1], name).write_text(page(), encoding="utf-8")
