import random

import pytest
from scipy import stats

from whoknows.data.times import DAY, HOUR
from whoknows.dispatch.outcomes.effect import measure


def test_held_back_questions_get_no_invitations_and_the_effect_is_measured(forum):
    forum.configure(hold_back=0.3, per_question=1, most_per_question=1, per_day=999, per_week=999)
    questions = [str(number) for number in range(300)]
    with forum.workspace.database.transaction():
        for question in questions:
            forum.ask(question)
        forum.step()
        held = [question for question in questions if forum.status(question) == "held back"]
        assert 50 < len(held) < 130
        assert all(bool(forum.told(question)) != (question in held) for question in questions)
        forum.now += 2 * HOUR
        for question in questions:
            forum.reply("asker" if question in held else "a", question)
        forum.step(hours=8)
        for question in held[:10]:
            forum.reply("b", question)
        forum.step()
    assert measure(forum.ledger.cases, forum.now).invited.questions == 0
    effect = measure(forum.ledger.cases, forum.now + 3 * DAY)
    assert (effect.invited.answer_rate, effect.invited.median_hours) == (1, 2)
    assert (effect.held_back.answered, effect.held_back.median_hours) == (10, 10)
    assert effect.answer_rate.value == pytest.approx(1 - 10 / len(held))
    assert 0 < effect.answer_rate.low < effect.answer_rate.value < effect.answer_rate.high


def test_a_dry_run_draws_no_lots(forum):
    forum.configure({"delivery": {}}, hold_back=1)
    forum.ask(), forum.step()
    assert forum.ledger.cases.get("q").drawn_at is None


def test_the_interval_for_the_wait_is_welchs(forum):
    rng, cases = random.Random(0), forum.ledger.cases
    waits = [[rng.randrange(1, 100) for _ in range(count)] for count in (20, 9)]
    for held, hours in enumerate(waits):
        for number, wait in enumerate(hours):
            cases.watch(key := f"{held}/{number}", 0, [])
            cases.update(key, drawn_at=DAY, held=held, answered_at=DAY + wait * HOUR)
    capped = [[min(wait, 72) for wait in hours] for hours in waits]
    expected = stats.ttest_ind(*capped, equal_var=False).confidence_interval()
    found = measure(cases, 9 * DAY).mean_hours
    assert (found.low, found.high) == pytest.approx(expected)
