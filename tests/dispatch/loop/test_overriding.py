import pytest

from tests.dispatch.forum import START
from whoknows.data.times import DAY, from_micros
from whoknows.dispatch.loop.overriding import leave_alone
from whoknows.errors import WhoknowsError


def test_the_operator_invites_someone_to_an_old_thread_and_the_outcome_is_kept(forum):
    forum.ask(created_at=from_micros(START - 99 * DAY)), forum.step()
    assert forum.dispatcher.invite("q", "l").basis == "operator"
    forum.step(), forum.reply("l"), forum.step()
    assert (forum.told(), forum.invitation("l").outcome(forum.now)) == ("l", "answered")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda forum: forum.ask(author="l"), "they asked it"),
        (lambda forum: forum.preferences.opt_out("l"), "opted out"),
        (lambda forum: forum.preferences.update("l", per_day=0), "at their cap"),
        (lambda forum: forum.configure(never=["l"]), "never invited"),
        (lambda forum: forum.ask(visibility="staff"), "may not be asked"),
        (lambda forum: forum.dispatcher.invite("q", "l"), "invited already"),
        (lambda forum: forum.ask(closed=True), "it is closed"),
        (lambda forum: leave_alone(forum.context, "q"), "left alone"),
    ],
)
def test_the_operator_cannot_override_a_persons_wishes_or_an_audience(forum, change, complaint):
    forum.ask(), change(forum)
    with pytest.raises(WhoknowsError, match=complaint):
        forum.dispatcher.invite("q", "l")


def test_a_question_that_is_left_alone_stays_so_until_it_is_taken_up(forum):
    forum.ask(), forum.plan(), leave_alone(forum.context, "q")
    forum.ask(tags=["new"]), forum.step(), forum.step(hours=13)
    assert (forum.told(), forum.status()) == ("", "left alone")
    leave_alone(forum.context, "q", undo=True), forum.step()
    assert forum.told() == "def"
