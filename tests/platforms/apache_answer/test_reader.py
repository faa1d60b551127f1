from dataclasses import replace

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


def test_a_switch_to_short_ids_doubles_nothing(stand_in, linked):
    site = stand_in("apache-answer", 3)
    linked.connect(site)
    renamed = {key: replace(topic, id=key + 500) for key, topic in site.board.topics.items()}
    site.board.topics = {topic.id: topic for topic in renamed.values()}

    def know_the_old_ids_too(request):
        if topic := renamed.get(int(request.get("id", 0))):
            request.query["id"] = [str(topic.id)]

    site.fault = know_the_old_ids_too

    assert linked.sync().json["questions"] == 4
    assert all(map(linked.question, renamed.values()))
