from itertools import pairwise

import pytest

from tests.dispatch.forum import START
from whoknows.data.times import DAY, HOUR, from_micros


@pytest.fixture
def forum(forum):
    """`a` and `b` are the regulars. With no hours on record, their digests leave at 08:00."""
    forum.make_regulars("a", "b")
    forum.configure(regulars=2, per_question=1, most_per_question=1)
    return forum


def run(forum, hours):
    for _ in range(hours):
        forum.step(hours=1)


def test_regulars_get_what_is_still_open_in_one_message_and_others_are_asked(forum):
    for question in "123":
        forum.ask(question)
    forum.step(), forum.reply("l", "2"), run(forum, 7)
    assert forum.outbox.digested == []
    run(forum, 60)
    assert forum.digests("a") == forum.digests("b") == [["1", "3"]]
    assert not {"a", "b"} & {one.person for one in forum.ledger.invitations()}
    assert forum.ledger.loads("a", forum.now, recorded=False)["a"].week == 1


def test_digests_are_a_day_apart_and_keep_to_the_caps_across_restarts(forum):
    forum.preferences.update("b", per_week=2)
    for number in range(30):
        forum.ask(str(number)), forum.step(hours=4), forum.restart()
        forum.configure(regulars=2, digest_size=3, per_question=1, most_per_question=1)
    for person, count in (("a", 5), ("b", 2)):
        times = sorted(
            {one.sent_at for one in forum.ledger.invitations(person=person, digest=True)} - {None}
        )
        assert len(times) == count
        assert min(later - earlier for earlier, later in pairwise(times)) >= DAY
        assert max(map(len, forum.digests(person))) <= 3


def test_moving_ones_hours_brings_no_second_digest_that_day(forum):
    forum.ask("1"), forum.step(), run(forum, 9)
    forum.preferences.update("a", hours=(12, 18))
    forum.ask("2"), forum.step(), run(forum, 26)
    assert forum.digests("a") == [["1"]]
    run(forum, 1)
    assert forum.digests("a") == [["1"], ["2"]]


@pytest.mark.parametrize(
    "wish",
    [
        {"opted_out": True},
        {"per_day": 0},
        {"muted_tags": ["x"]},
        {"away_until": from_micros(START + 9 * DAY)},
    ],
)
def test_a_wish_made_after_a_question_was_collected_holds(forum, wish):
    forum.ask(tags=["x"]), forum.step(), forum.preferences.update("a", **wish), run(forum, 100)
    assert (forum.digests("a"), forum.digests("b")) == ([], [["q"]])
    assert forum.ledger.counts(digest=True) == {"sent": 1}


def test_anyone_can_choose_digest_or_direct(forum):
    forum.preferences.update("a", delivery="direct")
    forum.preferences.update("c", delivery="digest")
    forum.configure(regulars=2, per_question=2, most_per_question=2)
    forum.ask(), forum.step(), run(forum, 9)
    assert forum.told() == "ad"
    assert [forum.digests(person) for person in "abc"] == [[], [["q"]], [["q"]]]


def test_a_named_expert_is_asked_directly_although_a_regular(forum):
    forum.configure(regulars=2, per_question=1, experts={"x": ["b"]})
    forum.ask(tags=["x"]), forum.step()
    assert forum.told() == "b"


@pytest.mark.parametrize(
    ("chance", "digests", "told"), [(0.5, True, "a"), (0.11, True, ""), (0.11, False, "a")]
)
def test_a_likely_regular_is_asked_when_a_thread_is_overdue_and_nobody_else_fits(
    forum, chance, digests, told
):
    forum.make_regulars("c", days=20)
    forum.chances, forum.outbox.digests = {"a": chance, "c": 0.01}, digests
    forum.configure(regulars=2, min_probability=0.1)
    forum.ask(), forum.step(), forum.step(hours=0.9)
    assert (forum.told(), forum.status()) == ("", "in digests" if digests else "nobody fits")
    forum.step(hours=0.1)
    assert [(one.person, one.basis) for one in forum.ledger.invitations()] == [
        (person, "overdue") for person in told
    ]


@pytest.mark.parametrize("digests", [True, False])
def test_a_team_of_regulars_is_asked_in_turn(forum, digests):
    forum.chances, forum.outbox.digests = {"a": 0.02, "b": 0.01}, digests
    forum.configure(regulars=2, min_probability=0.1)
    forum.ask(), forum.step(), run(forum, 12)
    assert forum.told() == "a"
    run(forum, 2)
    assert forum.told() == "ab"


def test_a_digest_lists_nothing_that_its_reader_may_not_see(forum):
    forum.configure(regulars=2, audiences={"staff": ["b"]})
    forum.ask(visibility="staff"), forum.ask("2"), forum.ask("3"), forum.step()
    forum.ask("3", visibility="board", created_at=from_micros(START)), forum.step(hours=0.5)
    forum.now += 8 * HOUR
    forum.step()
    assert forum.digests("a") == [["2"]]
