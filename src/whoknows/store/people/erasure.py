"""Erasing a person from everything in a workspace."""

import shutil

import polars as pl

from whoknows.data.posts import Answer, Question
from whoknows.store.service.contacts import Contacts
from whoknows.store.service.ledger import Ledger
from whoknows.store.service.preferences import Preferences
from whoknows.store.workspace import Workspace


def is_known(workspace: Workspace, person: str) -> bool:
    """Whether anything in the workspace bears this id, be it only the note that it was erased."""
    database = workspace.database
    if (
        person in workspace.forgotten
        or Contacts(database).of([person])
        or Preferences(database).of([person])
        or Ledger(database).invitations(person=person, limit=1)
    ):
        return True
    history = workspace.history()
    authors = [posts.select(id="author") for posts in (history.questions, history.answers)]
    ids = pl.concat([history.people.select("id"), *authors])
    return not ids.filter(pl.col("id") == person).head(1).collect().is_empty()


def erase(workspace: Workspace, person: str) -> None:
    """Remove a person for good. Their posts stay, with no author. It is safe to repeat."""
    database = workspace.database
    tables = (Ledger(database), Preferences(database), Contacts(database))
    with workspace.staging():
        with database.transaction():
            workspace.forgotten.add(person)
            for table in tables:
                table.erase(person)
            database.execute("DELETE FROM journal WHERE kind = 'person' AND id = ?", (person,))
            posts = database.execute("SELECT kind, id FROM journal WHERE author = ?", (person,))
            records = [workspace.journal.get(*post) for post in posts.fetchall()]
            workspace.put(record for record in records if isinstance(record, Question | Answer))
        # Models and caches go on both sides of the new generation: before it, so that a running
        # service cannot rebuild from them, and after it, in case it saved one in between.
        _drop_derived(workspace)
        workspace.publish(workspace.bulk())
        workspace.prune(keep=1)
        _drop_derived(workspace)
    # The write-ahead log still holds the pages as they were.
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _drop_derived(workspace: Workspace) -> None:
    shutil.rmtree(workspace.cache_folder("live").parent, ignore_errors=True)
    live = workspace.model_folder("live")
    # The live router's weights say nothing of any one person; every other model has a row each.
    for folder in set(live.parent.glob("*")) - {live}:
        shutil.rmtree(folder, ignore_errors=True)
