"""Bringing a workspace up to date with its site.

A sync sweeps the site's list of threads, notes those that differ from last time, and fetches each
of these whole. A thread stops being due only once it is stored, so a sync can be cut off anywhere,
and storing a thread twice changes nothing.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal

from filelock import FileLock, Timeout

from whoknows.data.posts import Question
from whoknows.data.times import from_micros, micros
from whoknows.errors import WhoknowsError
from whoknows.platforms import client
from whoknows.platforms.base import Entry, Site
from whoknows.platforms.categories import Category
from whoknows.platforms.client import Overloaded, Stopped, Unavailable
from whoknows.platforms.payloads import Unreadable
from whoknows.platforms.sync.changes import MARK_LAG, changes, newly_bots, newly_ready
from whoknows.platforms.sync.cursor import Cursor, Due, Position, digest
from whoknows.platforms.threads import Reply, Thread, history_of, posts_of
from whoknows.progress import notice, progress
from whoknows.store.importing.merging import merge
from whoknows.store.importing.source import Source
from whoknows.store.people.directory import Directory
from whoknows.store.service.cases import Cases
from whoknows.store.service.ledger import wall_clock
from whoknows.store.workspace import Workspace

#: What to look at: the whole list, its recent part, or only what webhooks named.
Depth = Literal["whole", "recent", "announced"]
#: Carries out a person's reply to an invitation, given the question's id.
Obey = Callable[[str, Reply], None]
_Fetched = dict[str, tuple[Due, Thread | None]]

#: How long fetched threads are gathered before they are stored: at most this much is fetched twice
#: after a crash. The first history rewrites the bulk tables each time, so it gathers for longer.
GATHER_SECONDS = {"history": 120.0, "change": 2.0}
_MOST_GATHERED = 20_000
#: So many new failures in a row mean that the site is at fault, not the threads.
_FAILURES_IN_A_ROW = 3
#: A thread that has failed so often is left to whole syncs, so that it does not slow each poll.
_QUICK_ATTEMPTS = 3


def claim(workspace: Workspace, site: Site) -> None:
    """Make an empty workspace this site's, and refuse one that is another site's."""
    if workspace.site is None:
        # Posts from a file name no site. The first merge compares them, and then names it.
        if not workspace.history().counts()["questions"]:
            workspace.database.set("site", site.name)
    elif not site.goes_by(workspace.site):
        raise WhoknowsError(
            f"This workspace holds {workspace.site}, not {site.name}: "
            "pass -w with a folder for each community."
        )


class Sync:
    """One run. Afterwards it says how much it fetched, changed and left out."""

    def __init__(self, workspace: Workspace, site: Site, obey: Obey) -> None:
        self._workspace, self._site, self._obey = workspace, site, obey
        self._cursor = Cursor(workspace.database)
        self._directory, self._cases = Directory(workspace), Cases(workspace.database)
        self._bots = {handle.lower().removeprefix("@") for handle in site.settings.bots}
        self._gathered: _Fetched = {}
        self._failures: list[WhoknowsError] = []
        self._failures_in_a_row = 0
        self.categories: list[Category] = []
        self.skipped: Counter[str] = Counter()
        self.fetched = self.changed = 0
        #: It reached its end, though single threads may have failed.
        self.complete = False

    def run(self, depth: Depth) -> None:
        """Sync. Whatever was fetched before an error or an interruption is kept."""
        self._site.check()
        claim(self._workspace, self._site)
        with self._alone():
            self.categories = self._site.categories()
            try:
                self._serve_webhooks()
                if depth != "announced":
                    self._sweeps(whole=depth == "whole")
                    self._fetch_all(whole=depth == "whole")
            finally:
                self._store_gathered()
        self.categories = list(dict.fromkeys(self.categories + self._site.unlisted_categories()))
        self.complete = True
        if self._failures:
            raise WhoknowsError(
                f"{self._failures[0]} Everything else is stored, and the next sync tries again."
            )

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Two syncs at once could store an older copy of a thread over a newer one."""
        lock, told = FileLock(self._workspace.path / "sync.lock"), False
        while not lock.is_locked:
            try:
                lock.acquire(timeout=1)
            except Timeout:
                if self._site.client.stop.is_set():
                    raise Stopped from None
                if not told:
                    notice("Waiting for another sync of this workspace to end.")
                told = True
        try:
            yield
        finally:
            lock.release()

    def _sweeps(self, *, whole: bool) -> None:
        position, settings = self._cursor.position(), self._site.settings
        if position.open:
            # Threads rose to the top in the meantime, so a new sweep follows the resumed one.
            position.horizon = max(position.horizon, self._earliest)
            self._sweep(position)
            whole = whole and not position.whole
        seen = [(category.id, category.name, category.restricted) for category in self.categories]
        scope = digest(
            (sorted(seen), sorted(self._bots), settings.private, settings.since, settings.tag)
        )
        whole = whole or scope != position.scope
        if whole:
            self.changed += self._workspace.put(newly_bots(self._workspace, self._bots))
        recent = micros(from_micros(position.synced_until) - self._site.lookback)
        horizon = max(self._earliest, 0 if whole else recent)
        position = replace(position, sweep=position.sweep + 1, open=True, scope=scope)
        self._sweep(replace(position, horizon=horizon, whole=whole))

    @property
    def _earliest(self) -> int:
        return micros(self._site.settings.since) if self._site.settings.since else 0

    def _sweep(self, position: Position) -> None:
        # A resumed sweep reads its last page again, since deletions move threads up the list.
        repeats, earlier = 0, list[Entry]()
        since = from_micros(position.horizon) if position.horizon else None
        with progress("Listing threads") as advance:
            while True:
                page, now = self._site.listing(position.page, since), _now()
                entries = [entry for entry in page.entries if micros(entry.at) >= self._earliest]
                times = (micros(min(entry.at, now)) for entry in entries)
                position.newest = max([position.newest, *times])
                self._cursor.listed([(entry, _state(entry, now)) for entry in entries], position)
                advance(len(entries))
                self._serve_webhooks()
                repeats = repeats + 1 if page.entries and page.entries == earlier else 0
                earlier = page.entries
                if repeats > 1:
                    raise WhoknowsError(f"{self._site.client.host} gives the same page each time.")
                past = any(micros(last.at) < position.horizon for last in page.entries[-1:])
                position.page = page.next if page.next and not past else page.next_list
                if position.page is None:
                    break
        self._cursor.finish(position)

    def _fetch_all(self, *, whole: bool) -> None:
        queue = [due for due in self._cursor.due() if whole or due.failures < _QUICK_ATTEMPTS]
        since = client.now()
        with progress("Fetching threads", len(queue)) as advance:
            for batch in self._batches(queue):
                self._gathered |= self._fetch(batch)
                advance(len(batch))
                wait = GATHER_SECONDS["history" if batch[-1].cause == "history" else "change"]
                if client.now() - since >= wait or len(self._gathered) >= _MOST_GATHERED:
                    self._store_gathered()
                    since = client.now()
                self._serve_webhooks()

    def _serve_webhooks(self) -> None:
        """What webhooks name goes ahead of a long sync."""
        for batch in self._batches(self._cursor.due(announced=True)):
            fetched = self._fetch(batch)
            for key in fetched:
                self._gathered.pop(key, None)
            self._store(fetched)

    def _batches(self, queue: Sequence[Due]) -> Iterator[Sequence[Due]]:
        start = 0
        while batch := queue[start : start + self._site.batch]:
            start += len(batch)
            yield batch

    def _fetch(self, batch: Sequence[Due]) -> _Fetched:
        if len(batch) > self._site.batch:
            return {
                key: one for part in self._batches(batch) for key, one in self._fetch(part).items()
            }
        ids = [due.id for due in batch if due.cause != "withheld"]
        try:
            threads = self._site.threads(ids, self.skipped) if ids else {}
        except (Unavailable, Unreadable) as error:
            if len(batch) > 1:
                # One thread may be at fault, or the batch too much for the site's time limit.
                self._site.listing(None, _now())
                middle = len(batch) // 2
                if isinstance(error, Overloaded):
                    self._site.batch = min(self._site.batch, middle)
                return self._fetch(batch[:middle]) | self._fetch(batch[middle:])
            self._cursor.failed(batch)
            self._failures.append(error)
            self._failures_in_a_row += batch[0].failures == 0
            if self._failures_in_a_row >= _FAILURES_IN_A_ROW:
                raise
            return {}
        self._failures_in_a_row = 0
        self.fetched += len(threads)
        self.skipped["restricted thread"] += len(batch) - len(ids)
        return {due.id: (due, threads.get(due.id)) for due in batch}

    def _restart_wait(self, question: Question) -> None:
        """A draft asks for a review once it is ready, however long ago it was opened."""
        key, now = str(question.id), wall_clock()
        self._cases.watch(key, now, question.labels)
        self._cases.update(key, asked_at=now, rank_at=0)

    def _id_of(self, handle: str) -> str | None:
        match = self._directory.match(f"@{handle}")
        return match.ids[0] if match.by == "handle" and len(match.ids) == 1 else None

    def _store_gathered(self) -> None:
        gathered, self._gathered = self._gathered, {}
        self._store(gathered)

    def _store(self, fetched: _Fetched) -> None:
        """The first history goes to the bulk tables, which invite nobody; the rest is live."""
        if not fetched:
            return
        workspace = self._workspace
        threads = {key: thread for key, (_, thread) in fetched.items() if thread is not None}
        counted = posts_of(list(threads.values()), self.skipped, self._bots, self._id_of)
        posts = dict(zip(threads, counted, strict=True))
        old = [posts[key] for key in posts if fetched[key][0].cause == "history"]
        if old:
            name = workspace.site or self._site.name
            source = Source(self._site.name, [history_of(old)], name, as_of=_now())
            self.skipped.update(merge(workspace, [source], overwrite=True).skipped)
            self.changed += len(old)
        # After a merge, this finds only what an earlier import or a webhook left behind.
        records = changes(workspace, {key: posts.get(key) for key in fetched}, _now())
        ready = newly_ready(workspace, records)
        with workspace.database.transaction():
            self.changed += workspace.put(records, revive=True)
            for question in ready:
                self._restart_wait(question)
            for key, thread in threads.items():
                for reply in thread.replies:
                    if reply.command and self._cursor.first_sight(reply.id):
                        self._obey(key, reply)
            self._cursor.done((due for due, _ in fetched.values()), fetched.keys() - threads.keys())


def _now() -> datetime:
    return datetime.fromtimestamp(client.now(), UTC)


def _state(entry: Entry, now: datetime) -> str:
    # Votes on answers change no list, so a thread is fetched once more when it has settled.
    return digest((entry.state, entry.withheld, now - entry.at > MARK_LAG))
