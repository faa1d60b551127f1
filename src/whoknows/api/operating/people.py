"""People's addresses and wishes, and their right to be erased."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from whoknows.data.posts import clean_tags
from whoknows.data.spelling import did_you_mean
from whoknows.data.times import micros, utc
from whoknows.progress import notice
from whoknows.sources.io.tabular import Table
from whoknows.sources.tables import contacts
from whoknows.sources.tables.contacts import ImportedContacts
from whoknows.store.people import erasure
from whoknows.store.people.directory import Directory
from whoknows.store.service.ledger import wall_clock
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
    table, key = Preferences(store.database), Directory(store).identify(person)
    if not changes:
        return table.get(key)
    preference = table.update(key, **changes)
    for message in doubts(store, changes, wall_clock()).values():
        notice(message)
    return preference


def doubts(workspace: Workspace, changes: Mapping[str, Any], now: int) -> dict[str, str]:
    """The changes to a person's settings that would do nothing, and so may be slips, by field."""
    found = {}
    if (back := changes.get("away_until")) and micros(back) <= now:
        found["away_until"] = f"The first day back, {utc(back):%Y-%m-%d}, is in the past."
    if muted := clean_tags(changes.get("muted_tags") or ()):
        labels = pl.concat_list("tags", pl.col("category").str.strip_chars().str.to_lowercase())
        used = workspace.history().questions.select(labels.explode().drop_nulls().unique())
        known = used.collect(engine="streaming").to_series()
        if unknown := [tag for tag in muted if tag not in known]:
            found["muted_tags"] = " ".join(did_you_mean(unknown, known))
    return found


def forget(person: str | int, *, workspace: Path | str = ".whoknows") -> str:
    """Erase a person, named by id or handle, for good, and return their id.

    Their posts stay with no author, and no later import brings them back.
    """
    return erase(Workspace(workspace), person)


def erase(workspace: Workspace, person: str | int) -> str:
    """As `forget`, in an open workspace."""
    directory = Directory(workspace)
    key = str(person) if directory.match(person).by == "erased" else directory.identify(person)
    erasure.erase(workspace, key)
    return key
