import pytest

from tests.standins.board import ADA, BEN, CY
from whoknows.platforms.channels.base import Contact, Invitee, Message, Refused

pytest_plugins = ["tests.standins.fixtures"]


def test_a_username_that_the_site_drops_is_not_taken_for_invited(stand_in, linked):
    site = stand_in("apache-answer", 0)
    topic = site.board.ask()
    linked.connect(site)
    renamed = Invitee(id="1", address="an-old-name")

    with pytest.raises(Refused):
        linked.link().channel.send(
            Message(key="5e" * 16, question=linked.question(topic), people=(renamed,))
        )


@pytest.mark.parametrize(("login_required", "members"), [(False, "123"), (True, "1")])
def test_those_who_left_a_site_for_members_are_no_members(
    stand_in, linked, login_required, members
):
    site = stand_in("apache-answer", 0)
    site.login_required, site.suspended = login_required, {"ben"}
    del site.users["cy"]
    linked.connect(site)

    people = [Contact(id=str(user.id), handle=user.handle) for user in (ADA, BEN, CY)]
    assert "".join(one.id for one in people if linked.link().is_member(one)) == members
