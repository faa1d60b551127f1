"""Looking people up by id, handle or name."""

from collections.abc import Collection

import polars as pl

from whoknows.data.history import History
from whoknows.data.posts import Person
from whoknows.store.workspace import Workspace


class Directory:
    """The people of a workspace, imported and live."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        # A scan of the imported table costs the same for one person as for many, and the same
        # people come up again and again.
        self._imported: tuple[int, dict[str, object]] = (-1, {})

    def people(self, ids: Collection[str]) -> dict[str, Person]:
        """Each of these people. Someone who is not on record has only an id."""
        generation = self._workspace.version().generation
        if self._imported[0] != generation:
            self._imported = (generation, {})
        imported = self._imported[1]
        if missing := [person for person in ids if person not in imported]:
            imported.update(dict.fromkeys(missing) | self._workspace.get_many("person", missing))
        live = self._workspace.journal.get_many("person", ids)
        found = {one: live.get(one) or imported[one] for one in ids}
        return {
            key: one if isinstance(one, Person) else Person(id=key) for key, one in found.items()
        }

    def resolve(self, names: Collection[str]) -> dict[str, str]:
        """The id that each name stands for: itself if it is an id, or else a handle's owner.

        A name that is neither stands for itself, since a person needs no record to be invited.
        """
        if not names:
            return {}
        handles = {name: name.removeprefix("@").lower() for name in names}
        handle = pl.col("handle").str.to_lowercase()
        rows = (
            self._everyone()
            .filter(pl.col("id").is_in(list(names)) | handle.is_in(list(handles.values())))
            .select("id", handle)
            .collect()
        )
        ids = set(rows["id"])
        owners = dict(rows.unique("handle", keep="none").select("handle", "id").iter_rows())
        return {name: name if name in ids else owners.get(handles[name], name) for name in names}

    def by_handle(self) -> dict[str, str]:
        """Everyone's id by their handle in lower case, leaving out handles that are shared."""
        rows = self._everyone().select(pl.col("handle").str.to_lowercase(), "id").drop_nulls()
        return dict(rows.unique("handle", keep="none").collect().iter_rows())

    def search(self, text: str, limit: int) -> list[Person]:
        """People with this id, or whose handle or name holds this text."""
        wanted = text.strip().removeprefix("@").lower()
        exact = pl.col("id") == text.strip()
        near = pl.col("handle", "name").str.to_lowercase().str.contains(wanted, literal=True)
        rows = self._everyone().filter(exact | pl.any_horizontal(near))
        best = rows.sort(~exact, pl.col("name").str.len_chars(), "id").head(limit).collect()
        return [Person(**row) for row in best.iter_rows(named=True)]

    def _everyone(self) -> pl.LazyFrame:
        with self._workspace.database.transaction(write=False) as connection:
            query = "SELECT id FROM journal WHERE kind = 'person'"
            changed = [person for (person,) in connection.execute(query)]
            live = History.from_records(self._workspace.get_many("person", changed).values())
        imported = self._workspace.bulk().people.filter(~pl.col("id").is_in(changed))
        return pl.concat([imported, live.people])
