"""An index from every id, handle and name in a workspace to the people who bear it."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Literal

import polars as pl

from whoknows.data.columns import name_keys
from whoknows.data.posts import name_key
from whoknows.store.workspace import Version, Workspace

Field = Literal["id", "handle", "name"]
_FIELDS: tuple[Field, ...] = ("id", "handle", "name")
_KEYS_CACHED = 10_000


class NameIndex:
    """The imported people as one sorted table, and the live ones taken in as they arrive.

    Authors with no record among the people are in it by their ids. It is thread-safe.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._version, self._rollbacks = Version(-1, 0), 0
        self._imported: Callable[[str], list[tuple[Field, str]]] = lambda _: []
        self._live: defaultdict[str, set[tuple[Field, str]]] = defaultdict(set)
        self._described: dict[str, list[tuple[Field, str]]] = {}

    def bearers(self, workspace: Workspace, key: str) -> dict[Field, list[str]]:
        """The ids of the people whose id, handle or name has this `name_key`."""
        with self._lock:
            self._catch_up(workspace)
            found = set(self._live.get(key, ()))
            for field, person in self._imported(key):
                if field == "id" or person not in self._described:
                    found.add((field, person))
        return {field: sorted(one for by, one in found if by == field) for field in _FIELDS}

    def _catch_up(self, workspace: Workspace) -> None:
        version, rollbacks = workspace.version(), workspace.database.rollbacks
        if version.generation != self._version.generation:
            self._imported = lru_cache(_KEYS_CACHED)(partial(_rows_of, _imported_keys(workspace)))
        if (version.generation, rollbacks) != (self._version.generation, self._rollbacks):
            self._live.clear()
            self._described.clear()
            self._version, self._rollbacks = Version(version.generation, 0), rollbacks
        if version.position > self._version.position:
            for person, record in workspace.database.execute(
                """SELECT coalesce(author, id), iif(kind = 'person', coalesce(record, '{}'), NULL)
                FROM journal WHERE position > ? AND (kind = 'person' OR author IS NOT NULL)""",
                (self._version.position,),
            ):
                self._live[name_key(person)].add(("id", person))
                if record is not None:
                    self._describe(person, json.loads(record))
            self._version = version

    def _describe(self, person: str, record: dict[str, str | None]) -> None:
        for field, key in self._described.get(person, ()):
            self._live[key].discard((field, person))
        names = [(field, name_key(text)) for field in _FIELDS[1:] if (text := record.get(field))]
        for field, key in names:
            self._live[key].add((field, person))
        self._described[person] = names


def _rows_of(table: pl.DataFrame, key: str) -> list[tuple[Field, str]]:
    first, last = (table["key"].search_sorted(key, side) for side in ("left", "right"))
    return [(field, person) for _, field, person in table.slice(first, last - first).rows()]


def _imported_keys(workspace: Workspace) -> pl.DataFrame:
    history = workspace.bulk()
    people = history.people.collect()
    ids = pl.concat([people["id"], history.authors()]).unique()
    named = [("id", ids, ids), *((field, people[field], people["id"]) for field in _FIELDS[1:])]
    keys = (
        pl.DataFrame({"key": name_keys(names), "id": bearers}).select(
            "key", field=pl.lit(field, pl.Enum(_FIELDS)), id="id"
        )
        for field, names, bearers in named
    )
    return pl.concat(keys).drop_nulls().sort("key").rechunk()
