import random

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whoknows.data.vocabulary import UNKNOWN, Vocabulary

names = st.lists(st.text("ab1é猫", min_size=1, max_size=6), unique=True, max_size=20)


@settings(deadline=None, derandomize=True)
@given(names, names, names)
def test_it_behaves_as_a_list_of_names_also_after_saving(stored, added, asked):
    vocabulary = Vocabulary.of(pl.Series(stored, dtype=pl.String))
    expected = list(dict.fromkeys(stored + added))
    assert [vocabulary.add(name) for name in added] == [expected.index(name) for name in added]
    for each in (vocabulary, Vocabulary.from_arrays(vocabulary.arrays())):
        assert each.series().to_list() == [each.name(n) for n in range(len(each))] == expected
        for name in expected + asked:
            assert each.code(name) == (expected.index(name) if name in expected else UNKNOWN)


def test_one_long_name_does_not_widen_the_others():
    def size(vocabulary):
        return sum(array.nbytes for array in vocabulary.arrays().values())

    names, long = [str(n) for n in range(50_000)], "é" * 64
    plain, grown = Vocabulary.of(pl.Series(names)), Vocabulary.of(pl.Series(names))
    grown.add(long)
    for vocabulary in (grown, Vocabulary.of(pl.Series([*names, long]))):
        assert size(vocabulary) < size(plain) + 200
        saved = Vocabulary.from_arrays(vocabulary.arrays())
        assert (saved.code(long), saved.name(50_000), saved.code("")) == (50_000, long, UNKNOWN)


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_a_list_for_names_of_any_length(seed):
    draw = random.Random(seed)
    names = [f"{n}" + "x" * draw.choice([0] * 30 + [1, 9, 120]) for n in range(300)]
    draw.shuffle(names)
    stored, kept = draw.randrange(300), draw.randrange(300)
    vocabulary = Vocabulary.of(pl.Series(names[:stored], dtype=pl.String))
    assert [vocabulary.add(name) for name in names] == list(range(300))
    for each in (vocabulary, Vocabulary.from_arrays(vocabulary.arrays("p"), "p")):
        head = each.head(kept)
        assert each.series().to_list() == [each.name(code) for code in range(300)] == names
        assert [head.code(name) for name in names] == [*range(kept), *[UNKNOWN] * (300 - kept)]
        assert each.series(range(kept // 2, kept)).to_list() == names[kept // 2 : kept]
