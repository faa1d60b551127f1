"""Whom each name in the settings has meant, so that a change of handle changes no rule."""

from collections.abc import Collection, Mapping

from whoknows.store.database import Database


class PinnedNames:
    """The ids behind each name, oldest first, for as long as the settings hold the name."""

    def __init__(self, database: Database) -> None:
        self._database = database
        database.define(
            """CREATE TABLE IF NOT EXISTS pinned_names (
                name TEXT NOT NULL, person TEXT NOT NULL, UNIQUE (name, person))"""
        )

    def read(self) -> dict[str, list[str]]:
        """Every name's ids."""
        pinned: dict[str, list[str]] = {}
        for name, person in self._database.execute("SELECT * FROM pinned_names ORDER BY rowid"):
            pinned.setdefault(name, []).append(person)
        return pinned

    def replace(self, pinned: Mapping[str, Collection[str]]) -> None:
        """Keep these in place of all others."""
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM pinned_names")
            rows = [(name, person) for name, ids in pinned.items() for person in ids]
            connection.executemany("INSERT INTO pinned_names VALUES (?, ?)", rows)

    def erase(self, person: str) -> None:
        """Drop every name that has meant a person."""
        self._database.execute("DELETE FROM pinned_names WHERE person = ?", (person,))
