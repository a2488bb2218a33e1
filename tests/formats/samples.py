"""Small inputs, and what the readers make of them."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from operator import xor

import pyarrow as pa
from pyais.encode import encode_dict

from pipeline.formats import ReadSettings, plan, read

WHEN = datetime(2024, 3, 5, 10, 15, 30, tzinfo=UTC)
EPOCH = 1709633730
ISO = "2024-03-05T10:15:30Z"
MMSI = 219000001
FIX = {"mmsi": MMSI, "timestamp": WHEN, "lat": 55.5, "lon": -10.25}


@dataclass
class Result:
    reports: list[dict]
    statics: list[dict]
    rejects: list[dict]
    damage: list[str]

    @property
    def reasons(self):
        return dict(Counter(reject["reason"] for reject in self.rejects))

    @property
    def records(self):
        return len(self.reports) + len(self.statics) + len(self.rejects)

    def column(self, name):
        return [report[name] for report in self.reports]


def result_of(batches):
    batches = list(batches)
    tables = ([getattr(batch, part) for batch in batches] for part in ("reports", "statics", "rejects"))
    rows = ([row for table in part for row in _rows(table)] for part in tables)
    return Result(*rows, [batch.damage for batch in batches if batch.damage])


def _rows(table):
    table.validate(full=True)
    narrow = [field.name for field in table.schema if field.type == pa.float32()]
    return [row | {name: row[name] and round(row[name], 3) for name in narrow} for row in table.to_pylist()]


def read_all(*paths, split_bytes=1 << 25, **settings):
    splits = plan(list(map(str, paths)), ReadSettings(**settings), split_bytes)
    return result_of(batch for split in splits for batch in read(split))


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def known(row):
    return {
        name: value
        for name, value in row.items()
        if value not in (None, "") and value is not False and name != "record_number"
    }


def checksummed(text):
    return f"{text}*{reduce(xor, text.encode()):02X}"


def tag(fields):
    return f"\\{checksummed(fields)}\\"


def payload(kind, **fields):
    """The whole payload and its fill bits."""
    parts = [line.split(",") for line in encode_dict({"type": kind, "mmsi": MMSI, "lat": 55.5, "lon": -10.25} | fields)]
    return "".join(part[5] for part in parts), int(parts[-1][6][0])


def sentence(kind=1, **fields):
    return "!" + checksummed("AIVDM,1,1,,A,{},{}".format(*payload(kind, **fields)))


def timed(kind=1, **fields):
    return tag(f"c:{EPOCH}") + sentence(kind, **fields)


def fragments(name, mmsi=MMSI, cut=45):
    text, fill = payload(5, mmsi=mmsi, shipname=name, ship_type=70)
    return "!" + checksummed(f"AIVDM,2,1,3,A,{text[:cut]},0"), "!" + checksummed(f"AIVDM,2,2,3,A,{text[cut:]},{fill}")


def csv_of(count):
    return "mmsi,timestamp,lat,lon\n" + "".join(f"{row + 1},{EPOCH + row},55.{row},10.5\n" for row in range(count))
