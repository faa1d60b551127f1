from datetime import UTC, datetime

import polars as pl
import pytest

from whoknows.errors import WhoknowsError
from whoknows.sources.tables import columns
from whoknows.sources.tables.times import clean_times, has_time


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-21T14:30:00.000", "2024-03-21 14:30", "2024-03-21T14:30:00Z"),
        *("2024-03-21T16:30:00+02:00", "21/03/2024 14:30", "3/21/2024 2:30 PM", "3/21/24 14:30"),
        *("21.03.2024 14:30:00", "21 Mar 2024 14:30", "March 21, 2024 14:30"),
        *("202403211430", 202403211430, "20240321143000", "20240321T143000Z"),
        *(45372.604166667, "45372.6041667", "45372,6041667"),
        *("Thu, 21 Mar 2024 15:30:00 +0100", "March 21st, 2024 at 2:30 PM", "21-Mar-24 14:30"),
        *(1711031400, 1711031400000, datetime(2024, 3, 21, 14, 30)),
    ],
)
def test_times(cell):
    expected = [datetime(2024, 3, 21, 14, 30, tzinfo=UTC), None]
    assert clean_times(pl.Series([cell, None])).to_list() == expected


@pytest.mark.parametrize(("cell", "cause"), [("01/02/2024", "day or the month"), ("7", "a time")])
def test_doubtful_times_are_refused_with_their_place(cell, cause):
    place = f"t.csv, row 12: '{cell}' in the column When .*{cause}"
    with pytest.raises(WhoknowsError, match=place), columns.located("t.csv", 10):
        clean_times(pl.Series("When", ["2024-01-01", cell]))


ISO_TIMES = [
    *("2024-03-01T14:30:05", "2024-03-01 14:30:05.120", "2024-03-01T14:30:05.007"),
    *("2024-03-01T14:30:05.1", "2024-03-01T14:30:05.123456", "2024-03-01T14:30:05+02"),
    *("2024-03-01T14:30:05.120Z", "2024-03-01T14:30:05.12Z", "2024-03-01T14:30:05.123+02:00"),
    *("2024-03-01T14:30:05.123+02", "2024-03-01T14:30+02", "2024-03-01T14:30:05.12"),
]


@pytest.mark.parametrize("first", ISO_TIMES)
def test_a_time_is_read_alike_whichever_spelling_comes_first(first):
    cells = [first, *ISO_TIMES]
    parsed = map(datetime.fromisoformat, cells)
    expected = [time if time.tzinfo else time.replace(tzinfo=UTC) for time in parsed]
    assert clean_times(pl.Series(cells)).to_list() == expected
    for impossible in ("2024-02-30T14:30:05.120", "2024-13-01T14:30:05", "2024-03-01T25:30:05"):
        with pytest.raises(WhoknowsError, match="not a time"):
            clean_times(pl.Series([first, impossible]))


@pytest.mark.parametrize("cell", ["20240321", 20240321, "45372", 45372])
def test_a_bare_day_is_not_taken_for_seconds(cell):
    assert clean_times(pl.Series([cell])).to_list() == [datetime(2024, 3, 21, tzinfo=UTC)]


@pytest.mark.parametrize(
    "cell",
    [
        *("1970-01-01 00:00:00.000", "1969-12-31T19:00:00", "1970-01-01T01:00:00+01:00", "0", 0),
        *("0000-00-00 00:00:00", "0001-01-01T00:00:00Z", "1753-01-01", "1899-12-30", "1900-01-01"),
        *("9999-12-31 23:59:59", "01/01/1970", "12/31/1969 19:00", "-", -1, datetime(1970, 1, 1)),
    ],
)
def test_stand_ins_for_no_time(cell):
    assert clean_times(pl.Series([cell])).to_list() == [None]
    assert has_time(pl.Series([cell])).to_list() == [False]


def test_another_column_shows_that_the_day_comes_first():
    read = clean_times(pl.Series(["01/02/2024"]), others=pl.Series(["21/02/2024"]))
    assert read.to_list() == [datetime(2024, 2, 1, tzinfo=UTC)]
    assert has_time(pl.Series(["01/02/2024", "1709283600", None])).to_list() == [True, True, False]
