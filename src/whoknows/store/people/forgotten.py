"""People who asked to be erased, and how they are kept out of everything that is stored."""

import json
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from whoknows.data.history import History
from whoknows.data.posts import Answer, Person, Question, Record
from whoknows.store.database import Database


class Forgotten:
    """The ids of erased people. Their posts stay, with no author, as a deleted account's do."""

    def __init__(self, database: Database) -> None:
        self._database = database
        database.define("CREATE TABLE IF NOT EXISTS forgotten (id TEXT PRIMARY KEY)")

    def add(self, person: str) -> None:
        """Keep this person out of whatever is stored from now on."""
        self._database.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", (person,))

    def __contains__(self, person: str | None) -> bool:
        query = "SELECT 1 FROM forgotten WHERE id = ?"
        return self._database.execute(query, (person,)).fetchone() is not None

    def went_by(self, name: str) -> bool:
        """Whether an erased person had this id, handle, name or address."""
        return name in self

    def among(self, people: Iterable[str]) -> set[str]:
        """Those of these people who were erased."""
        query = "SELECT id FROM forgotten WHERE id IN (SELECT value FROM json_each(?))"
        return {row[0] for row in self._database.execute(query, (json.dumps(list(people)),))}

    def scrub(self, history: History) -> History:
        """A history without the erased people."""
        erased = [row[0] for row in self._database.execute("SELECT id FROM forgotten")]
        if not erased:
            return history
        author = pl.when(~pl.col("author").is_in(erased)).then("author")
        return replace(
            history,
            questions=history.questions.with_columns(author),
            answers=history.answers.with_columns(author),
            people=history.people.filter(~pl.col("id").is_in(erased)),
        )

    def scrub_record(self, record: Record) -> Record | None:
        """A record without its erased author, or None if it describes an erased person."""
        if isinstance(record, Person) and record.id in self:
            return None
        if isinstance(record, Question | Answer) and record.author in self:
            return replace(record, author=None)
        return record
