import numpy as np
import polars as pl
import pytest

from tests.dispatch.town import ALIKE, UNEVEN, Town
from whoknows.data.history import History
from whoknows.dispatch.outcomes import willingness
from whoknows.dispatch.settings.schema import Policy


def learn(rows, was_on=False):
    return willingness.learn(rows, History.of(), Policy().responder, was_on=was_on)


def ledger(factors, rows=1500, seed=0):
    """Each person is as likely as the router thinks, times a factor of their own."""
    rng = np.random.default_rng(seed)
    person = rng.integers(len(factors), size=rows)
    probability = np.linspace(0.05, 0.3, len(factors))[person] * rng.uniform(0.7, 1.3, rows)
    label = rng.random(rows) < probability * np.array(factors)[person]
    return pl.DataFrame(
        {
            "question": [f"{seed}/{rows}/{row}" for row in range(rows)],
            "person": person.astype(str),
            "label": label * 1,
            "time": np.arange(rows),
            "probability": probability,
        }
    )


def test_it_finds_who_is_willing():
    learnt = learn(ledger([0.1, 2.4] * 10))
    assert learnt.on
    assert all(learnt.factors[str(n)] < learnt.factors[str(n + 1)] for n in range(0, 20, 2))


@pytest.mark.parametrize("seed", range(10))
def test_differences_that_the_router_already_knows_do_not_switch_it_on(seed):
    learnt = learn(ledger([2] * 20, seed=seed))
    assert (learnt.on, learnt.factors) == (False, {})


def test_it_goes_off_when_the_latest_part_no_longer_agrees():
    rows = pl.concat([ledger([0.1, 2.4] * 10), ledger([2.4, 0.1] * 10, rows=640)])
    assert not learn(rows, was_on=True).on


@pytest.mark.parametrize("rows", [ledger([0.1, 2.4], 199), ledger([0]), ledger([1], 0)])
def test_too_little_evidence_is_not_tested(rows):
    assert learn(rows).gain is None


def test_mentions_teach_it_before_anything_is_sent_and_the_ledger_joins_in_later():
    def judge(sent):
        mentions = ledger([0.1, 2.4] * 10).with_columns(probability=pl.lit(None, pl.Float64))
        last = willingness.Willingness()
        return willingness.judge(mentions, sent, History.of(), Policy().responder, last)

    early, later = judge(ledger([1] * 20, rows=50)), judge(ledger([0.1, 2.4] * 10, seed=1))
    assert (early.on, early.from_ledger, early.labels) == (True, False, 1500)
    assert (later.on, later.from_ledger, later.labels) == (True, True, 3000)


def test_the_loop_learns_from_its_own_ledger_and_invites_the_willing(forum):
    forum.configure(per_day=999, per_week=999, most_per_question=3)
    with forum.workspace.database.transaction():
        for number in range(90):
            forum.ask(str(number))
            forum.step(hours=0.1)
            forum.reply("b", str(number))
        forum.step(hours=1)
        forum.dispatcher.learn()
        assert forum.dispatcher.willingness.labels == 0
        forum.step(hours=96)
    forum.ask(), forum.dispatcher.follow(), forum.dispatcher.learn(), forum.step()
    assert forum.told()[0] == "b" and not set("ac") & set(forum.told())
    assert forum.invitation("b").probability == forum.chances["b"]


@pytest.mark.parametrize(("chances", "on"), [(UNEVEN, True), (ALIKE, False)])
def test_with_the_real_router_it_comes_on_only_where_people_differ(tmp_path, chances, on):
    assert (Town(tmp_path, chances, seed=0).live(days=14).switched_on is not None) == on
