import pytest

from whoknows.data.posts import Person
from whoknows.dispatch.policy.names import unknown_labels
from whoknows.dispatch.settings.schema import Policy
from whoknows.errors import WhoknowsError


@pytest.mark.parametrize(
    "policy",
    [
        {"allow": ["adda"]},
        {"allow_for": {"x": ["adda"]}},
        {"audiences": {"staff": ["adda"]}},
        {"experts": {"x": ["Sam Roe"]}},
    ],
)
def test_an_unknown_or_ambiguous_name_is_an_error(forum, policy):
    forum.workspace.put([Person(id=key, name="Sam Roe") for key in "ab"])
    with pytest.raises(
        WhoknowsError, match=r'"adda" matches no id|"Sam Roe" could mean any of a, b'
    ):
        forum.configure(**policy)


@pytest.mark.parametrize("name", ["eve", "Sam Roe"])
def test_a_doubtful_name_in_never_pauses_even_what_is_queued(forum, name):
    forum.workspace.put([Person(id=key, name="Sam Roe") for key in "ab"])
    forum.ask(), forum.plan(), forum.configure(never=[name]), forum.ask("2"), forum.step()
    assert name in forum.dispatcher.config.problem
    assert (forum.outbox.messages, forum.ledger.counts()) == ([], {"queued": 3})
    forum.workspace.put([Person(id="a", handle="Eve", name="Sam Roe"), Person(id="b")])
    forum.step()
    assert (forum.told(), set(forum.told("2"))) == ("bc", set("bcd"))


def test_never_holds_when_a_handle_changes_or_moves_and_an_audience_does_not_move(forum):
    policy = {"never": ["eve"], "audiences": {"staff": ["bob"]}}
    forum.workspace.put([Person(id="a", handle="eve"), Person(id="k", handle="bob")])
    forum.configure(**policy)
    forum.workspace.put([Person(id="a", handle="eva"), Person(id="k", handle="rob")])
    forum.ask("1"), forum.step()
    forum.workspace.put([Person(id="b", handle="eve"), Person(id="l", handle="bob")])
    forum.restart(**policy)
    forum.ask("2"), forum.ask("3", visibility="staff"), forum.step()
    assert ["".join(sorted(forum.told(question))) for question in "123"] == ["bcd", "cde", "k"]


def test_a_rule_that_matches_nothing_is_reported(forum):
    forum.ask(tags=["tax"], category="Help")
    forum.configure(words={"vat": ["nobody"]})
    assert forum.dispatcher.config.rules.people.warnings == [
        'In policy.words, "nobody" matches no id or handle.'
    ]
    policy = Policy(categories=["help", "tax"], experts={"tax": [], "help": [], "taks": []})
    assert unknown_labels(policy, forum.workspace) == [
        'In policy.categories, "tax" matches no category.',
        'In policy.experts, "taks" matches no tag or category.',
    ]
