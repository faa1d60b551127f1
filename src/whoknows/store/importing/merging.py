"""The one way in for bulk history: stage each source, merge it, and publish all or nothing."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import polars as pl

from whoknows.data.history import TABLE_OF, History
from whoknows.data.posts import Deletion
from whoknows.data.times import from_micros, micros
from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.store.importing import identity, updating
from whoknows.store.importing.cleaning import Tables, oddities, stage
from whoknows.store.importing.source import Source
from whoknows.store.importing.spool import Spool
from whoknows.store.workspace import Workspace

_POSTS = ("questions", "answers")
_MANY_POSTS = 1_000_000
_SETTING = "imported"


@dataclass(frozen=True)
class Imported:
    """The workspace's totals, and what this import left out."""

    questions: int
    answers: int
    skipped: dict[str, int]
    #: Answers and marks that are stored but that no router learns from, by reason.
    unused: dict[str, int]
    changed: bool


def merge(
    workspace: Workspace,
    sources: Iterable[Source],
    *,
    overwrite: bool = False,
    also: Callable[[], None] | None = None,
) -> Imported:
    """Merge sources into the workspace's bulk tables, in one step or not at all.

    Where a post is already stored, the copy from the newer export stands; with `overwrite`, the
    source's always does. `also` runs in the transaction that completes the import.
    """
    with workspace.staging() as folder:
        try:
            merger = _Merger(workspace, folder, overwrite)
            for source in sources:
                merger.add(source)
            unused = oddities(merger.with_live_posts())
            changed = merger.finish(also)
        except (OSError, pl.exceptions.ComputeError) as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise WhoknowsError(
                f"The import into {workspace.path} failed and changed nothing: {reason}."
            ) from error
    counts = {table: len(merger.tables[table]) for table in _POSTS}
    if workspace.version().position:
        counts = workspace.history().counts()
    skipped = dict((+merger.skipped).most_common())
    return Imported(counts["questions"], counts["answers"], skipped, dict(unused), changed)


def _history(tables: Tables) -> History:
    return History(**{table: spool.scan() for table, spool in tables.items()})


def _newest(tables: Tables, names: Iterable[str]) -> int:
    newest = pl.col("created_at").dt.epoch("us").max()
    spools = [tables[name] for name in names if len(tables[name])]
    return max((s.scan().select(newest).collect().item() for s in spools), default=0)


class _Merger:
    def __init__(self, workspace: Workspace, folder: Path, overwrite: bool) -> None:
        self.workspace, self.folder, self.overwrite = workspace, folder, overwrite
        self.stored = {
            t: Spool.of(t, folder, rows) for t, rows in workspace.bulk().tables().items()
        }
        self.tables, self.site = dict(self.stored), workspace.site
        self.skipped: Counter[str] = Counter()
        # In microseconds: `as_of`, and for each table the time of its last complete export.
        self.times: dict[str, int] = workspace.database.get(_SETTING, {})
        self.live = pl.DataFrame(
            workspace.database.execute(
                """SELECT position, kind, id, received_at,
                    coalesce(json_extract(record, '$.visibility'), 'public') != 'public'
                FROM journal"""
            ).fetchall(),
            schema={
                "position": pl.Int64,
                "kind": pl.String,
                "id": pl.String,
                "received_at": pl.Int64,
                "restricted": pl.Int8,
            },
            orient="row",
        )
        self.superseded: set[int] = set()

    def with_live_posts(self) -> History:
        """The merged tables so far, and the posts that only the journal has."""
        tables = _history(self.tables).tables()
        if len(self.live):
            records = (record for _, record in self.workspace.journal.since(0))
            live = History.from_records(r for r in records if not isinstance(r, Deletion)).tables()
            for table in _POSTS:
                others = ~pl.col("id").is_in(live[table].collect()["id"].implode())
                tables[table] = pl.concat([tables[table].filter(others), live[table]])
        return History(**tables)

    def add(self, source: Source) -> None:
        identity.refuse_other_site(source, self.site)
        incoming = stage(source, self.folder, self.workspace.forgotten)
        identity.refuse_other_site(source, self.site)
        if sum(len(incoming[table]) for table in _POSTS) > _MANY_POSTS:
            notice("Checking and storing the posts.")
        known = len(self.live) or any(len(self.tables[table]) for table in _POSTS)
        if known and not (source.site and self.site):
            identity.refuse_other_posts(source, _history(incoming), self.with_live_posts())
        self.site = self.site or source.site

        as_of = micros(source.as_of) if source.as_of else 0
        exported = max(_newest(incoming, _POSTS), as_of)
        # Like is compared with like: a file of questions alone may predate the last answer.
        stored_time = _newest(self.tables, (table for table in _POSTS if len(incoming[table])))
        newer = self.overwrite or exported >= max(stored_time, as_of and self.times.get("as_of", 0))
        newer = newer or not exported
        before = dict(self.tables)
        # A dump is whole only if it has at least half as many posts as are stored.
        sizes = [sum(len(tables[table]) for table in _POSTS) for tables in (incoming, before)]
        whole = source.complete and 2 * sizes[0] >= sizes[1]
        for table in TABLE_OF.values():
            if newer:
                complete_at = exported if whole and _is_listed(incoming[table]) else 0
                self.times[table] = max(complete_at, self.times.get(table, 0))
            else:
                complete_at = self.times.get(table, 0)
            self.tables[table] = updating.update(
                before[table], incoming[table], source, newer=newer, complete_at=_time(complete_at)
            )
        answers = self.tables["answers"]
        self.tables["votes"] = updating.update_votes(before["votes"], incoming["votes"], answers)
        if newer or self.tables["votes"] is not before["votes"]:
            self.tables["questions"] = updating.update_marks(
                self.tables["questions"], answers, source, self.tables["votes"]
            )
        if newer:
            self.times["as_of"] = max(as_of, self.times.get("as_of", 0))
            self._supersede(source, incoming, before, exported)
        elif source.skipped["older than the stored copy"]:
            notice(f"{source.name} is older than the stored posts: --overwrite would let it win.")
        self.skipped += source.skipped

    def _supersede(self, source: Source, incoming: Tables, before: Tables, exported: int) -> None:
        """Note the live records that the source, made after they arrived, replaces or deletes."""
        if self.live.is_empty():
            return
        earlier = self.live.filter(pl.col("received_at") <= exported, pl.col("kind") != "person")
        if ("questions", "visibility") in source.lacks:
            earlier = earlier.filter(pl.col("restricted") == 0)
        for (kind,), rows in earlier.group_by("kind"):
            table, among = TABLE_OF[kind], pl.col("id").is_in(rows["id"].implode())
            given, had, has = (
                set(tables[table].scan().filter(among).select("id").collect()["id"])
                for tables in (incoming, before, self.tables)
            )
            replaced = given | (had - has) | {d.id for d in source.deleted if d.kind == kind}
            self.superseded.update(rows.filter(pl.col("id").is_in(replaced))["position"])

    def finish(self, also: Callable[[], None] | None) -> bool:
        """Publish, if anything changed. Returns whether it did."""
        database = self.workspace.database

        def record() -> None:
            database.set(_SETTING, self.times)
            if self.site is not None:
                database.set("site", self.site)
            # A record that has changed since it was read has a new position, and so stays.
            database.connection.executemany(
                "DELETE FROM journal WHERE position = ?", [(p,) for p in self.superseded]
            )
            if also is not None:
                also()

        if self.superseded or any(self.tables[t] is not self.stored[t] for t in self.tables):
            self.workspace.publish(_history(self.tables), also=record)
            return True
        with database.transaction():
            record()
        return False


def _is_listed(rows: Spool) -> bool:
    """False for people who are only the system accounts inferred from the posts."""
    names = (part.select(pl.col("name").count()).collect().item() for _, part in rows.parts())
    return rows.table != "people" or any(names)


def _time(microseconds: int) -> datetime | None:
    return from_micros(microseconds) if microseconds else None
