import polars as pl
import pytest

from whoknows.errors import WhoknowsError
from whoknows.sources.tables import columns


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


def test_counts_with_grouped_thousands():
    cells = pl.Series(["1,250", "-12\u00a0000", "1'000'000", "3.0", " 7 ", "NA"])
    assert columns.clean_counts(cells).to_list() == [1250, -12000, 1000000, 3, 7, None]
    with pytest.raises(WhoknowsError, match="not a number"):
        columns.clean_counts(pl.Series(["1,25"]))


def test_whole_number_ids_are_trimmed_and_keep_their_zeros():
    for cell, expected in {" 7": "7", "7 ": "7", "7.0": "7", "007": "007", "": None}.items():
        assert columns.clean_ids(pl.Series(["1", cell])).to_list() == ["1", expected]


@pytest.mark.parametrize("cell", ["1,207", "1\u00a0207", "1.207E+03", "1.20700E+03", "1207.00"])
def test_ids_that_a_spreadsheet_formatted_as_amounts(cell):
    assert columns.clean_ids(pl.Series(["5", cell])).to_list() == ["5", "1207"]


def test_ids_with_a_point_are_refused_only_among_numbers():
    with pytest.raises(WhoknowsError, match="thousands separator"):
        columns.clean_ids(pl.Series(["5", "1.207"]))
    assert columns.clean_ids(pl.Series(["a,1", "1.207"])).to_list() == ["a,1", "1.207"]


@pytest.mark.parametrize("cell", ["5.0, Ann", "@5 @Ann", '["5", "Ann", "5"]', [" 5", "@Ann", None]])
def test_lists_of_people(cell):
    assert columns.clean_id_lists(pl.Series([cell, None])).to_list() == [["5", "Ann"], []]


@pytest.mark.parametrize(
    "cell", ["a/B c.py;d", "a/B c.py\nd", [{"path": "a/B c.py"}, {"path": "d"}]]
)
def test_paths_keep_their_case_and_spaces(cell):
    assert columns.clean_path_lists(pl.Series([cell])).to_list() == [["a/B c.py", "d"]]


def test_words_lose_what_cannot_be_printed():
    cells = pl.Series(["\x1b[32mSlow\x1b[0m joins\0", "Cafe\u0301"])
    assert columns.clean_words(cells).to_list() == ["Slow joins", "Caf\u00e9"]
