"""Reading the operator's table of e-mail addresses and Slack ids."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.utils import getaddresses

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.sources.io.tabular import Table, table_name
from whoknows.sources.tables import columns
from whoknows.sources.tables.single import read_table
from whoknows.store.people.directory import AmbiguousPerson, Directory, UnknownPerson
from whoknows.store.service.contacts import KINDS, Contacts
from whoknows.store.workspace import Workspace

_COLUMNS = {
    "id": ["person", "person_id", "user_id", "uid", "id"],
    "handle": ["handle", "username", "login"],
    "email": ["email", "email_address", "mail", "primary_email"],
    "slack": ["slack", "slack_id", "slack_user_id", "slack_member_id", "member_id"],
}
#: A cell with this word removes the address. A blank one says nothing.
REMOVE = "remove"
_EMAIL = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[a-z0-9.-]{1,255}", re.ASCII | re.IGNORECASE)
_SLACK = re.compile(r"[UW][A-Z0-9]{2,20}")


@dataclass(frozen=True)
class ImportedContacts:
    """How many people now have an address, and the rows or cells that were left out."""

    people: int
    skipped: dict[str, int]


def email_address(text: str) -> str | None:
    """The one address in `ada@example.org` or `Ada <ada@example.org>`, or else None."""
    found = getaddresses([text.removeprefix("mailto:")]) if text.isprintable() else []
    return found[0][1] if len(found) == 1 and _EMAIL.fullmatch(found[0][1]) else None


def slack_id(text: str) -> str | None:
    """A member's id, or else None. A channel's would show the personal links to everyone in it."""
    return text if _SLACK.fullmatch(text) else None


READERS: dict[str, Callable[[str], str | None]] = {"email": email_address, "slack": slack_id}


def import_contacts(workspace: Workspace, source: Table) -> ImportedContacts:
    """Store a table's addresses. Those that it leaves blank or does not list stay as they are."""
    rows, skipped, directory = _read(source), Counter[str](), Directory(workspace)
    found: dict[str, dict[str, str | None]] = {}
    for row in rows.iter_rows(named=True):
        if (person := _person(row, directory, skipped)) is None:
            continue
        addresses = found.setdefault(person, {})
        for kind in (kind for kind in KINDS if row.get(kind)):
            if row[kind].lower() == REMOVE:
                addresses.setdefault(kind, None)
            elif (address := READERS[kind](row[kind])) is None:
                skipped[f"invalid {kind}"] += 1
            elif addresses.get(kind) in (None, address):
                addresses[kind] = address
            else:
                skipped[f"second {kind} for one person"] += 1
    contacts = Contacts(workspace.database)
    with workspace.database.transaction():
        for person, addresses in found.items():
            if not contacts.put(person, addresses):
                skipped["forgotten person"] += 1
    return ImportedContacts(len(contacts), dict(skipped))


def _person(row: Mapping[str, str], directory: Directory, skipped: Counter[str]) -> str | None:
    """Whose row it is. An id may be that of someone who has not posted yet, but a handle not."""
    try:
        if row.get("id"):
            person, reason = directory.identify_or_new(row["id"]), "forgotten person"
        else:
            person, reason = directory.identify(row.get("handle")), ""
    except AmbiguousPerson:
        person, reason = None, "name of several people"
    except UnknownPerson:
        person, reason = None, "unknown person"
    if person is None:
        skipped[reason] += 1
    return person


def _read(source: Table) -> pl.DataFrame:
    (table, found), name = read_table(source, _COLUMNS), table_name(source)
    for either in (("id", "handle"), KINDS):
        if found.keys().isdisjoint(either):
            raise WhoknowsError(
                f"{name} needs a column called {' or '.join(either)}; "
                f"it has {', '.join(table.columns) or 'none'}."
            )
    notice(f"Read {name} as {columns.usage('contacts', table.columns, found.values())}.")
    with columns.located(name):
        return pl.DataFrame(
            {field: columns.clean_ids(table[column]) for field, column in found.items()}
        )
