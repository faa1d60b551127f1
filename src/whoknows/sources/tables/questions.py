"""A table of questions that are to be routed."""

from whoknows.data.posts import Question
from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.sources.io.tabular import table_name
from whoknows.sources.tables import columns
from whoknows.sources.tables.posts import layouts
from whoknows.sources.tables.posts.rows import body_text, read_fields
from whoknows.sources.tables.single import read_table

_CONTENT = ("title", "body", "tags", "category", "paths")
_NAMES = {field: layouts.FIELDS[field] for field in (*_CONTENT, "mentions")} | {
    "id": ("id", "question_id", "qid", "thread_id", "post_id"),
    "title": (*layouts.FIELDS["title"], "question"),
    "author": ("asker", *layouts.FIELDS["author"]),
}


def read_questions(source: object) -> list[tuple[str, Question]]:
    """Each row's label (its id, or else its number from 1) and its question.

    A row with nothing to route by, such as a total, is left out.
    """
    (table, found), name = read_table(source, _NAMES), table_name(source)
    if found.keys().isdisjoint(_CONTENT):
        raise WhoknowsError(f"{name} needs a title, body, tags or category column.")
    unused = [column for column in table.columns if column not in found.values()]
    for field in ("title", "body", "tags", "author"):
        if field not in found and (column := layouts.look_alike(field, unused)):
            notice(f"{name}: the column {column} is not used. If it is the {field}, call it so.")
    with columns.located(name):
        rows = read_fields({field: table[column] for field, column in found.items()}, found)
        if "body" in found:
            rows = rows.with_columns(body_text(rows["body"]))
    questions, blank = [], []
    for number, cells in enumerate(rows.iter_rows(named=True), 1):
        row = {field: value for field, value in cells.items() if value is not None}
        # The id only labels the result: it need not mean the stored question of that id.
        label = row.pop("id", str(number))
        if not any(map(row.get, _CONTENT)):
            blank.append(number)
            continue
        try:
            questions.append((label, Question(**row)))
        except WhoknowsError as error:
            raise WhoknowsError(f"{name}, row {number}: {error}") from None
    if blank:
        notice(
            f"Skipped: rows with no title, body, tags or category ({len(blank):,}), "
            f"the first being row {blank[0]:,}."
        )
    return questions
