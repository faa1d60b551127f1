"""The workspace folder, and the one history that its bulk tables and its journal make up."""

import re
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from whoknows.data.history import TABLE_OF, History
from whoknows.data.posts import (
    POST_KINDS,
    PUBLIC,
    RECORD_TYPES,
    Deletion,
    Kind,
    Person,
    Post,
    PostKind,
    Question,
    Record,
    Reply,
    Row,
    kind_of,
)
from whoknows.errors import WhoknowsError
from whoknows.store import layout
from whoknows.store.bulk.ids import ImportedIds
from whoknows.store.bulk.tables import GENERATION, BulkTables
from whoknows.store.journal import POSITION, EarlyEdits, Journal
from whoknows.store.layout import DATABASE
from whoknows.store.migrations.opening import open_database
from whoknows.store.people.forgotten import Forgotten
from whoknows.store.service.ledger import Ledger, wall_clock
from whoknows.store.tombstones import Tombstones

_VERSION = f"""SELECT
    coalesce((SELECT cast(value AS INTEGER) FROM settings WHERE key = '{GENERATION}'), 0),
    ({POSITION})"""
_REMOVALS = "removals"
_NEGATIVE = re.compile(r"-\d+")


class Version(NamedTuple):
    """Names one state of the history: which import, and how far into the journal."""

    generation: int
    position: int


class Workspace:
    """One community's folder. Opening one that an earlier release wrote upgrades it."""

    def __init__(self, path: Path | str, *, create: bool = False) -> None:
        self.path = Path(path).absolute()
        self.database = open_database(Path(path), create=create)
        self.tables = BulkTables(self.path, self.database)
        self.journal, self.early_edits = Journal(self.database), EarlyEdits(self.database)
        self.tombstones, self.forgotten = Tombstones(self.database), Forgotten(self.database)
        self._ledger = Ledger(self.database)
        self._ids: dict[tuple[Kind, str], tuple[int, ImportedIds]] = {}
        self._restricted: tuple[int, set[str]] = (0, set())
        self.tables.clear()

    @property
    def site(self) -> str | None:
        """The community's name, such as its host, if a source gave one."""
        return self.database.get("site")

    def version(self) -> Version:
        """The current version. It is cheap enough to check on every request."""
        return Version(*self.database.execute(_VERSION).fetchone())

    def removals(self) -> int:
        """A number that rises with each deletion, erasure, or import that restricts a question.

        No state from before it may be cached or shown.
        """
        return self.database.get(_REMOVALS, 0)

    def bulk(self) -> History:
        """The imported tables alone."""
        return self.tables.read()

    def snapshot(self) -> tuple[History, Version]:
        """The whole history, with the version that it reflects."""
        with self.database.transaction(write=False):
            version, history = self.version(), self.bulk()
            records = [record for _, record in self.journal.since(0)]
        return history.overridden_by(records), version

    def history(self) -> History:
        """The whole history: the imported tables, overridden by what arrived live."""
        return self.snapshot()[0]

    def get(self, kind: Kind, post_id: str) -> Row | None:
        """One post or person, or None if it is unknown or deleted."""
        return self.get_many(kind, [post_id]).get(post_id)

    def get_many(self, kind: Kind, ids: Iterable[str]) -> dict[str, Row]:
        """Those of these posts or people that exist, by id."""
        wanted = list(ids)
        live = self.journal.get_many(kind, wanted)
        found = {i: r for i, r in live.items() if not isinstance(r, Deletion)}
        return found | self._imported(kind, "id", [key for key in wanted if key not in live])

    def threads(self, questions: Collection[str]) -> list[Post]:
        """Some questions with their answers and comments, in no particular order."""
        posts = [*self.get_many("question", questions).values()]
        for kind in POST_KINDS[1:]:
            imported = self._imported(kind, "question_id", questions)
            overridden = self.journal.get_many(kind, imported)
            posts += [reply for key, reply in imported.items() if key not in overridden]
        return [one for one in posts if isinstance(one, Post)] + self.journal.replies_to(questions)

    def public_questions(self, ids: Collection[str]) -> set[str]:
        """Those of these questions that exist and are public, found without reading a table."""
        live = self.journal.get_many("question", ids)
        public = {k for k, q in live.items() if isinstance(q, Question) and q.visibility == PUBLIC}
        if others := [key for key in ids if key not in live]:
            imported = self._imported_ids("question", "id").held(others)
            public |= set(imported) - self._imported_restricted()
        return public

    def _imported(self, kind: Kind, column: str, keys: Collection[str]) -> dict[str, Row]:
        if not keys or not (keys := self._imported_ids(kind, column).possible(list(keys))):
            return {}
        wanted = pl.col(column).is_in(pl.Series(keys, dtype=pl.String).implode())
        rows = self.bulk().tables()[TABLE_OF[kind]].filter(wanted).collect()
        return {row["id"]: RECORD_TYPES[kind](**row) for row in rows.iter_rows(named=True)}

    def _imported_ids(self, kind: Kind, column: str) -> ImportedIds:
        generation, known = self.version().generation, self._ids.get((kind, column))
        if known is None or known[0] != generation:
            ids = ImportedIds(lambda: self.bulk().tables()[TABLE_OF[kind]].select(id=column))
            self._ids[kind, column] = known = generation, ids
        return known[1]

    def put(self, records: Iterable[Record], *, revive: bool = False) -> int:
        """Store live records durably, all or none. Returns how many changed anything.

        A deleted post stays deleted, unless `revive` says that its site shows it again.
        """
        with self.database.transaction():
            scrubber, changed = self.forgotten.scrubber(), 0
            for record in records:
                if isinstance(record, Deletion):
                    changed += self._delete(record)
                elif isinstance(kept := scrubber.record(record) if scrubber else record, Post):
                    changed += self._store(kept, revive)
                elif kept is not None:
                    changed += self.journal.put([kept])
            return changed

    def hold_edit(self, edited: Post, names: Collection[str]) -> None:
        """Keep some fields of a post that has not arrived, to be set when it does."""
        if isinstance(scrubbed := self.forgotten.scrub_record(edited), Post):
            self.early_edits.hold(scrubbed, names)

    def _store(self, post: Post, revive: bool) -> int:
        kind = kind_of(post)
        if self.tombstones.holds(kind, post.id):
            if not revive:
                return 0
            self.tombstones.remove(kind, [post.id or ""])
        if changes := self.early_edits.take(post):
            post = self.forgotten.edited(post, changes)
            # The edit may turn out to be an erased person's, and the log still holds its text.
            self.database.after_commit(self.database.checkpoint)
        if isinstance(post, Question):
            self._note_visibility(post)
        elif self.tombstones.holds("question", post.question_id):
            post = replace(post, body=None)
        changed = self.journal.put([post])
        # A negative id is a bot's, as it is in an import.
        if post.author and _NEGATIVE.fullmatch(post.author):
            known = self.get("person", post.author)
            person = known if isinstance(known, Person) else Person(id=post.author)
            if not person.bot:
                self.journal.put([replace(person, bot=True)])
        return changed

    def _note_visibility(self, question: Question) -> None:
        key = question.id or ""
        if isinstance(live := self.journal.get("question", key), Question):
            was_restricted = live.visibility != PUBLIC
        else:
            was_restricted = key in self._imported_restricted()
        if question.visibility == PUBLIC and was_restricted:
            self.tombstones.note_made_public({key: wall_clock()})
        elif question.visibility != PUBLIC and not was_restricted:
            self._ledger.scrub([key])

    def _imported_restricted(self) -> set[str]:
        if self._restricted[0] != (generation := self.version().generation):
            self._restricted = generation, self.bulk().restricted()
        return self._restricted[1]

    def _delete(self, deletion: Deletion) -> int:
        if deletion.kind == "person":
            return self.journal.put([deletion])
        post = self.get(deletion.kind, deletion.id)
        if not self.journal.put([deletion]):
            return 0
        self.bury({deletion.kind: [deletion.id]}, purged=False)
        if post is not None:
            self.note_removal([post.question_id if isinstance(post, Reply) else deletion.id])
        self.database.after_commit(self.tables.purge_soon)
        return 1

    def bury(self, deleted: Mapping[PostKind, Collection[str]], *, purged: bool) -> None:
        """Make deletions final, in a transaction, and drop the live text that goes with them."""
        self.tombstones.add(deleted, purged=purged)
        self.tables.clear_after_commit()
        for kind, ids in deleted.items():
            self.early_edits.drop(kind, ids)
            self.journal.put(
                Deletion(kind=kind, id=key) for key in self.journal.get_many(kind, ids)
            )
        for question in deleted.get("question", ()):
            self._ledger.cases.update(question, labels=())
        replies = self.journal.replies_to(deleted.get("question", ()))
        self.journal.put((replace(reply, body=None) for reply in replies), arrived=False)

    def note_removal(self, threads: Collection[str]) -> None:
        """Note, in a transaction, that text is gone, and drop reasons that quote its threads."""
        self.database.set(_REMOVALS, self.removals() + 1)
        self._ledger.scrub(threads)

    def purge(self) -> None:
        """Take the text of deleted posts out of the imported tables and the caches."""
        self.tables.purge()

    @contextmanager
    def deferring_purges(self) -> Iterator[None]:
        """Let deletions from large tables wait for `purge`, or for the end of the block."""
        self.tables.deferring = True
        try:
            yield
        finally:
            self.tables.deferring = False
            self.tables.purge_soon()
            with suppress(sqlite3.Error):
                self.database.checkpoint()

    def model_folder(self, name: str) -> Path:
        """Where a trained model is kept."""
        return self.path / layout.MODELS / name

    def cache_folder(self, name: str) -> Path:
        """Where to `save_model` something that can be rebuilt. Any deletion clears it."""
        return self.path / layout.CACHE / name

    def staging(self) -> AbstractContextManager[Path]:
        """Become the only writer of bulk tables, with an empty scratch folder to work in."""
        return self.tables.staging()

    def publish(
        self, history: History, site: str | None = None, also: Callable[[], None] | None = None
    ) -> None:
        """Make `history` the bulk tables, inside `staging`. `also` runs in the same commit."""

        def switch() -> None:
            self.database.set(GENERATION, self.version().generation + 1)
            if site is not None:
                self.database.set("site", site)
            if also is not None:
                also()

        self.tables.replace(history.tables(), switch)


@contextmanager
def provisional(path: Path | str) -> Iterator[Workspace]:
    """Open or make a workspace. A new one is removed again if the block fails and left it empty.

    An empty workspace would make later commands report no posts instead of no import.
    """
    folder = Path(path)
    is_new, made_folder = not (folder / DATABASE).exists(), not folder.exists()
    workspace = Workspace(path, create=True)
    try:
        yield workspace
    except BaseException:
        if is_new:
            with suppress(WhoknowsError, OSError, sqlite3.Error):
                with workspace.staging():
                    unused = not any(workspace.version()) and workspace.database.remove_if_unused()
                if unused:
                    layout.release_folder(folder, with_folder=made_folder)
        raise
