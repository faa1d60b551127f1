"""Reading the operator's table of e-mail addresses and Slack ids."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import getaddresses

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.sources.io.tabular import Table, read_table, table_name
from whoknows.sources.tables import columns
from whoknows.store.people.directory import Directory
from whoknows.store.service.contacts import KINDS, Contacts
from whoknows.store.workspace import Workspace

_COLUMNS = {
    "id": ["person", "person_id", "user_id", "uid", "id"],
    "handle": ["handle", "username", "login"],
    "email": ["email", "email_address", "mail", "primary_email"],
    "slack": ["slack", "slack_id", "slack_user_id", "slack_member_id", "member_id"],
}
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
    """Store a table's addresses. A blank cell removes one; people not in the table keep theirs."""
    rows, skipped = _read(source), Counter[str]()
    handles = Directory(workspace).by_handle() if "handle" in rows.columns else {}
    found: dict[str, dict[str, str | None]] = {}
    for row in rows.iter_rows(named=True):
        person = row.get("id") or handles.get((row.get("handle") or "").lstrip("@").lower())
        if person is None:
            skipped["unknown person"] += 1
            continue
        addresses = found.setdefault(person, {})
        for kind in set(KINDS) & set(row):
            if row[kind] is None:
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


def _read(source: Table) -> pl.DataFrame:
    table, name = read_table(source), table_name(source)
    found = columns.find_columns(table.columns, _COLUMNS)
    for either in (("id", "handle"), KINDS):
        if found.keys().isdisjoint(either):
            raise WhoknowsError(
                f"{name} needs a column called {' or '.join(either)}; "
                f"it has {', '.join(table.columns) or 'none'}."
            )
    with columns.located(name):
        return pl.DataFrame(
            {field: columns.clean_ids(table[column]) for field, column in found.items()}
        )
