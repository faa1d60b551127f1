"""The e-mail addresses and Slack ids that the operator has imported."""

import json
from collections.abc import Iterable, Mapping

from whoknows.store.database import Database
from whoknows.store.people.forgotten import Forgotten

KINDS = ("email", "slack")


class Contacts:
    """At most one address of each kind for a person."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._forgotten = Forgotten(database)
        database.define(
            """CREATE TABLE IF NOT EXISTS contacts (
                person TEXT NOT NULL,
                kind TEXT NOT NULL,
                address TEXT NOT NULL,
                PRIMARY KEY (person, kind))""",
            "CREATE INDEX IF NOT EXISTS contacts_by_address ON contacts (address COLLATE NOCASE)",
        )

    def put(self, person: str, addresses: Mapping[str, str | None]) -> bool:
        """Set addresses by kind; None removes one. False, and nothing kept, if they are erased."""
        with self._database.transaction() as connection:
            if person in self._forgotten:
                return False
            for kind, address in addresses.items():
                key = (person, kind)
                connection.execute("DELETE FROM contacts WHERE person = ? AND kind = ?", key)
                if address is not None:
                    connection.execute("INSERT INTO contacts VALUES (?, ?, ?)", (*key, address))
        return True

    def fill_in(self, addresses: Mapping[str, Mapping[str, str]]) -> None:
        """Keep the addresses that a source gives for people, where they have none of that kind."""
        erased = self._forgotten.among(addresses)
        rows = (
            (person, kind, address)
            for person, theirs in addresses.items()
            if person not in erased
            for kind, address in theirs.items()
        )
        statement = "INSERT OR IGNORE INTO contacts VALUES (?, ?, ?)"
        self._database.connection.executemany(statement, rows)

    def of(self, people: Iterable[str]) -> dict[str, dict[str, str]]:
        """The addresses, by kind, of those of these people who have any."""
        found: dict[str, dict[str, str]] = {}
        for person, kind, address in self._database.execute(
            "SELECT * FROM contacts WHERE person IN (SELECT value FROM json_each(?))",
            (json.dumps(list(people)),),
        ):
            found.setdefault(person, {})[kind] = address
        return found

    def owners(self, address: str) -> list[str]:
        """The people who have an address, in any case."""
        query = "SELECT DISTINCT person FROM contacts WHERE address = ? COLLATE NOCASE ORDER BY 1"
        return [person for (person,) in self._database.execute(query, (address,))]

    def __len__(self) -> int:
        return self._database.execute("SELECT count(DISTINCT person) FROM contacts").fetchone()[0]

    def erase(self, person: str) -> None:
        """Drop a person's addresses."""
        self._database.execute("DELETE FROM contacts WHERE person = ?", (person,))
