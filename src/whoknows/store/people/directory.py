"""The one resolver of people, for every command, setting and endpoint."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from whoknows.data.posts import Person, clean_id, name_key
from whoknows.errors import WhoknowsError
from whoknows.store.people.names import NameIndex
from whoknows.store.service.contacts import Contacts
from whoknows.store.service.ledger import Ledger
from whoknows.store.service.preferences import Preferences
from whoknows.store.workspace import Workspace

_NUMBER = re.compile(r"-?[0-9]+")
_IDS_SHOWN = 5
_INDEXES: WeakKeyDictionary[Workspace, NameIndex] = WeakKeyDictionary()


class UnknownPerson(WhoknowsError):
    """Nobody in the workspace goes by the name."""


class ErasedPerson(UnknownPerson):
    """The name was that of someone who has been erased."""


class AmbiguousPerson(WhoknowsError):
    """Several people go by the name."""


class Match(NamedTuple):
    """The people whom a name could mean, and what it matched. `by` is None for nobody."""

    ids: tuple[str, ...] = ()
    by: Literal["id", "handle", "name", "address", "erased"] | None = None


class Directory:
    """The people of a workspace, imported and live. Those of one `Workspace` share an index."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._index = _INDEXES.setdefault(workspace, NameIndex())
        # A scan of the imported table costs the same for one person as for many, and the same
        # people come up again and again.
        self._imported: tuple[int, dict[str, object]] = (-1, {})

    def identify(self, name: object) -> str:
        """The id of the one person whom a name means. Raises if it means nobody, or several."""
        match = self.match(name)
        if match.by == "erased":
            raise ErasedPerson("This person was erased, and nothing is kept about them.")
        if not match.ids:
            raise UnknownPerson(f"Nobody here has the id, handle or name {str(name)!r}.")
        return _only(name, match)

    def identify_or_new(self, name: object) -> str | None:
        """The id of an asker, an author or someone mentioned, who may be a newcomer.

        A name that means nobody is the newcomer's id. None stands for a blank, or someone erased.
        """
        text = clean_id(name)
        if text is None or _NUMBER.fullmatch(text):
            return text
        match = self._among_posters(text)
        # Where ids are words too, the newcomer "mike" is not the member whose name is Mike.
        if match.by == "name" and " " not in text and not all(map(_NUMBER.fullmatch, match.ids)):
            match = Match()
        if match.ids:
            return _only(name, match)
        return None if self._workspace.forgotten.went_by(text, names=" " in text) else text

    def match(self, name: object) -> Match:
        """Look a name up, and raise nothing.

        The first of these that fits decides: an id (`5.0` is `5`), a handle with or without its
        `@`, an id in another case, a name, an e-mail address or Slack id among the contacts.
        """
        if (text := clean_id(name)) is None:
            return Match()
        if text in self._workspace.forgotten:
            return Match(by="erased")
        if (match := self._among_posters(text)).ids:
            return match
        database = self._workspace.database
        contacts = Contacts(database)
        if (
            contacts.of([text])
            or Preferences(database).of([text])
            or Ledger(database).invitations(person=text, limit=1)
        ):
            return Match((text,), "id")
        if owners := contacts.owners(text):
            return Match(tuple(owners), "address")
        return Match(by="erased" if self._workspace.forgotten.went_by(text) else None)

    def _among_posters(self, text: str) -> Match:
        bearers = self._index.bearers(self._workspace, name_key(text))
        if text in bearers["id"]:
            return Match((text,), "id")
        for field in ("handle", "id", "name"):
            if bearers[field]:
                return Match(tuple(bearers[field]), field)
        return Match()

    def people(self, ids: Collection[str]) -> dict[str, Person]:
        """Each of these people. Someone who is not on record has only an id."""
        generation = self._workspace.version().generation
        if self._imported[0] != generation:
            self._imported = (generation, {})
        imported = self._imported[1]
        if missing := [person for person in ids if person not in imported]:
            imported.update(dict.fromkeys(missing) | self._workspace.get_many("person", missing))
        live = self._workspace.journal.get_many("person", ids)
        found = {one: live.get(one) or imported[one] for one in ids}
        return {
            key: one if isinstance(one, Person) else Person(id=key) for key, one in found.items()
        }


def _only(name: object, match: Match) -> str:
    if len(match.ids) > 1:
        more = ", ..." if len(match.ids) > _IDS_SHOWN else ""
        raise AmbiguousPerson(
            f"{str(name)!r} is the {match.by} of {len(match.ids)} people: "
            f"use one of their ids ({', '.join(match.ids[:_IDS_SHOWN])}{more})."
        )
    return match.ids[0]
