"""A table of questions that are to be routed."""

from whoknows.data.posts import Question
from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.sources.io.markup import html_to_text
from whoknows.sources.io.tabular import read_table, table_name
from whoknows.sources.tables import columns

_NAMES = {
    "id": ["id", "question_id", "qid"],
    "title": ["title", "subject", "question"],
    "body": ["body", "text"],
    "tags": ["tags", "tag", "labels"],
    "category": ["category"],
    "author": ["asker", "author", "owner_user_id"],
}
_CONTENT = ("title", "body", "tags", "category")
_CLEANERS = {
    **dict.fromkeys(("id", "author"), columns.clean_ids),
    "tags": columns.clean_tag_lists,
    "body": lambda cells: html_to_text(columns.clean_text(cells)),
}


def read_questions(source: object) -> list[tuple[str, Question]]:
    """Each row's label (its id, or else its number from 1) and its question.

    A row with nothing to route by, such as a total, is left out.
    """
    table, name = read_table(source), table_name(source)
    found = columns.find_columns(table.columns, _NAMES)
    if not found.keys() & _CONTENT:
        raise WhoknowsError(f"{name} needs a title, body, tags or category column.")
    with columns.located(name):
        cells = [
            _CLEANERS.get(field, columns.clean_words)(table[found[field]]).to_list()
            for field in found
        ]
    questions, blank = [], []
    for number, values in enumerate(zip(*cells, strict=True), 1):
        row = {
            field: value for field, value in zip(found, values, strict=True) if value is not None
        }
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
