"""Erasing a person from everything in a workspace."""

import polars as pl

from whoknows.data.history import History
from whoknows.data.posts import Person, Post, kind_of
from whoknows.store import layout
from whoknows.store.files import failing_as
from whoknows.store.people.directory import Directory
from whoknows.store.people.forgotten import Scrubber
from whoknows.store.service.contacts import Contacts
from whoknows.store.service.ledger import Ledger
from whoknows.store.service.preferences import Preferences
from whoknows.store.workspace import Workspace


def erase(workspace: Workspace, person: str) -> None:
    """Remove a person for good, in one commit or not at all. It is safe to repeat.

    Their posts stay, with no author and no body.
    """
    database, forgotten = workspace.database, workspace.forgotten
    if Directory(workspace).match(person).by == "erased":
        workspace.tables.clear()
        return
    with failing_as("Nothing was erased"), workspace.staging():
        workspace.tables.folders.check(workspace.tables.number)
        handles, names = _what_they_are_called(workspace, person)
        scrubber = Scrubber.of([person], handles, names)

        def commit() -> None:
            forgotten.add(person, handles, names)
            for table in (Ledger(database), Preferences(database), Contacts(database)):
                table.erase(person)
            _scrub_live_records(workspace, scrubber)
            workspace.note_removal([])
            workspace.tables.clear_after_commit(layout.CACHE, layout.MODELS)

        tables = {
            table: rows.map_batches(scrubber.rows, streamable=True)
            for table, rows in workspace.bulk().tables().items()
        }
        workspace.publish(History(**tables), also=commit)
    workspace.tables.purge_soon()


def _what_they_are_called(workspace: Workspace, person: str) -> tuple[list[str], list[str]]:
    """A person's handles and addresses, and their names, imported and live."""
    imported = workspace.bulk().people.filter(pl.col("id") == person).collect()
    records = [Person(**row) for row in imported.iter_rows(named=True)]
    if isinstance(live := workspace.journal.get("person", person), Person):
        records.append(live)
    addresses = Contacts(workspace.database).of([person]).get(person, {}).values()
    handles = [record.handle for record in records if record.handle]
    return [*handles, *addresses], [record.name for record in records if record.name]


def _scrub_live_records(workspace: Workspace, scrubber: Scrubber) -> None:
    journal = workspace.journal
    for position, record in journal.since(0):
        scrubbed = scrubber.record(record)
        if scrubbed is None or (
            kind_of(record) == "person" and scrubber.is_erased(record.id or "")
        ):
            journal.discard([position])
        elif scrubbed != record:
            journal.put([scrubbed], arrived=False)
    for edit, names in workspace.early_edits.waiting():
        if isinstance(scrubbed := scrubber.record(edit), Post):
            workspace.early_edits.hold(scrubbed, names)
