"""Arrow columns as Python's values."""

import pyarrow as pa
import pytest

from pipeline.tables import TIME, values_of

COLUMNS = [
    pa.array([2**62 + 1, None, -3]),
    pa.array([8.6, None, float("nan")], pa.float32()),
    pa.array([True, None, False]),
    pa.array(["é", None, ""]),
    pa.array([[1.5], [], [None, 2.0]]),
    pa.array([[1], None, [2]]),
    pa.array([1, None, 3], TIME),
    pa.nulls(3),
]


@pytest.mark.parametrize("whole", COLUMNS, ids=lambda column: str(column.type))
def test_they_are_those_that_arrow_gives(whole):
    for column in (whole, whole[2:], whole[:0], pa.chunked_array([whole[1:], whole]), whole.drop_null()):
        assert repr(values_of(column)) == repr(column.to_pylist())
