"""The workspace folder, and the one history that its bulk tables and its journal make up."""

import re
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl
from filelock import FileLock, Timeout

from whoknows.data.history import SCHEMAS, TABLE_OF, History
from whoknows.data.posts import (
    RECORD_TYPES,
    Answer,
    Deletion,
    Kind,
    Person,
    Question,
    Record,
    Row,
    kind_of,
)
from whoknows.errors import WhoknowsError
from whoknows.store.database import Database
from whoknows.store.files import flush_folder
from whoknows.store.imported_ids import ImportedIds
from whoknows.store.journal import POSITION, Journal
from whoknows.store.people.forgotten import Forgotten

FORMAT = 1
DATABASE = "workspace.db"
_VERSION = f"""SELECT
    coalesce((SELECT cast(value AS INTEGER) FROM settings WHERE key = 'generation'), 0),
    ({POSITION})"""

_NEGATIVE = re.compile(r"-\d+")


class Version(NamedTuple):
    """Names one state of the history: which bulk tables, and how far into the journal."""

    generation: int
    position: int


class Workspace:
    """One community's folder.

    Bulk tables are never changed in place. An import writes the next generation beside the
    current one, and a single SQLite commit switches to it.
    """

    def __init__(self, path: Path | str, *, create: bool = False) -> None:
        self.path = Path(path).absolute()
        if not (self.path / DATABASE).exists():
            if not create:
                raise WhoknowsError(
                    f"There is no workspace at {path}: run `whoknows import` first, or pass -w."
                )
            # It may come to hold private posts and addresses.
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            self.database = Database(self.path / DATABASE)
            version = self.database.get("format")
        except sqlite3.DatabaseError as error:
            raise WhoknowsError(f"Cannot open {self.path / DATABASE}: {error}.") from error
        if version is None:
            self.database.set("format", FORMAT)
        elif version != FORMAT:
            raise WhoknowsError(f"The workspace {path} has format {version}: upgrade whoknows.")
        self.journal = Journal(self.database)
        self.forgotten = Forgotten(self.database)
        self._ids: dict[Kind, tuple[int, ImportedIds]] = {}

    @property
    def site(self) -> str | None:
        """The community's name, such as its host, if a source gave one."""
        return self.database.get("site")

    def version(self) -> Version:
        """The current version. It is cheap enough to check on every request."""
        return Version(*self.database.execute(_VERSION).fetchone())

    def bulk(self) -> History:
        """The imported tables alone."""
        generation = self.version().generation
        if generation == 0:
            return History.of()
        folder = self.tables_folder(generation)
        return History(*(pl.scan_parquet(folder / f"{t}.parquet", glob=False) for t in SCHEMAS))

    def snapshot(self) -> tuple[History, Version]:
        """The whole history, with the version that it reflects."""
        with self.database.transaction(write=False):
            version, tables = self.version(), self.bulk().tables()
            records = [record for _, record in self.journal.since(0)]
        live = History.from_records(r for r in records if not isinstance(r, Deletion)).tables()
        for kind, table in TABLE_OF.items():
            if changed := [record.id for record in records if kind_of(record) == kind]:
                kept = tables[table].filter(~pl.col("id").is_in(changed))
                tables[table] = pl.concat([kept, live[table]])
        return History(**tables), version

    def history(self) -> History:
        """The whole history: the imported tables, overridden by what arrived live."""
        return self.snapshot()[0]

    def put(self, records: Iterable[Record]) -> int:
        """Store live records durably, all or none. Returns how many changed anything."""
        with self.database.transaction():
            scrubbed = map(self.forgotten.scrub_record, records)
            kept = [record for record in scrubbed if record is not None]
            changed = self.journal.put(kept)
            self._mark_system_accounts(kept)
            return changed

    def _mark_system_accounts(self, records: list[Record]) -> None:
        """A negative id is a bot's, as it is in an import."""
        named = (r.author if isinstance(r, Question | Answer) else None for r in records)
        for account in sorted({name for name in named if name and _NEGATIVE.fullmatch(name)}):
            known = self.get("person", account)
            person = known if isinstance(known, Person) else Person(id=account)
            if not person.bot:
                self.journal.put([replace(person, bot=True)])

    def get(self, kind: Kind, post_id: str) -> Row | None:
        """One question, answer or person, or None if it is unknown or deleted."""
        return self.get_many(kind, [post_id]).get(post_id)

    def get_many(self, kind: Kind, ids: Iterable[str]) -> dict[str, Row]:
        """Those of these questions, answers or people that exist, by id."""
        wanted = list(ids)
        live = self.journal.get_many(kind, wanted)
        found = {i: r for i, r in live.items() if not isinstance(r, Deletion)}
        others = [post_id for post_id in wanted if post_id not in live]
        if others := others and self._imported_ids(kind).possible(others):
            rows = self.bulk().tables()[TABLE_OF[kind]].filter(pl.col("id").is_in(others))
            found |= {row["id"]: RECORD_TYPES[kind](**row) for row in rows.collect().to_dicts()}
        return found

    def _imported_ids(self, kind: Kind) -> ImportedIds:
        generation, known = self.version().generation, self._ids.get(kind)
        if known is None or known[0] != generation:
            ids = ImportedIds(lambda: self.bulk().tables()[TABLE_OF[kind]])
            self._ids[kind] = known = generation, ids
        return known[1]

    def model_folder(self, name: str) -> Path:
        """Where a trained model is kept."""
        return self.path / "models" / name

    def cache_folder(self, name: str) -> Path:
        """Where to keep something that can be rebuilt from the history and the models."""
        return self.path / "cache" / name

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Become the only writer of bulk tables, with an empty scratch folder to work in."""
        scratch, lock = self.path / "staging", FileLock(self.path / "import.lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise WhoknowsError(f"Another import into {self.path} is running.") from None
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            lock.release()

    def publish(
        self, history: History, site: str | None = None, also: Callable[[], None] | None = None
    ) -> None:
        """Make `history` the bulk tables. Call it inside `staging`.

        `also` runs inside the transaction that switches over.
        """
        generation = self.version().generation + 1
        folder = self.tables_folder(generation)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            for table, frame in self.forgotten.scrub(history).tables().items():
                frame.sink_parquet(folder / f"{table}.parquet", compression_level=1)
            flush_folder(folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        with self.database.transaction():
            self.database.set("generation", generation)
            if site is not None:
                self.database.set("site", site)
            if also is not None:
                also()
        # The last generation stays for readers that are in the middle of it.
        self.prune(keep=2)

    def prune(self, keep: int = 1) -> None:
        """Delete all but the newest `keep` generations of the bulk tables."""
        current = self.version().generation
        kept = {self.tables_folder(current - age) for age in range(keep)}
        for folder in set((self.path / "history").glob("*")) - kept:
            shutil.rmtree(folder, ignore_errors=True)

    def tables_folder(self, generation: int) -> Path:
        """Where one generation of the bulk tables is kept."""
        return self.path / "history" / str(generation)
