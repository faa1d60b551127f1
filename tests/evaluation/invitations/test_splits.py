from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.responders.planted import planted
from whoknows.errors import WhoknowsError
from whoknows.evaluation.invitations.splits import split

ONCE = planted(rows=200)
LOG = replace(ONCE, rows=pl.concat([ONCE.rows] * 2).with_columns(time=np.arange(400)[::-1] // 7))


def test_the_hold_out_by_row_is_every_fifth_and_stays_as_unlabelled_pairs():
    (part,) = split(LOG)
    assert part.test.equals(LOG.rows[4::5])
    assert part.train.unlabelled.equals(part.test.select("question", "person"))
    assert len(part.train) == 320


@pytest.mark.parametrize(
    ("by", "key"), [("pair", ["question", "person"]), ("question", "question")]
)
def test_folds_cover_every_row_once_and_keep_their_units_whole(by, key):
    parts = split(LOG, by, folds=3)
    assert pl.concat(part.test for part in parts).sort(pl.all()).equals(LOG.rows.sort(pl.all()))
    for part in parts:
        assert part.test.join(part.train.rows, on=key, how="semi").is_empty()


@pytest.mark.parametrize("folds", [None, 3])
def test_by_time_shows_nothing_from_the_future(folds):
    parts = split(LOG, "time", folds)
    assert len(parts) == (folds or 1)
    for part in parts:
        assert part.train.rows["time"].max() < part.test["time"].min()
        assert part.train.unlabelled.is_empty()
        assert "answers" not in part.train.questions.columns


@pytest.mark.parametrize(
    ("log", "arguments", "message"),
    [
        (ONCE, ("time",), "time column"),
        (ONCE, ("person",), "use row, pair, question, time"),
        (ONCE, ("row", 1), "from 2"),
        (planted(rows=3), (), "too few"),
    ],
)
def test_refusals(log, arguments, message):
    with pytest.raises(WhoknowsError, match=message):
        split(log, *arguments)
