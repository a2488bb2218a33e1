"""What must hold of the results, however the job was treated."""

import json
from collections import Counter

import pyarrow as pa
import shapely

from pipeline.output.folder import Folder
from tests.jobs.feed import FIRST_PACER
from tests.jobs.running import KEYS


def faults_of(live, feed):
    folder = Folder(str(live.out))
    summary, tables = folder.summary(), {name: folder.read(name) for name in KEYS}
    for name, written in tables.items():
        sent = [row for _, row in live.messages(name)]
        print(f"{name}: {len(written):,} rows in Parquet, {len(sent):,} committed to Kafka")
        yield from _disagreements(name, written, sent, summary["rows"].get(name, 0))
    yield from _miscounts(summary, feed, tables)
    yield from _broken_histories(tables["events"].to_pandas(), tables["tracks"].to_pandas())


def _disagreements(name, written, sent, counted):
    rows = written.to_pylist()
    if len(rows) != counted:
        yield f"{name}: the summary says {counted} rows, and the files hold {len(rows)}"
    if doubled := len(rows) - len({tuple(row[column] for column in KEYS[name]) for row in rows}):
        yield f"{name}: {doubled} keys are doubled"
    if any(list(row) != written.column_names for row in sent):
        yield f"{name}: a message has other fields than the table"
    typed = {field.name: _typed([row[field.name] for row in sent], field.type) for field in written.schema}
    in_files, in_topic = Counter(map(repr, rows)), Counter(map(repr, pa.table(typed).to_pylist()))
    for where, alone in (("Parquet", in_files - in_topic), ("Kafka", in_topic - in_files)):
        if alone:
            yield f"{name}: {alone.total()} rows are only in {where}, such as {next(iter(alone))[:600]}"


def _typed(values, kind):
    """A field of the messages, as its column's type."""
    if pa.types.is_binary(kind):
        return pa.array([shapely.from_geojson(json.dumps(value)).wkb for value in values], kind)
    if pa.types.is_timestamp(kind):
        return pa.array(values, pa.string()).cast(kind)
    if pa.types.is_list(kind) and pa.types.is_timestamp(kind.value_type):
        return pa.array(values, pa.list_(pa.string())).cast(kind)
    return pa.array(values, kind)


def _miscounts(summary, feed, tables):
    tracks, rejected = tables["tracks"].to_pandas(), summary["rejected"]
    with_rows = Counter(tables["rejects"]["reason"].to_pylist())
    closing_rows = int((tracks["mmsi"].between(FIRST_PACER, FIRST_PACER + 10**6) * tracks["input_points"]).sum())
    equal = {
        "reports sent, and read or pending": (
            feed.reports + len(feed.closing),
            summary["reports_read"] + summary["reports_pending"],
        ),
        "reports read, and accepted or rejected": (
            summary["reports_read"],
            summary["reports_accepted"] + sum(rejected.values()),
        ),
        "the fleet's reports, and those in its tracks or rejected": (
            feed.reports,
            int(tracks["input_points"].sum()) - closing_rows + sum(rejected.values()),
        ),
        "static messages sent and read": (feed.statics, summary["static_messages"]),
        "broken messages sent and rejected": (feed.broken, rejected.get("malformed", 0)),
        "rows of rejects, and their counts": (dict(with_rows), {reason: rejected.get(reason) for reason in with_rows}),
    }
    yield from (f"{what}: {one} against {other}" for what, (one, other) in equal.items() if one != other)


def still_open(events):
    """Apart from gaps, which stay open for the vessels that the feed has left behind."""
    return set(events.loc[events["type"] != "gap", "event_id"]) - set(events.loc[events["is_closed"], "event_id"])


def _broken_histories(events, tracks):
    if never_closed := still_open(events):
        yield f"{len(never_closed)} events never closed, such as {min(never_closed)}"
    if not (events["type"] == "encounter").any():
        yield "the fleet's encounter was not found"
    tracks = tracks.sort_values(["track_id", "start", "end"])
    if overlapping := (tracks["start"] < tracks.groupby("track_id")["end"].shift()).sum():
        yield f"{overlapping} pieces overlap the one before"
