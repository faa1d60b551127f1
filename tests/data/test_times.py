import pytest

from whoknows.data.times import compact_time, utc
from whoknows.errors import WhoknowsError


@pytest.mark.parametrize("text", ["202403011430", "20240301143000", "2024-03-01 15:30+01:00"])
def test_the_spellings_of_a_time(text):
    assert utc(text) == utc("2024-03-01T14:30")


@pytest.mark.parametrize("text", ["20240301114", "1709303400", "202413011430", "2024", ""])
def test_other_digits_are_no_time(text):
    with pytest.raises(WhoknowsError, match="is not a time"):
        utc(text)


def test_a_compact_date_is_told_from_a_unix_time():
    for value in (202403011430, 202403011430.0, " 202403011430"):
        assert compact_time(value) == utc("2024-03-01T14:30")
    for value in (1709303400, 1709303400000, "2024-03-01", None):
        assert compact_time(value) == value
