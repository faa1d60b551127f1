"""People who asked to be erased, and how they are kept out of everything that is stored."""

import hashlib
import re
import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import polars as pl

from whoknows.data.posts import Person, Post, Record, name_key
from whoknows.store.database import Database

_KEY = "forgotten.key"
_DIGEST_BYTES = 16
#: How text names a person: `@handle`, an e-mail address, Zulip's `@**Name**`, Jira's `[~handle]`.
_REFERENCE = r"@_?\*\*[^*\n]+\*\*|\[~[^\]\n]+\]|[\w.+-]*@[\w.-]*\w"
_SIGNS = ["@", "[~"]
_MARKUP = re.compile(r"^(@_?\*\*|\[~)|(\|\d+)?(\*\*|\])$")
_REDACTED = "[erased]"
_TEXTS, _LISTS = ("title", "body"), ("mentions", "assignees")


class Scrubber:
    """Takes erased people out of records and tables.

    Their posts stay, as a deleted account's do, with no author and no body. Others' posts no
    longer mention them or are assigned to them, and references in the text are blanked.
    """

    def __init__(self, key: bytes, holds: Callable[[bytes], bool]) -> None:
        self._key, self._holds = key, holds

    @classmethod
    def of(cls, ids: Iterable[str], handles: Iterable[str] = (), names: Iterable[str] = ()) -> Self:
        """A scrubber for some people, whether or not the database has them as erased yet."""
        key = secrets.token_bytes(_DIGEST_BYTES)
        return cls(key, _digests(key, list(ids), handles, names).__contains__)

    def is_erased(self, person: str) -> bool:
        """Whether this was an erased person's id."""
        return self._holds(_digest(self._key, "id", person))

    def went_by(self, text: str, *, names: bool = True) -> bool:
        """Whether this was an erased person's id, handle or address in any case, or their name."""
        kinds = ("handle", "name") if names else ("handle",)
        return any(self._holds(_digest(self._key, kind, name_key(text))) for kind in kinds)

    def record(self, record: Record) -> Record | None:
        """A record without the erased people, or None if it describes one."""
        if not isinstance(record, Post):
            return None if isinstance(record, Person) and self.is_erased(record.id) else record
        changes: dict[str, Any] = {}
        for name in _LISTS:
            if people := getattr(record, name, ()):
                changes[name] = [one for one in people if not self.is_erased(one)]
        for name in _TEXTS:
            if text := getattr(record, name, None):
                changes[name] = self._redacted(text)
        if record.author is not None and self.is_erased(record.author):
            changes |= {"author": None, "body": None}
        return replace(record, **changes)

    def rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Rows of any of the history's tables, without the erased people."""
        if "handle" in rows.columns:
            return rows.filter(~pl.col("id").is_in(_picked(rows["id"], self.is_erased)))
        if "author" not in rows.columns:
            return rows
        for name in (name for name in _LISTS if name in rows.columns):
            named = _picked(rows[name].explode(), self.is_erased)
            rows = rows.with_columns(pl.col(name).list.filter(~pl.element().is_in(named)))
        for name in (name for name in _TEXTS if name in rows.columns):
            rows = rows.with_columns(self._redacted_column(rows[name]))
        theirs = pl.col("author").is_in(_picked(rows["author"], self.is_erased), nulls_equal=True)
        return rows.with_columns(pl.when(~theirs).then(pl.col("author", "body")))

    def _refers_to_erased(self, reference: str) -> bool:
        return self.went_by(_MARKUP.sub("", reference), names=reference.endswith("**"))

    def _redacted(self, text: str) -> str:
        plain = not any(sign in text for sign in _SIGNS)
        return text if plain else self._redacted_column(pl.Series([text]))[0]

    def _redacted_column(self, texts: pl.Series) -> pl.Series:
        places = texts.str.contains_any(_SIGNS).arg_true()
        references = texts.gather(places).str.extract_all(_REFERENCE)
        if not (erased := _picked(references.explode(), self._refers_to_erased)):
            return texts
        places = places.filter(references.list.eval(pl.element().is_in(erased)).list.any())
        # The guards keep `@ann` out of `@anna`, `@ann.lee` and `joe@ann`.
        either = "|".join(map(re.escape, sorted(erased, key=len, reverse=True)))
        pattern = re.compile(rf"(?<![\w.+-])(?:{either})(?!(?<=\w)[.-]*\w)")
        return texts.scatter(
            places, [pattern.sub(_REDACTED, text) for text in texts.gather(places)]
        )


class Forgotten:
    """Keyed digests of what erased people were called, so that nothing about them can be read."""

    def __init__(self, database: Database) -> None:
        self._database = database
        database.define("CREATE TABLE IF NOT EXISTS erased (digest BLOB PRIMARY KEY) WITHOUT ROWID")

    def add(self, person: str, handles: Iterable[str] = (), names: Iterable[str] = ()) -> None:
        """Keep a person out of whatever is stored from now on. Addresses count as handles."""
        rows = [(digest,) for digest in _digests(self._key(), [person], handles, names)]
        self._database.connection.executemany("INSERT OR IGNORE INTO erased VALUES (?)", rows)

    def scrubber(self) -> Scrubber | None:
        """A scrubber for everyone erased so far, or None if nobody was."""
        key = self._database.get(_KEY)
        return None if key is None else Scrubber(bytes.fromhex(key), self._holds)

    def __contains__(self, person: str | None) -> bool:
        return person is not None and bool(self.among([person]))

    def among(self, people: Iterable[str]) -> set[str]:
        """Those of these people who were erased."""
        scrubber = self.scrubber()
        return set(filter(scrubber.is_erased, people)) if scrubber else set()

    def count(self) -> int:
        """A number that rises with each erasure."""
        return self._database.execute("SELECT count(*) FROM erased").fetchone()[0]

    def went_by(self, text: str, *, names: bool = True) -> bool:
        """As `Scrubber.went_by`."""
        return (scrubber := self.scrubber()) is not None and scrubber.went_by(text, names=names)

    def scrub_record(self, record: Record) -> Record | None:
        """As `Scrubber.record`."""
        return scrubber.record(record) if (scrubber := self.scrubber()) else record

    def edited(self, post: Post, changes: Mapping[str, Any]) -> Post:
        """A stored post after an edit, which must not give an erased author's post a body again."""
        emptied = post.author is None and post.body is None and changes.get("author") is None
        return replace(
            post, **{**changes, "body": None} if emptied and self.scrubber() else changes
        )

    def _holds(self, digest: bytes) -> bool:
        query = "SELECT 1 FROM erased WHERE digest = ?"
        return self._database.execute(query, (digest,)).fetchone() is not None

    def _key(self) -> bytes:
        with self._database.transaction():
            if (key := self._database.get(_KEY)) is None:
                self._database.set(_KEY, key := secrets.token_hex(_DIGEST_BYTES))
        return bytes.fromhex(key)


def _digests(
    key: bytes, ids: list[str], handles: Iterable[str], names: Iterable[str]
) -> set[bytes]:
    # A number is no handle: "@5" is more often a time of day.
    handles = [*handles, *(person for person in ids if not person.isdecimal())]
    return {
        *(_digest(key, "id", person) for person in ids),
        *(_digest(key, "handle", name_key(handle)) for handle in handles),
        *(_digest(key, "name", name_key(name)) for name in names),
    }


def _digest(key: bytes, kind: str, text: str) -> bytes:
    message = f"{kind}:{text}".encode(errors="replace")
    return hashlib.blake2b(message, key=key, digest_size=_DIGEST_BYTES).digest()


def _picked(cells: pl.Series, wanted: Callable[[str], bool]) -> list[str]:
    return list(filter(wanted, cells.drop_nulls().unique()))
