"""All that a report holds: the answers that a server would give, cut to what a browser opens quickly."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jobs.console.chart import chart, land
from jobs.console.columns import columns
from jobs.console.copies import OTHERS
from jobs.console.details import CALL_COLUMNS
from jobs.console.index import Index
from jobs.console.lines import label_series, line
from jobs.console.movements import activity_spans, labels_in
from jobs.console.overview import feed, fleet, overview, usual, zones
from jobs.console.pictures import sheets
from pipeline.compression.expand import vertices_of
from pipeline.compression.table import TRACKS
from pipeline.places.shipped import map_all
from pipeline.tracks.labels import ACTIVITIES
from pipeline.whereabouts.selection import touching

MOST_WEIGHT = 2_500_000
"""A vertex or a label weighs 1, and an event `_EVENT_WEIGHT`. A day of US waters weighs about half of this."""
_EVENT_WEIGHT = 10
_MOST_SHORE_POINTS, _MOST_SQUARES, _SHORE_MARGIN_DEG = 400_000, 1_000, 0.25


def report_data(index: Index, tiles: str | None) -> dict[str, Any]:
    since_ms, until_ms = index.selection.since_ms, index.selection.until_ms
    shown, vessel_count = _most_wanted(index)

    def keep(rows: pa.Table) -> pa.Table:
        return rows.filter(pc.field("mmsi").isin(pa.array(shown, pa.int64())))

    def rows(query: str) -> dict[str, Any]:
        return columns(index.database.rows(f"WITH shown AS (SELECT unnest(?::BIGINT[])) {query}", [shown]))

    def own(table: str) -> dict[str, Any]:
        return rows(f"FROM {table} WHERE track_id IN (SELECT track_id FROM fleet WHERE mmsi IN (FROM shown))")

    pieces, labels = index.pieces(since_ms, until_ms - 1, keep), labels_in(index, since_ms, until_ms - 1, keep)
    background = chart(tiles)
    map_all()
    shore = index.pool.submit(_land_near, pieces, labels)
    pictures = index.pool.submit(list, sheets(labels, pieces, index.setting("window_h")))
    return {name: own(name) for name in ("voyages", "hauls")} | {
        "others": {copy.table.name: own(copy.into) for copy in OTHERS},
        "feed": feed(index),
        "overview": overview(index),
        "fleet": fleet(index),
        "usual": usual(index),
        "chart": background,
        "zones": zones(index),
        "selection": index.selection.describe(),
        "left_out": vessel_count - len(shown),
        "profiles": own("fleet"),
        # A report travels, so officers' notes stay at home.
        "events": rows(
            """SELECT * REPLACE (NULL::TEXT AS note) FROM events
            WHERE mmsi IN (FROM shown) OR other_mmsi IN (FROM shown) ORDER BY start DESC, event_id"""
        ),
        "calls": rows(f"SELECT {CALL_COLUMNS} FROM calls WHERE mmsi IN (FROM shown) OR may_go_on ORDER BY start DESC"),
        "effort": columns(index.database.rows('SELECT start, "end", lat, lon, end_lat, end_lon FROM effort')),
        "fished": columns(index.database.rows('SELECT event_id, start, "end" FROM fished')),
        "line": line(pieces, labels, activity_spans(index, since_ms, until_ms), index.activities),
        "labels": label_series(labels, index.activities),
        "sheets": pictures.result(),
        "land": shore.result(),
    }


def _most_wanted(index: Index) -> tuple[list[int], int]:
    """The MMSIs that fit, and how many there are. Those with alerts come first, then those that fished."""
    ranked = index.database.rows(
        """SELECT mmsi, count(type) AS events FROM (SELECT DISTINCT mmsi FROM fleet) LEFT JOIN spans USING (mmsi)
        GROUP BY mmsi ORDER BY bool_or(is_alert AND severity IS DISTINCT FROM 'info') DESC NULLS LAST,
        bool_or(is_fishing) DESC NULLS LAST, mmsi"""
    ).to_pydict()
    weights = Counter(dict(zip(ranked["mmsi"], np.multiply(ranked["events"], _EVENT_WEIGHT).tolist(), strict=True)))
    since_ms, until_ms = index.selection.since_ms, index.selection.until_ms
    for table, names in ((ACTIVITIES, ["timestamp"]), (TRACKS, ["start", "end", "report_counts"])):
        for name, _, _ in index.files(table.name, since_ms, until_ms):
            rows = touching(index.folder.read_file(name, ["mmsi", *names]), since_ms, until_ms)
            sizes = pc.list_value_length(rows["report_counts"]).to_numpy() if table is TRACKS else 1
            mmsis, counts = np.unique(rows["mmsi"].to_numpy().repeat(sizes), return_counts=True)
            weights.update(dict(zip(mmsis.tolist(), counts.tolist(), strict=True)))
    fitting = int(np.searchsorted(np.cumsum([weights[mmsi] for mmsi in ranked["mmsi"]]), MOST_WEIGHT, "right"))
    return ranked["mmsi"][: max(fitting, 1)], len(ranked["mmsi"])


def _land_near(pieces: pa.Table, labels: pa.Table) -> dict[str, Any]:
    """The squares in and beside which most positions lie, by their south-west corner."""
    vertices = vertices_of(pieces)
    lon, lat = (np.concatenate([vertices[name], labels[name].to_numpy()]) for name in ("lon", "lat"))
    margins = (-_SHORE_MARGIN_DEG, _SHORE_MARGIN_DEG)
    squares = [
        np.floor(lon + east + 180) % 360 * 180 + np.floor(lat + north + 90).clip(0, 179)
        for east in margins
        for north in margins
    ]
    counts, found, points = np.bincount(np.concatenate(squares).astype(np.int64)), {}, 0
    for square in np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_SQUARES)].tolist():
        if points < _MOST_SHORE_POINTS:
            west, south = square // 180 - 180, square % 180 - 90
            found[f"{west},{south}"] = polygons = land(west, south)
            points += sum(len(ring) for rings in polygons for ring in rings) // 2
    return found
