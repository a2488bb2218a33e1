"""Reads AIS as it is published: `plan` checks the inputs and cuts them into splits, and `read` reads one split.

Each format is taken apart into `records.fields.Records`, and `clean` is the one place where those become reports.
"""

from pipeline.formats.describing import columns_in_words, corrections_of, say_corrections
from pipeline.formats.loading import DAMAGED_STATUS, Tally, load_reports
from pipeline.formats.planning import plan
from pipeline.formats.settings import ReadSettings
from pipeline.formats.sources.files import Source
from pipeline.formats.sources.finding import find_files
from pipeline.formats.splits import Split, read

__all__ = [
    "DAMAGED_STATUS",
    "ReadSettings",
    "Source",
    "Split",
    "Tally",
    "columns_in_words",
    "corrections_of",
    "find_files",
    "load_reports",
    "plan",
    "read",
    "say_corrections",
]
