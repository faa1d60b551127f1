"""From format 1 to 2: whole conversations, one form of ids, final deletions, and digests."""

import json
import tomllib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from whoknows.data.columns import id_column, name_keys, tag_column
from whoknows.data.history import SCHEMAS, TABLE_OF, History, conform
from whoknows.data.posts import PUBLIC, RECORD_TYPES, PostKind, clean_id, name_key
from whoknows.progress import notice
from whoknows.store import layout
from whoknows.store.bulk.tables import FOLDER, GENERATION, BulkTables
from whoknows.store.database import Database
from whoknows.store.files import remove_own
from whoknows.store.importing.cleaning import latest_plausible
from whoknows.store.journal import Journal, content_of
from whoknows.store.people.forgotten import Forgotten, Scrubber
from whoknows.store.service.contacts import Contacts
from whoknows.store.service.ledger import PLAIN_REASON, Ledger
from whoknows.store.service.preferences import Preferences
from whoknows.store.tombstones import Tombstones

#: For each table of format 1, its columns of ids and what each is the id of.
_IDS = {
    "questions": {"id": "question", "author": "person", "accepted_id": "answer"},
    "answers": {"id": "answer", "question_id": "question", "author": "person"},
    "people": {"id": "person"},
    "votes": {"answer_id": "answer"},
}
_KINDS: tuple[PostKind, ...] = ("question", "answer")
#: How format 1's reasons quoted titles.
_QUOTING, _BETWEEN, _TITLE_LENGTH = "answered the similar “", "” and “", 90
#: The defaults that `init` wrote into every settings file of format 1, and that have changed since.
_OLD_POLICY = {
    "wait_minutes": 30,
    "per_question": 3,
    "most_per_question": 9,
    "min_probability": 0.005,
}

#: By kind, the new ids of the few posts whose normal id is another post's.
_Clashes = dict[str, dict[str, str]]


def migrate(database: Database, tables: BulkTables) -> None:
    """Upgrade a workspace, inside a transaction."""
    journal, number = Journal(database), database.get(GENERATION, 0)
    # Format 1 made each table when it was first used.
    database.define("CREATE TABLE IF NOT EXISTS forgotten (id TEXT PRIMARY KEY)")
    Contacts(database), Preferences(database)
    _rebuild_ledger(database)
    old = {
        table: pl.scan_parquet(tables.folders.file(number, table), glob=False)
        if number
        else conform(table, None)
        for table in _IDS
    }
    clashes: _Clashes = {kind: _clashes(database, kind, old) for kind in _KINDS}
    _normalise_database(database, clashes)
    frames = {table: _normalised(table, rows, clashes) for table, rows in old.items()}
    tables.clear_after_commit(layout.CACHE)
    if erased := _digest_the_forgotten(database):
        # An erasure that was cut short left the person in the tables and the models.
        scrub = Scrubber.of(erased).rows
        frames = {table: rows.map_batches(scrub, streamable=True) for table, rows in frames.items()}
        if History.of(**old).authors().is_in(erased).any():
            database.set(GENERATION, number + 1)
            tables.clear_after_commit(layout.MODELS)
    if number:
        tables.folders.write(number + 1, History.of(**frames).tables())
        database.set(FOLDER, number + 1)
    staged = tables.folders.root.with_name("staging")
    database.after_commit(partial(remove_own, staged, staged.glob(f"*-{'?' * 32}.parquet")))

    history = tables.read().overridden_by([record for _, record in journal.since(0)])
    deletions = "SELECT kind, id FROM journal WHERE record IS NULL AND kind != 'person'"
    for kind, post in database.execute(deletions).fetchall():
        Tombstones(database).add({kind: [post]})
    _point_out_future_posts(history)
    _point_out_old_defaults(database.path.with_name(layout.SETTINGS))
    _move_settings_to_ids(database, history)
    _cite_quoted_titles(database, history)


def _digest_the_forgotten(database: Database) -> list[str]:
    erased = [clean_id(one) or one for (one,) in database.execute("SELECT id FROM forgotten")]
    for person in erased:
        Forgotten(database).add(person)
    database.execute("DROP TABLE forgotten")
    return erased


def _rebuild_ledger(database: Database) -> None:
    """Copy the rows of `invitations` and `cases` into tables with the new columns and keys."""
    query = "SELECT type, name FROM sqlite_master WHERE tbl_name IN ('invitations', 'cases')"
    found = database.execute(f"{query} AND sql IS NOT NULL ORDER BY type").fetchall()
    for kind, name in found:
        change = (
            f"DROP INDEX {name}" if kind == "index" else f"ALTER TABLE {name} RENAME TO _{name}"
        )
        database.execute(change)
    Ledger(database)
    for name in (name for kind, name in found if kind == "table"):
        columns = ", ".join(row[1] for row in database.execute(f"PRAGMA table_info(_{name})"))
        database.execute(
            f"INSERT INTO {name} ({columns}) SELECT {columns} FROM _{name} ORDER BY rowid"
        )
        database.execute(f"DROP TABLE _{name}")


def _clashes(database: Database, kind: PostKind, old: dict[str, pl.LazyFrame]) -> dict[str, str]:
    """Format 1 could hold both `7` and `7.0`. Neither post is lost: one becomes `7.0*`."""
    live = [post for (post,) in database.execute("SELECT id FROM journal WHERE kind = ?", (kind,))]
    imported = old[TABLE_OF[kind]].select("id").collect()["id"]
    ids = pl.concat([imported, pl.Series("id", live, pl.String)]).to_frame()
    ids = ids.with_columns(normal=id_column(ids["id"]))
    odd = pl.col("id") != pl.col("normal")
    rivals = ids.join(ids.filter(odd), on="normal", how="semi").unique().sort(odd, "id")
    renamed = {
        post: f"{post}*" for post in rivals.filter(~pl.col("normal").is_first_distinct())["id"]
    }
    for post, new in renamed.items():
        notice(f"The {kind} {post} is now {new}, since another has the id {clean_id(post)}.")
    return renamed


def _normalised(table: str, rows: pl.LazyFrame, clashes: _Clashes) -> pl.LazyFrame:
    def column(name: str, form: Callable[[pl.Series], pl.Series], of: str = "") -> pl.Expr:
        cells = pl.col(name).replace(clashes[of]) if clashes.get(of) else pl.col(name)
        return cells.map_batches(form, SCHEMAS[table][name], is_elementwise=True)

    columns = [column(name, id_column, kind) for name, kind in _IDS[table].items()]
    rows = conform(table, rows).with_columns(
        *columns, *[column("tags", tag_column)] if table == "questions" else []
    )
    return rows.unique("id", keep="last", maintain_order=True) if table == "people" else rows


def _normalise_database(database: Database, clashes: _Clashes) -> None:
    def normal(kind: str, old: str | None) -> str | None:
        return clean_id(clashes.get(kind, {}).get(old or "", old))

    def normal_record(kind: Any, content: str | None) -> str | None:
        if content is None:
            return None
        values = json.loads(content)
        ids = {name: normal(of, values[name]) for name, of in _IDS[TABLE_OF[kind]].items()}
        return content_of(RECORD_TYPES[kind](**values | ids))

    database.connection.create_function("normal", 2, normal)
    database.connection.create_function("normal_record", 2, normal_record)
    for statement in (
        """UPDATE OR REPLACE journal SET id = normal(kind, id), author = normal('person', author),
            question_id = normal('question', question_id), record = normal_record(kind, record)""",
        """UPDATE OR IGNORE invitations
            SET question = normal('question', question), person = normal('person', person)""",
        "UPDATE OR IGNORE cases SET question = normal('question', question)",
    ):
        database.execute(statement)


def _point_out_future_posts(history: History) -> None:
    """Format 1 imported any date. Only the operator knows what such a post's should be."""
    for kind in _KINDS:
        rows = history.tables()[TABLE_OF[kind]].filter(pl.col("created_at") > latest_plausible())
        if ids := rows.select("id").collect()["id"].to_list():
            notice(
                f"Some {kind}s are dated in the future ({layout.some_of(ids)}), which makes all "
                "others look old: import them again with their true dates and --overwrite."
            )


def _point_out_old_defaults(settings: Path) -> None:
    """They stay in force, since a value that was left cannot be told from one that was chosen."""
    with suppress(OSError, ValueError, AttributeError):
        policy = tomllib.loads(settings.read_text(encoding="utf-8-sig")).get("policy", {})
        if stated := [key for key, value in _OLD_POLICY.items() if policy.get(key) == value]:
            notice(
                f"{layout.SETTINGS} states the earlier defaults for {', '.join(stated)}, and they "
                "still hold. Delete those lines to send far fewer invitations."
            )


def _move_settings_to_ids(database: Database, history: History) -> None:
    """Format 1 kept a request's settings under the handle or `5.0` that it used, to no effect."""
    query = "SELECT person FROM preferences UNION SELECT person FROM contacts"
    if not (keys := [person for (person,) in database.execute(query)]):
        return
    people = history.people.collect()
    ids = {*history.authors(), *people["id"]}
    handles = people.select(key=name_keys(people["handle"]), id="id").unique("key", keep="none")
    owners, preferences = dict(handles.iter_rows()), Preferences(database)
    for key in keys:
        person = clean_id(key) or key
        if person not in ids and not person.isdecimal():
            person = owners.get(name_key(person), person)
        if person == key:
            continue
        opted_out = preferences.get(key).opted_out
        for table in ("preferences", "contacts"):
            move = f"UPDATE OR IGNORE {table} SET person = ? WHERE person = ?"
            database.execute(move, (person, key))
            database.execute(f"DELETE FROM {table} WHERE person = ?", (key,))
        if opted_out:
            preferences.opt_out(person)


def _cite_quoted_titles(database: Database, history: History) -> None:
    """Note which threads stored reasons quote, and drop quotations of those no longer public."""
    rows = database.execute("SELECT rowid, reasons FROM invitations").fetchall()
    reasons = {row: json.loads(lines) for row, lines in rows}
    quotes = {title for lines in reasons.values() for line in lines for title in _quoted(line)}
    title = pl.col("title")
    cut = title.str.head(_TITLE_LENGTH - 1).str.strip_chars_end() + "…"
    threads = (
        history.questions.filter(pl.col("visibility") == PUBLIC)
        .select(
            "id", quote=pl.when(title.str.len_chars() > _TITLE_LENGTH).then(cut).otherwise(title)
        )
        .filter(pl.col("quote").is_in(pl.Series(list(quotes), dtype=pl.String).implode()))
        .group_by("quote")
        .agg("id")
    )
    public = dict(threads.collect().iter_rows())
    for row, lines in reasons.items():
        if any(map(_quoted, lines)):
            kept = [line for line in lines if public.keys() >= set(_quoted(line))]
            cited = [key for line in kept for title in _quoted(line) for key in public[title]]
            database.execute(
                "UPDATE invitations SET reasons = ?, cited = ? WHERE rowid = ?",
                (json.dumps(kept or [PLAIN_REASON]), json.dumps(cited), row),
            )


def _quoted(reason: str) -> list[str]:
    return reason[len(_QUOTING) : -1].split(_BETWEEN) if reason.startswith(_QUOTING) else []
