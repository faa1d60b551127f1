"""The one way in for bulk history: stage each source, merge it, and publish all or nothing."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path

import polars as pl

from whoknows.data.history import POST_TABLES, TABLE_OF, History
from whoknows.data.posts import POST_KINDS, Deletion
from whoknows.data.times import from_micros, micros
from whoknows.progress import notice
from whoknows.store import layout
from whoknows.store.files import failing_as
from whoknows.store.importing import identity, marks, updating
from whoknows.store.importing.cleaning import latest_plausible, oddities, stage
from whoknows.store.importing.live import LivePosts
from whoknows.store.importing.source import Source
from whoknows.store.importing.spool import Spool, Tables
from whoknows.store.importing.updating import Precedence
from whoknows.store.service.contacts import Contacts
from whoknows.store.tombstones import Deleted, needs_purging, purged
from whoknows.store.workspace import Workspace

_MANY_POSTS = 1_000_000
_TIMES = "imported"
#: A setting, true once a source has said that importing again is how its new posts arrive.
NEWS = "imported.news"


@dataclass(frozen=True)
class Imported:
    """The workspace's totals, and what this import left out."""

    questions: int
    answers: int
    skipped: dict[str, int]
    #: Answers and marks that are stored but that no router learns from, by reason.
    unused: dict[str, int]
    changed: bool
    #: How many stored posts the sources showed to be deleted, by table.
    removed: dict[str, int] = field(default_factory=dict)


def merge(
    workspace: Workspace,
    sources: Iterable[Source] | Callable[[Path], Iterable[Source]],
    *,
    overwrite: bool = False,
    also: Callable[[], None] | None = None,
) -> Imported:
    """Merge sources into the workspace's bulk tables, in one step or not at all.

    Where a post is already stored, the copy from the newer export stands; with `overwrite`, the
    source's always does, even over a deletion. `sources` may be a function of a scratch folder.
    `also` runs in the transaction that completes the import.
    """
    failure = f"The import into {workspace.path} failed and changed nothing"
    with failing_as(failure), workspace.staging() as folder:
        workspace.tables.folders.check(workspace.tables.number)
        workspace.tables.purge_locked()
        merger = _Merger(workspace, folder, overwrite)
        (reading := folder / "reading").mkdir()
        for source in sources(reading) if callable(sources) else sources:
            merger.add(source)
        unused = oddities(merger.with_live_posts())
        changed = merger.finish(also)
    workspace.tables.purge_soon()
    counts = {table: len(merger.tables[table]) for table in POST_TABLES}
    if workspace.version().position:
        counts = workspace.history().counts()
    removed = {table: len(ids) for table, ids in merger.removed.items() if ids}
    if removed:
        amounts = " and ".join(
            f"{n:,} {table[: -1 if n == 1 else None]}" for table, n in removed.items()
        )
        notice(f"Removed {amounts} that the export shows to be deleted.")
    skipped = dict((+merger.skipped).most_common())
    return Imported(counts["questions"], counts["answers"], skipped, dict(unused), changed, removed)


def _history(tables: Tables) -> History:
    return History(**{table: spool.scan() for table, spool in tables.items()})


def _newest(tables: Tables, names: Iterable[str]) -> int:
    # Format 1 accepted any date.
    time = pl.col("created_at")
    newest = pl.when(time <= latest_plausible()).then(time).dt.epoch("us").max().fill_null(0)
    spools = [tables[name] for name in names if len(tables[name])]
    return max((s.scan().select(newest).collect().item() for s in spools), default=0)


class _Merger:
    def __init__(self, workspace: Workspace, folder: Path, overwrite: bool) -> None:
        self.workspace, self.folder, self.overwrite = workspace, folder, overwrite
        self.stored = {
            t: Spool.of(t, folder, rows) for t, rows in workspace.bulk().tables().items()
        }
        self.tables, self.site = dict(self.stored), workspace.site
        self.sources: list[Source] = []
        self.skipped: Counter[str] = Counter()
        # In microseconds: the latest `export` and `as_of`, and for each table its last dump.
        times, bound = workspace.database.get(_TIMES, {}), micros(latest_plausible())
        self.times: dict[str, int] = {name: at for name, at in times.items() if at <= bound}
        self.live = LivePosts(workspace)
        self.buried = workspace.tombstones.deleted()
        self.deleted = {kind: set(self.buried.get(kind, ())) for kind in POST_KINDS}
        self.made_public = workspace.tombstones.made_public()
        self.removed: dict[str, set[str]] = {table: set() for table in POST_TABLES}
        #: The threads whose text reasons may no longer quote.
        self.withdrawn: set[str] = set()

    def with_live_posts(self) -> History:
        """The merged tables so far, and the posts that only the journal has."""
        return _history(self.tables).overridden_by(self.live.posts())

    def add(self, source: Source) -> None:
        incoming = self._stage(source)
        as_of = micros(source.as_of) if source.as_of and source.as_of <= latest_plausible() else 0
        exported = max(_newest(incoming, POST_TABLES), as_of)
        precedence = self._precedence(incoming, exported, as_of)
        self._settle_deletions(source, incoming)
        if precedence.wins:
            self.live.fold_into(self.tables, incoming, exported)
        self.live.restrict(incoming["questions"], self.live.questions() - {*precedence.made_public})

        before = dict(self.tables)
        # A dump is whole only if it has at least half as many posts as are stored.
        sizes = [len(tables["questions"]) + len(tables["answers"]) for tables in (incoming, before)]
        is_dump = source.complete and 2 * sizes[0] >= sizes[1]
        for kind, table in TABLE_OF.items():
            dump_at = exported if is_dump and _is_listed(incoming[table]) else 0
            self.tables[table], gone = updating.update(
                before[table],
                incoming[table],
                source,
                precedence,
                is_dump_at=_time(dump_at),
                stored_dump_at=_time(self.times.get(table, 0)),
            )
            if kind != "person":
                self._note_removed(table, gone)
                self.live.take(kind, gone["id"].to_list(), until=exported)
            if precedence.wins:
                self.times[table] = max(dump_at, self.times.get(table, 0))
        self._update_votes_and_marks(source, incoming["votes"], precedence.wins)
        self._note_visibility(before, exported)
        if precedence.wins:
            for name, time in {"as_of": as_of, "export": exported}.items():
                self.times[name] = max(time, self.times.get(name, 0))
        if source.skipped[updating.OUTDATED]:
            age = "no newer" if precedence.wins else "older"
            notice(f"{source.name} is {age} than the stored posts: --overwrite would let it win.")
        self.skipped += source.skipped
        self.sources.append(source)

    def _stage(self, source: Source) -> Tables:
        identity.refuse_other_site(source, self.site)
        incoming = stage(source, self.folder, self.workspace.forgotten.scrubber())
        identity.refuse_other_site(source, self.site)
        if sum(len(incoming[table]) for table in POST_TABLES) > _MANY_POSTS:
            notice("Checking and storing the posts.")
        known = self.live.posts() or any(len(self.tables[table]) for table in POST_TABLES)
        if known and not (source.site and self.site):
            identity.refuse_other_posts(source, _history(incoming), self.with_live_posts())
        self.site = self.site or source.site
        return incoming

    def _precedence(self, incoming: Tables, exported: int, as_of: int) -> Precedence:
        if self.overwrite:
            return Precedence(wins=True, later=True, made_public=[])
        # Like is compared with like: a file of questions alone may predate the last answer.
        stored = _newest(self.tables, (table for table in POST_TABLES if len(incoming[table])))
        wins = not exported or exported >= max(stored, as_of and self.times.get("as_of", 0))
        later = exported > max(stored, self.times.get("as_of", 0), self.times.get("export", 0))
        return Precedence(wins, later, [q for q, at in self.made_public.items() if at >= exported])

    def _settle_deletions(self, source: Source, incoming: Tables) -> None:
        """Drop from both sides what this source, or any before it, says is deleted."""
        marked = {kind: {d.id for d in source.deleted if d.kind == kind} for kind in POST_KINDS}
        for kind in POST_KINDS:
            table = TABLE_OF[kind]
            if self.overwrite and self.deleted[kind]:
                shown = incoming[table].among(self.deleted[kind]).select("id").collect()["id"]
                self.deleted[kind] -= set(shown)
                self.live.revive(kind, shown.to_list())
            if marked[kind]:
                self.deleted[kind] |= marked[kind]
                self._note_removed(table, self.tables[table].keys(marked[kind]).collect())
                for post in self.live.take(kind, marked[kind]):
                    self.removed[table].add(str(post.id))
                    self.withdrawn.add(getattr(post, "question_id", str(post.id)))
        for table in POST_TABLES:
            size, incoming[table] = len(incoming[table]), _purged(incoming[table], self.deleted)
            source.skipped[updating.DELETED_SINCE] += size - len(incoming[table])
            self.tables[table] = _purged(self.tables[table], marked)

    def _note_removed(self, table: str, keys: pl.DataFrame) -> None:
        self.removed[table].update(keys["id"])
        self.withdrawn.update(keys["thread"])

    def _note_visibility(self, before: Tables, exported: int) -> None:
        if len(before["questions"]) and before["questions"] is not self.tables["questions"]:
            was, now = _history(before).restricted(), _history(self.tables).restricted()
            self.withdrawn |= now - was
            # An edit that arrives during the import copies the question as it was.
            self.live.restrict(self.tables["questions"], now - was)
            self.made_public |= dict.fromkeys(was - now - self.removed["questions"], exported)

    def _update_votes_and_marks(self, source: Source, votes: Spool, wins: bool) -> None:
        answers, before = self.tables["answers"], self.tables["votes"]
        self.tables["votes"] = marks.update_votes(before, votes, answers)
        if wins or self.tables["votes"] is not before:
            self.tables["questions"] = marks.update_marks(
                self.tables["questions"], answers, source, self.tables["votes"]
            )

    def finish(self, also: Callable[[], None] | None) -> bool:
        """Publish, if anything changed. Returns whether it did."""
        workspace = self.workspace

        def commit() -> None:
            self._record()
            if also is not None:
                also()

        if self.live.superseded or any(self.tables[t] is not self.stored[t] for t in self.tables):
            workspace.publish(_history(self.tables), also=commit)
            return True
        with workspace.database.transaction():
            before = workspace.version()
            commit()
            return workspace.version() != before

    def _record(self) -> None:
        workspace, database = self.workspace, self.workspace.database
        database.set(_TIMES, self.times)
        if self.site is not None:
            database.set("site", self.site)
        buried = {kind: self.buried.get(kind, set()) for kind in POST_KINDS}
        # A deletion that came during the import may be of a post that only the import has.
        for kind, ids in workspace.tombstones.deleted().items():
            workspace.put(Deletion(kind=kind, id=key) for key in ids - buried[kind])
        for kind in POST_KINDS:
            workspace.tombstones.remove(kind, buried[kind] - self.deleted[kind])
        workspace.bury(
            {kind: self.deleted[kind] - buried[kind] for kind in POST_KINDS}, purged=True
        )
        workspace.tombstones.note_made_public(self.made_public)
        self.withdrawn |= self.live.commit()
        if self.withdrawn:
            workspace.note_removal(self.withdrawn)
        if any(self.removed.values()):
            workspace.tables.clear_after_commit(layout.CACHE)
        for source in self.sources:
            Contacts(database).fill_in(source.contacts)
            if source.news:
                database.set(NEWS, True)


def _purged(rows: Spool, deleted: Deleted) -> Spool:
    if not any(deleted.values()):
        return rows
    return rows.changed(
        needs_purging(rows.table, deleted), partial(purged, rows.table, deleted=deleted)
    )


def _is_listed(rows: Spool) -> bool:
    """False for people who are only the system accounts inferred from the posts."""
    names = (part.select(pl.col("name").count()).collect().item() for _, part in rows.parts())
    return bool(len(rows)) and (rows.table != "people" or any(names))


def _time(microseconds: int) -> datetime | None:
    return from_micros(microseconds) if microseconds else None
