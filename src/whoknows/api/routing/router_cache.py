"""The live router of a workspace: loaded from its cache, and kept in step with its journal."""

import json
import os
import shutil
import zlib
from collections.abc import Mapping

import numpy as np
import polars as pl

from whoknows.data.history import History
from whoknows.data.posts import Answer, Comment, Deletion, Question, Record
from whoknows.data.timeline import Timeline
from whoknows.errors import WhoknowsError
from whoknows.evaluation.live_weights import EMBEDDINGS, configured, workspace_ranker
from whoknows.progress import notice
from whoknows.routers.live.ranker.network import Ranker
from whoknows.routers.live.router import LiveRouter
from whoknows.routers.live.state.index import message_id
from whoknows.routers.live.state.tables import LAYOUT, NONE
from whoknows.store.models import MANIFEST, load_manifest, load_model, save_model
from whoknows.store.workspace import Version, Workspace

# The cache is rewritten when it lacks one post in 200, within these bounds. At the upper one a
# restart spends about five seconds on catching up.
_LAG_SHARE, _LEAST_LAG, _MOST_LAG = 0.005, 200, 50_000
_QUICK_LAG = 50
#: An array's checksum covers all of it up to this size, and beyond that this many even blocks.
_CHECKED_BYTES, _CHECKED_BLOCKS = 64 << 20, 64
#: What reading a cache can raise when its manifest is not as it was written.
_DAMAGE = (WhoknowsError, LookupError, TypeError, ValueError, AttributeError)


class RouterCache:
    """Hands out the router as of the workspace's latest change. It is not thread-safe."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._cache = workspace.cache_folder(LiveRouter.name)
        self._weights = workspace.model_folder(LiveRouter.name) / MANIFEST
        self._router: LiveRouter | None = None
        self._version = Version(-1, 0)
        self._removals = 0
        self._setup: tuple[str | None, int] = (None, 0)

    @property
    def posts(self) -> int:
        """How many posts the loaded router holds."""
        if self._router is None:
            return 0
        return len(self._router.index.question_ids) + len(self._router.index.message_ids)

    def outdated(self) -> bool:
        """Whether a router is loaded, and `current` would load or build another."""
        return self._router is not None and (
            self._router.index.stale
            or self.workspace.version().generation != self._version.generation
            or self._setup != self._read_setup()
        )

    def as_loaded(self) -> LiveRouter:
        """The loaded router with the latest posts, even if it is `outdated`."""
        if self._router is None:
            return self.current()
        self._catch_up(self._router, self.workspace.version())
        return self._router

    def if_ready(self) -> LiveRouter | None:
        """As `current`, or None if that would mean more than catching up on a few posts."""
        version, router = self.workspace.version(), self._router
        if (
            router is None
            or router.embedding_model is not None
            or version.generation != self._version.generation
            or version.position - self._version.position > _QUICK_LAG
            or self._setup != self._read_setup()
        ):
            return None
        self._catch_up(router, version)
        return None if router.index.stale else router

    def current(self) -> LiveRouter:
        """The router, once it has taken in every import, post and training so far."""
        self._removals = self.workspace.removals()
        version, setup = self.workspace.version(), self._read_setup()
        if setup != self._setup or version.generation != self._version.generation:
            self._router, self._setup = None, setup
        if self._router is None:
            ranker = workspace_ranker(self.workspace)
            self._router = self._load(version, ranker) or self._build(ranker)
        self._catch_up(self._router, version)
        if self._router.index.stale:
            ranker, self._router = self._router.ranker, None
            self._router = self._build(ranker)
        return self._router

    def checkpoint(self) -> None:
        """Bring the cache up to date if it lags far or is gone. The router in use is untouched."""
        version = self.workspace.version()
        try:
            cached = load_manifest(self._cache)
            generation, position = cached["version"]
            allowed = min(max(_LAG_SHARE * cached["posts"], _LEAST_LAG), _MOST_LAG)
            lags = version.generation == generation and version.position - position > allowed
        except _DAMAGE:
            if self._router is not None:
                RouterCache(self.workspace).current()
            return
        if lags:
            twin = RouterCache(self.workspace)
            twin._save(twin.current())

    def _catch_up(self, router: LiveRouter, version: Version) -> None:
        if self._version.position < version.position:
            for position, record in self.workspace.journal.since(self._version.position):
                router.observe(record)
                self._version = self._version._replace(position=position)

    def _read_setup(self) -> tuple[str | None, int]:
        trained = self._weights.stat().st_mtime_ns if os.access(self._weights, os.F_OK) else 0
        return self.workspace.database.get(EMBEDDINGS), trained

    def _load(self, version: Version, ranker: Ranker) -> LiveRouter | None:
        """The cached router, unless it is missing, damaged or of another history."""
        router = LiveRouter(ranker)
        try:
            manifest, arrays = load_model(self._cache)
            cached = Version(*manifest["version"])
            if (
                (manifest["layout"], manifest["embeddings"]) != (LAYOUT, self._setup[0])
                or cached.generation != version.generation
                or cached.position > self.workspace.version().position
                or manifest.pop("checksum") != _checksum(manifest, arrays)
            ):
                return None
            router.restore(manifest, arrays)
        except _DAMAGE:
            return None
        self._version = cached
        return router

    def _build(self, ranker: Ranker) -> LiveRouter:
        history, version = self.workspace.snapshot()
        router = configured(self.workspace, ranker).fit(Timeline.of(history))
        for record in self._loose_ends(history, version, router):
            router.observe(record)
        self._version, router.index.stale = version, False
        self._save(router)
        return router

    def _loose_ends(self, history: History, version: Version, router: LiveRouter) -> list[Record]:
        """What a timeline leaves out, but a later post could complete: half-arrived threads."""
        known, loose, deleted = router.index.message_ids, list[Record](), []
        for position, record in self.workspace.journal.since(0):
            match record:
                case _ if position > version.position:
                    break
                case Answer() | Comment() if known.code(message_id(record)) == NONE:
                    loose.append(record)
                case Question(accepted_id=str(answer)) if known.code(answer) == NONE:
                    loose.append(record)
                case Deletion(kind="question"):
                    deleted.append(record.id)
        for kind, table in (
            ((Answer, history.answers), (Comment, history.comments)) if deleted else ()
        ):
            orphans = table.filter(pl.col("question_id").is_in(deleted)).collect()
            loose += [kind(**row) for row in orphans.iter_rows(named=True)]
        return loose

    def _save(self, router: LiveRouter) -> None:
        manifest, arrays = router.saved()
        posts = len(router.index.question_ids) + len(router.index.message_ids)
        manifest |= {"layout": LAYOUT, "version": self._version, "posts": posts}
        manifest["checksum"] = _checksum(manifest, arrays)
        try:
            save_model(self._cache, manifest, arrays)
        except OSError as error:
            notice(f"The router's state was not saved, so the next start is slower: {error}")
        # A post may have been deleted, or someone erased, in the meantime.
        replaced = self.workspace.version().generation != self._version.generation
        if replaced or self.workspace.removals() != self._removals:
            shutil.rmtree(self._cache, ignore_errors=True)


def _checksum(manifest: Mapping[str, object], arrays: Mapping[str, np.ndarray]) -> int:
    """Kernels trust every row number in the state, so a garbled one must not reach them."""
    checksum = zlib.crc32(json.dumps(manifest, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        for block in np.array_split(
            content, _CHECKED_BLOCKS if len(content) > _CHECKED_BYTES else 1
        ):
            size = len(block) if len(block) == len(content) else _CHECKED_BYTES // _CHECKED_BLOCKS
            checksum = zlib.crc32(block[:size].data, checksum)
    return checksum
