"""What people can have the service do from their own site."""

from typing import TYPE_CHECKING

from whoknows.data.times import micros
from whoknows.dispatch.delivery.responses import respond
from whoknows.dispatch.settings.file import read_settings
from whoknows.platforms.base import Suggestion
from whoknows.platforms.sync.cursor import Cursor
from whoknows.platforms.sync.polling import Poller
from whoknows.platforms.threads import Action, Reply
from whoknows.store.people.directory import Directory
from whoknows.store.service.ledger import wall_clock
from whoknows.store.service.preferences import Preferences
from whoknows.store.workspace import Workspace

if TYPE_CHECKING:
    from whoknows.api.routing.community import Community

_SUGGESTIONS, _CONSIDERED = 5, 50


class ServiceHost:
    """The `Host` that a site's listener is given."""

    def __init__(self, community: "Community", poller: Poller) -> None:
        self._poller = poller
        self._community, self._database = community, community.workspace.database

    def fetch(self, thread: str, *, only_known: bool = False) -> None:
        Cursor(self._database).announce(thread, only_known=only_known)

    def catch_up(self) -> None:
        self._poller.hurry()

    def who_knows(self, words: str, asker: str | None = None) -> list[Suggestion]:
        found = self._community.experts(text=words, k=_CONSIDERED).rows(named=True)
        workspace, ids = self._community.workspace, [row["id"] for row in found]
        directory, now = Directory(workspace), wall_clock()
        never = read_settings(workspace.path).policy.never
        unwilling = {asker, *(key for name in never for key in directory.match(name).ids)}
        preferences = Preferences(self._database).of(ids).items()
        unwilling |= {key for key, one in preferences if one.opted_out or one.is_away(now)}
        people = directory.people(ids)
        return [
            Suggestion(people[row["id"]], tuple(row.get("reasons") or ()), row.get("link"))
            for row in found
            if row["id"] not in unwilling
        ][:_SUGGESTIONS]

    def obey(self, person: str, action: Action, question: str | None = None) -> str:
        return respond(self._database, person, action, question, wall_clock())


def obey_reply(workspace: Workspace, question: str, reply: Reply) -> None:
    """Carry out a reply to an invitation, always for the reply's own author."""
    if reply.author is not None and reply.command is not None:
        at = micros(reply.created_at)
        respond(workspace.database, reply.author.id, reply.command, question, at)
