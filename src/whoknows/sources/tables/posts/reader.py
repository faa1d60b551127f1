"""Reading the tables of one source: what each holds, what was used, and whether it makes sense."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from whoknows.data.history import SCHEMAS, History
from whoknows.errors import WhoknowsError
from whoknows.progress import notice, progress
from whoknows.sources.io.streams import Advance, read_ahead
from whoknows.sources.io.tabular import Rows
from whoknows.sources.tables.columns import located, name_key, usage
from whoknows.sources.tables.nesting import flat_tables
from whoknows.sources.tables.posts import layouts
from whoknows.sources.tables.posts.rows import KEPT, OTHER_KIND, Batch, read_batch
from whoknows.sources.tables.posts.threads import Part, Threads
from whoknows.store.importing.source import ExportContext, Source

# Read to decide what a row is, though not kept.
_DECIDING = ("kind", "active_at", "deleted", "hidden", "visible", "archetype")
# The fields whose absence is worth a word, when an unused column looks like one.
_WANTED = {
    "questions": ("author", "title", "body", "tags", "accepted_id"),
    "answers": ("body",),
    "posts": ("title", "body", "tags", "accepted_id"),
    "messages": ("title", "body", "tags", "mentions", "paths"),
}
_SERVES_AS = {"accepted": "accepted_id", "private": "visibility"}
#: With this many answers, that none has a question or an author is no accident.
_ENOUGH_ANSWERS = 20


@dataclass(frozen=True)
class InputTable:
    """A table to read. `size` is in bytes, of which `batches` reports its progress."""

    name: str
    size: int
    batches: Callable[[Advance], Iterator[Rows]]
    #: True for a file that was only found in a folder, and so may be something else.
    optional: bool = False


@dataclass(frozen=True)
class _Rows:
    name: str
    rows_before: int
    rows: pl.DataFrame
    layout: layouts.Layout
    alone: bool


class TableReader:
    """Turns the tables of one source into parts of a history, and fills in the source's fields."""

    def __init__(
        self, source: Source, mapping: Mapping[str, str], context: ExportContext, scratch: Path
    ) -> None:
        layouts.check_mapping(mapping)
        source.must_hold_posts = True
        self._source, self._mapping = source, mapping
        self._context, self._scratch = context, scratch
        self._layouts: dict[str, layouts.Layout] = {}
        self._columns: dict[str, list[str]] = {}
        self._given: dict[str, set[str]] = {}
        self._counts: Counter[str] = Counter()
        self._categories: set[str] = set()
        self._questions: list[pl.Series] = []
        self._parents = pl.Series(dtype=pl.UInt64)

    def parts(self, tables: Sequence[InputTable]) -> Iterator[History]:
        """Read the tables to their end."""
        source = self._source
        threads = Threads(source, self._context.stored, self._scratch)
        with progress("Reading", sum(table.size for table in tables) or 1) as advance:
            rows = (rows for table in tables for rows in self._rows(table, len(tables), advance))
            for batch in read_ahead(_read, rows):
                for posts in batch.frames.values():
                    if "category_id" in posts:
                        self._categories.update(posts["category_id"].drop_nulls().unique())
                source.skipped += batch.found.skipped
                source.deleted += batch.found.deleted
                source.accepts += batch.found.accepts
                source.as_of = max(filter(None, (source.as_of, batch.found.as_of)), default=None)
                yield from self._histories(threads.take(batch))
        self._check_tables()
        yield from self._histories(threads.finish())
        self._check_result()
        for table in self._given.keys() & {"questions", "answers", "comments"}:
            absent = SCHEMAS[table].keys() - self._given[table] - {"url", "accepted_at"}
            source.lacks |= {(table, column) for column in absent}

    def _rows(self, table: InputTable, tables: int, advance: Advance) -> Iterator[_Rows]:
        before: Counter[str] = Counter()
        for part, nested in table.batches(advance):
            flat = list(flat_tables(nested))
            alone = tables == len(flat) == 1 and not part
            for key, rows in flat:
                name = table.name + "".join(f" ({inner})" for inner in (part, key) if inner)
                if rows.is_empty():
                    self._source.ignored.setdefault(name, "it has no rows")
                    continue
                try:
                    layout = layouts.layout_of(name, rows.columns, self._mapping)
                except layouts.UnknownTableError:
                    if not (table.optional or part):
                        raise
                    self._source.ignored[name] = "it holds no posts, people, votes or tags"
                    continue
                self._layouts[name], self._columns[name] = layout, rows.columns
                if layout.content == "questions" and not before[name]:
                    self._refuse_replies_as_questions(name, rows, layout)
                yield _Rows(name, before[name], rows, layout, alone)
                before[name] += len(rows)

    def _histories(self, parts: Iterable[Part]) -> Iterator[History]:
        for table, rows in parts:
            if rows.is_empty():
                continue
            self._given.setdefault(table, set()).update(rows.columns)
            self._counts[table] += len(rows)
            if table == "questions":
                self._questions.append(rows["id"].hash())
                if self._links_to_site() and "url" not in rows.columns:
                    rows = rows.with_columns(url=f"https://{self._context.site}/q/" + pl.col("id"))
            elif table == "answers":
                self._counts["authors"] += rows["author"].count() if "author" in rows else 0
                if "question_id" in rows.columns:
                    self._parents.append(rows["question_id"].head(_ENOUGH_ANSWERS**2).hash())
            part = History.of(**{table: rows})
            if table == "questions":
                # A blank is not "public": it leaves a stored restriction as it is.
                stated = rows["visibility"] if "visibility" in rows else pl.lit(None, pl.String)
                part = replace(part, questions=part.questions.with_columns(visibility=stated))
            yield part

    def _links_to_site(self) -> bool:
        kinds = (layout.columns.get("kind", "") for layout in list(self._layouts.values()))
        return bool(self._context.site) and "posttypeid" in map(name_key, kinds)

    def _unused(self, name: str) -> list[str]:
        return [column for column in self._columns[name] if column not in self._used(name)]

    def _used(self, name: str) -> list[str]:
        layout = self._layouts[name]
        kinds = ("question", "answer") if layout.content == "posts" else (layout.content[:-1],)
        read = {*_DECIDING, *(field for kind in kinds for field in KEPT.get(kind, layout.columns))}
        used = {column for field, column in layout.columns.items() if field in read}
        return [column for column in self._columns[name] if column in used]

    def _refuse_replies_as_questions(
        self, name: str, rows: pl.DataFrame, layout: layouts.Layout
    ) -> None:
        """Refuse a table of posts in which nothing was found to tell replies from questions."""
        unused, title = self._unused(name), layout.columns.get("title")
        ids = rows[layout.columns["id"]].cast(pl.String)
        # Several posts have one parent, or a parent is itself a row.
        while link := layouts.look_alike("question_id", unused):
            unused.remove(link)
            if not rows[link].dtype.is_nested():
                links = rows[link].cast(pl.String).str.replace(r"\.0$", "")
                if title is None or (links.is_in(ids.implode()) & (links != ids)).mean() >= 0.1:  # type: ignore[operator]
                    break
        titles = rows[title].cast(pl.String).str.strip_chars().replace("", None) if title else None
        untitled = titles is not None and 0 < 2 * titles.count() <= len(titles)
        if link or (untitled and "question" not in layouts.own_name(name)):
            found = layouts.missing(name, "question_id", rows.columns, layout.columns)
            raise WhoknowsError(f"Every row would become a question, replies too. {found}")

    def _check_tables(self) -> None:
        """Say what was used, and refuse what would be misread."""
        source = self._source
        seen = {name_key(column) for columns in self._columns.values() for column in columns}
        for key, given in self._mapping.items():
            if name_key(given) not in seen:
                raise WhoknowsError(f"No table has the column {given!r}, given for {key}.")
        contents = {layout.content for layout in self._layouts.values()}
        has = {_SERVES_AS.get(f, f) for layout in self._layouts.values() for f in layout.columns}
        for name, layout in self._layouts.items():
            unused = self._unused(name)
            source.ignored.pop(name, None)
            source.used[name] = usage(layout.content, self._columns[name], self._used(name))
            if not layout.holds_posts:
                continue
            if "visibility" not in has and (column := layouts.look_alike("visibility", unused)):
                raise WhoknowsError(
                    f"{name} has a column {column}, which may mark restricted questions. "
                    f"Pass --column visibility={column} if it does, or else remove it."
                )
            if layout.content == "posts" and self._counts["answers"]:
                for field in {"author", "question_id"} - layout.columns.keys():
                    problem = layouts.missing(name, field, self._columns[name], layout.columns)
                    raise WhoknowsError(problem)
            self._refuse_unknown_audience(name, contents, stated="visibility" in has)
            for field in _WANTED[layout.content]:
                absent = field not in (layout.columns if field in ("author", "body") else has)
                if absent and (column := layouts.look_alike(field, unused)):
                    notice(
                        f"{name}: the column {column} is not used. "
                        f"If it holds the {field}, pass --column {field}={column}."
                    )

    def _refuse_unknown_audience(self, name: str, contents: set[str], *, stated: bool) -> None:
        """Discourse's tables mix public posts with others, which only further tables tell apart."""
        fields = self._layouts[name].columns
        if "post_number" in fields and "title" not in fields and "questions" not in contents:
            raise WhoknowsError(
                f"{name} holds posts without their topics, which have the titles and say "
                "which are private messages. Import the table of topics with it."
            )
        is_discourse = "archetype" in fields or "post_number" in fields
        if is_discourse and len(self._categories) > 1 and not (stated or "categories" in contents):
            raise WhoknowsError(
                f"{name} spans several categories, and does not say which are restricted. "
                "Import the table of categories with it."
            )

    def _check_result(self) -> None:
        name, counts = self._source.name, self._counts
        if not (counts["answers"] or self._source.complete) and self._source.skipped[OTHER_KIND]:
            raise WhoknowsError(
                f"{name} gives no answers, and has rows of a kind that is not known. "
                "Write question or answer, or 1 or 2, in the column of kinds."
            )
        if counts["answers"] < _ENOUGH_ANSWERS:
            return
        if not counts["authors"]:
            raise WhoknowsError(
                f"{name}: no answer has an author, so nobody could be recommended. "
                "If another column holds them, pass --column author=NAME."
            )
        if self._questions and not self._parents.is_in(pl.concat(self._questions).implode()).any():
            stored = self._context.stored.questions.select(pl.col("id").hash()).collect()["id"]
            if not self._parents.is_in(stored.implode()).any():
                raise WhoknowsError(
                    f"{name}: no answer belongs to any of the questions. If the ids that join "
                    "them are in other columns, pass --column answers.question_id=NAME."
                )


def _read(rows: _Rows) -> Batch:
    with located(rows.name, rows.rows_before):
        return replace(read_batch(rows.rows, rows.layout), alone=rows.alone)
