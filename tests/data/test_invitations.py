import polars as pl
import pytest

from whoknows.data.invitations import Invitations
from whoknows.errors import WhoknowsError

ROWS = pl.DataFrame({"question": [1.0, 2.0], "person": ["a", "b"], "label": [True, False]})


def test_ids_become_strings_and_labels_numbers():
    log = Invitations.build(ROWS)
    assert log.rows.rows() == [("1", "a", 1.0), ("2", "b", 0.0)]
    assert log.binary
    assert not Invitations.build(ROWS.with_columns(label=3.5)).binary


def test_pairs_that_are_already_expected_are_not_counted_again():
    log = Invitations.build(ROWS, unlabelled=ROWS)
    assert len(log.expecting(ROWS.head(1)).unlabelled) == 2
    assert len(log.expecting(ROWS.with_columns(person=pl.lit("a"))).unlabelled) == 4


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ((ROWS.drop("label"),), "No 'label' column"),
        ((ROWS.with_columns(label=pl.Series([1, None])),), "Invitation 2 has the label None"),
        ((ROWS.with_columns(person=pl.Series(["a", None])),), "Row 2 has no person"),
        ((ROWS, pl.DataFrame({"question": [1, 1], "answers": [2, 3]})), "two different rows"),
    ],
)
def test_refusals(tables, message):
    with pytest.raises(WhoknowsError, match=message):
        Invitations.build(*tables)
