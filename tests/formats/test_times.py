from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import UserError
from pipeline.formats.values.times import Calendar, times_ms
from tests.formats.samples import EPOCH, WHEN, read_all, written

SPELLINGS = [
    *("2024-03-05T10:15:30", "2024-03-05 10:15:30Z", "2024-03-05T15:45:30+05:30", "2024-03-05 05:15:30-0500"),
    *("2024-03-05 11:15:30+01", "2024-03-05 10:15:30.0004 +0000 UTC", "2024-03-05 10:15:30 GMT", "2024/3/5 10:15:30"),
    *("20240305_101530", "20240305T101530Z", "20240305101530", "05.03.2024 10:15:30", "5 Mar 2024 10:15:30"),
    *("Tue, 05 Mar 2024 10:15:30 GMT", "March 5, 2024 10:15:30 AM", "05-MAR-24 10.15.30", f" {EPOCH} ", f"{EPOCH}000"),
]
NOT_TIMES = [
    "",
    "2024-03-05",
    "2024-13-05 10:15:30",
    "2023-02-29 10:15",
    "2024-03-05 24:15",
    "2024-03-05 10:15 CET",
    "30",
]


def test_spellings_alone_and_mixed():
    texts, expected = [*SPELLINGS, *NOT_TIMES, None], [EPOCH * 1000] * len(SPELLINGS) + [np.nan] * (len(NOT_TIMES) + 1)
    np.testing.assert_array_equal(times_ms(pa.array(texts), Calendar()), expected)
    np.testing.assert_array_equal([times_ms(pa.array([text]), Calendar())[0] for text in texts], expected)


@pytest.mark.parametrize("count", [EPOCH, EPOCH * 10**3, EPOCH * 10**6, EPOCH * 10**9, float(EPOCH), 20240305101530])
def test_counts(count):
    assert times_ms(pa.array([count]), Calendar()).tolist() == [EPOCH * 1000]


@given(st.lists(st.tuples(st.integers(10**9, 4 * 10**12), st.integers(-12 * 60, 14 * 60)), min_size=1))
def test_agrees_with_the_standard_library(times):
    start = datetime(1970, 1, 1, tzinfo=UTC)
    moments = [(start + timedelta(milliseconds=ms)).astimezone(timezone(timedelta(minutes=zone))) for ms, zone in times]
    for spell, order in ((datetime.isoformat, None), (lambda at: at.strftime("%m/%d/%Y %I:%M:%S.%f %p %z"), "mdy")):
        assert times_ms(pa.array(map(spell, moments)), Calendar(order)).tolist() == [ms for ms, _ in times]


def dated(*dates):
    return "mmsi,time,lat,lon\n" + "".join(f"1,{date} 10:15:30,5,6\n" for date in dates)


ORDERS = {
    "a day over 12": (["05/03/2024", "13/03/2024"], None, WHEN),
    "month first": (["3/5/2024", "3/13/2024"], None, WHEN),
    "shown only far into the file": (["05/03/2024"] * 6000 + ["13/03/2024"], None, WHEN),
    "given": (["03/05/2024"], "mdy", WHEN),
    "given, with a short year": (["24-03-05"], "ymd", WHEN),
    "the same either way": (["03/03/2024"], None, WHEN.replace(day=3)),
}


@pytest.mark.parametrize(("dates", "order", "expected"), ORDERS.values(), ids=ORDERS)
def test_order_of_day_and_month(read_text, dates, order, expected):
    result = read_text(dated(*dates), date_order=order)
    assert (result.reports[0]["timestamp"], result.rejects) == (expected, [])


@pytest.mark.parametrize("dates", [["05/03/2024"], ["03/03/2024"] * 6000 + ["04/03/2024"], ["24-03-15"]])
def test_an_unknown_order_is_asked_for(read_text, dates):
    with pytest.raises(UserError, match=f"{dates[-1]} 10:15:30.*--date-order"):
        read_text(dated(*dates))


def test_an_order_that_does_not_fit_is_refused(read_text):
    with pytest.raises(UserError, match="do not fit --date-order mdy"):
        read_text(dated("25/03/2024"), date_order="mdy")


def test_one_day_of_a_series_shows_the_order_of_all(tmp_path):
    written(tmp_path / "05.csv", dated("05/03/2024"))
    written(tmp_path / "13.csv", dated("13/03/2024"))
    assert read_all(tmp_path).column("timestamp") == [WHEN, WHEN.replace(day=13)]
