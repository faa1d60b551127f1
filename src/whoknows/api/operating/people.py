"""People's addresses and wishes, and their right to be erased."""

from pathlib import Path
from typing import Any

from whoknows.data.posts import Person
from whoknows.errors import WhoknowsError
from whoknows.sources.io.tabular import Table
from whoknows.sources.tables import contacts
from whoknows.sources.tables.contacts import ImportedContacts
from whoknows.store.people import erasure
from whoknows.store.people.directory import Directory
from whoknows.store.service.preferences import Preference, Preferences
from whoknows.store.workspace import Workspace


def import_contacts(table: Table, *, workspace: Path | str = ".whoknows") -> ImportedContacts:
    """Store addresses from a file or data frame with `id` or `handle`, and `email` or `slack`."""
    return contacts.import_contacts(Workspace(workspace), table)


def preferences(
    person: str | int, *, workspace: Path | str = ".whoknows", **changes: Any
) -> Preference:
    """A person's settings, after any changes to the fields of `Preference`."""
    store = Workspace(workspace)
    table, key = Preferences(store.database), identify(store, person)
    return table.update(key, **changes) if changes else table.get(key)


def forget(person: str | int, *, workspace: Path | str = ".whoknows") -> str:
    """Erase a person, named by id or handle, for good, and return their id.

    Their posts stay with no author, and no later import brings them back.
    """
    store = Workspace(workspace)
    key = identify(store, person)
    erasure.erase(store, key)
    return key


def identify(workspace: Workspace, person: str | int) -> str:
    """The id of a person who is named by id or handle.

    A slip of the hand must not look like a success, so someone unknown is an error.
    """
    name = Person(id=str(person)).id or ""
    key = Directory(workspace).resolve([name])[name]
    if not erasure.is_known(workspace, key):
        raise WhoknowsError(f"Nobody here has the id or the handle {name!r}.")
    return key
