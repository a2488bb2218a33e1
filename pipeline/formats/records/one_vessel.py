"""`--one-vessel`: an id for the records that have none."""

from dataclasses import replace
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.formats.records.fields import Records
from pipeline.formats.values.arrays import parts_of


def of_one_vessel(records: Records, vessel: str | None) -> Records:
    if vessel is None:
        return records
    ids = pa.repeat(vessel, len(records.record_numbers))
    own = [part for key in ("mmsi", "vessel_id") if key in records.fields for part in parts_of(records.fields[key])]
    if own:
        ids = pc.if_else(reduce(pc.and_, (part.is_null() for part in own)), ids, None)
    return replace(records, fields=records.fields | {"one_vessel": ids})
