import polars as pl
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
