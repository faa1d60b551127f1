import random

import polars as pl
import pytest

from whoknows.data.columns import id_column, name_keys, tag_column
from whoknows.data.posts import clean_id, clean_tags, name_key

PIECES = [*"15-.0aB@ ,;|<>[]'\t", "é", "e\u0301", "ß", "İ", "\uff15", "\xa0", ".0", "&lt;", "&gt;"]


@pytest.fixture(scope="module")
def texts():
    rng = random.Random(0)
    return ["".join(rng.choices(PIECES, k=rng.randrange(7))) for _ in range(5_000)]


def test_a_column_and_a_single_value_take_the_same_form(texts):
    column = pl.Series(texts)
    assert id_column(column).to_list() == [clean_id(text) for text in texts]
    assert name_keys(column).to_list() == [name_key(text) for text in texts]
    assert tag_column(column).to_list() == [list(clean_tags(text)) for text in texts]
    lists = [texts[start : start + start % 4] for start in range(1_000)]
    assert tag_column(pl.Series(lists)).to_list() == [list(clean_tags(one)) for one in lists]


def test_cells_that_are_not_text():
    floats = pl.Series([5.0, 5.5, float("nan"), None, 1e16])
    assert id_column(floats).to_list() == ["5", "5.5", None, None, "10000000000000000"]
    assert id_column(pl.Series([5, None])).to_list() == ["5", None]
    assert id_column(pl.Series([None])).to_list() == [None]
    assert tag_column(pl.Series([[3.0, None], None, []])).to_list() == [["3"], [], []]
    assert tag_column(pl.Series([[], None])).to_list() == [[], []]


@pytest.mark.parametrize("spelling", [5, 5.0, "5", " 5.00 ", "\uff15"])
def test_the_spellings_of_an_id(spelling):
    assert clean_id(spelling) == "5"


def test_other_ids_stay_apart():
    ids = ["05", "5.10", "5.1", "v5.0", "Ann", "ann"]
    assert [clean_id(one) for one in ids] == ids


@pytest.mark.parametrize(
    "spelling", ["Café, c#", "<cafe\u0301><C#>", "|café|c#|", "café;c#;CAFÉ", '["café", "c#"]']
)
def test_the_spellings_of_tags(spelling):
    assert clean_tags(spelling) == ("café", "c#")
