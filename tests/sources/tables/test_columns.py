from datetime import UTC, datetime

import polars as pl
import pytest

from whoknows.errors import WhoknowsError
from whoknows.sources.io.markup import plain_text
from whoknows.sources.tables import columns
from whoknows.sources.tables.times import clean_times


def test_columns_are_found_in_any_spelling():
    wanted = {"author": ["OwnerUserId", "user"], "score": ["Score"]}
    assert columns.find_columns(["user", "owner_user_ID"], wanted) == {"author": "owner_user_ID"}


def test_ids():
    cells = pl.Series([" 12.0", "007", "12e4", "1.5", "", "NULL"])
    assert columns.clean_ids(cells).to_list() == ["12", "007", "12e4", "1.5", None, None]
    floats = pl.Series([12.0, float("nan"), 1e15])
    assert columns.clean_ids(floats).to_list() == ["12", None, str(10**15)]
    with pytest.raises(WhoknowsError, match="lost digits"):
        columns.clean_ids(pl.Series(["1.23457E+11"]))


@pytest.mark.parametrize(
    "cell", ["<C#><a b>", "|c#|a b|", "c#, A B,c#", '["c#", "a b"]', ["C#", " a b", ""]]
)
def test_tags(cell):
    assert columns.clean_tag_lists(pl.Series([cell, None])).to_list() == [["c#", "a b"], []]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-21T14:30:00.000", "2024-03-21 14:30", "2024-03-21T14:30:00Z"),
        *("2024-03-21T16:30:00+02:00", "21/03/2024 14:30", "3/21/2024 2:30 PM", "3/21/24 14:30"),
        *("21.03.2024 14:30:00", "21 Mar 2024 14:30", "March 21, 2024 14:30"),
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


def test_html_becomes_text_and_other_text_is_kept():
    assert plain_text("<p>a <b>b</b>c &amp;lt; &eacute;</p><p>d</p>\n") == "a bc &lt; é\nd"
    assert plain_text("List<String> &amp; co") == "List<String> &amp; co"


def test_counts_with_grouped_thousands():
    cells = pl.Series(["1,250", "-12\u00a0000", "1'000'000", "3.0", " 7 ", "NA"])
    assert columns.clean_counts(cells).to_list() == [1250, -12000, 1000000, 3, 7, None]
    with pytest.raises(WhoknowsError, match="not a number"):
        columns.clean_counts(pl.Series(["1,25"]))


def test_whole_number_ids_are_trimmed_and_keep_their_zeros():
    for cell, expected in {" 7": "7", "7 ": "7", "7.0": "7", "007": "007", "": None}.items():
        assert columns.clean_ids(pl.Series(["1", cell])).to_list() == ["1", expected]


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
