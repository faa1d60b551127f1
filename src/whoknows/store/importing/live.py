"""What an import does to the posts that arrived live."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from whoknows.data.history import TABLE_OF, History
from whoknows.data.posts import POST_KINDS, PUBLIC, Deletion, Post, PostKind, Question, kind_of
from whoknows.store.importing.spool import Spool, Tables
from whoknows.store.workspace import Workspace


class LivePosts:
    """The journal as it was when the import began, less what the import has taken over."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._posts: dict[PostKind, dict[str, tuple[int, int, Post]]] = {k: {} for k in POST_KINDS}
        self._deletions: dict[tuple[str, str], int] = {}
        for position, received_at, record in workspace.journal.arrivals():
            if isinstance(record, Deletion):
                self._deletions[record.kind, record.id] = position
            elif isinstance(record, Post):
                self._posts[kind_of(record)][str(record.id)] = position, received_at, record
        #: The positions of the records that the imported tables replace.
        self.superseded: set[int] = set()
        self._restrictions: dict[str, str] = {}

    def posts(self) -> list[Post]:
        """The posts that still stand."""
        return [post for posts in self._posts.values() for _, _, post in posts.values()]

    def fold_into(self, tables: Tables, incoming: Tables, exported: int) -> None:
        """Move into `tables` the posts of which a source has a later copy, for it to update."""
        for kind in POST_KINDS:
            table = TABLE_OF[kind]
            if earlier := [key for key, (_, at, _) in self._posts[kind].items() if at <= exported]:
                given = incoming[table].among(earlier).select("id").collect()["id"].to_list()
                if posts := self.take(kind, given):
                    others = tables[table].scan().select(~pl.col("id").is_in(given)).collect()
                    tables[table] = tables[table].keep(others.to_series().to_numpy())
                    tables[table].append(History.from_records(posts).tables()[table].collect())

    def take(self, kind: PostKind, ids: Collection[str], until: float = float("inf")) -> list[Post]:
        """Give up those of these posts that arrived by some time, and return them."""
        posts = self._posts[kind]
        taken = [posts.pop(key) for key in ids if key in posts and posts[key][1] <= until]
        self.superseded.update(position for position, _, _ in taken)
        return [post for _, _, post in taken]

    def revive(self, kind: PostKind, ids: Collection[str]) -> None:
        """Give up the deletions of these posts."""
        self.superseded.update(self._deletions.pop((kind, key), 0) for key in ids)

    def questions(self) -> set[str]:
        """The ids of the questions that still stand."""
        return set(self._posts["question"])

    def restrict(self, questions: Spool, keys: Collection[str]) -> None:
        """Note the restrictions on some questions, for any copy that the journal has at the end."""
        if keys:
            restricted = questions.among(keys).filter(pl.col("visibility") != PUBLIC)
            self._restrictions.update(restricted.select("id", "visibility").collect().rows())

    def commit(self) -> set[str]:
        """Change the journal, in the import's transaction. Returns the questions it restricted."""
        workspace = self._workspace
        workspace.journal.discard(self.superseded)
        restricted = [
            replace(question, visibility=self._restrictions[key])
            for key, question in workspace.journal.get_many("question", self._restrictions).items()
            if isinstance(question, Question) and question.visibility == PUBLIC
        ]
        workspace.journal.put(restricted, arrived=False)
        # Storing a post applies the edits that were waiting for it.
        edited = (workspace.get(kind_of(e), str(e.id)) for e, _ in workspace.early_edits.waiting())
        workspace.put(filter(None, edited))
        return {str(question.id) for question in restricted}
