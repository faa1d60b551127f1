"""A table of questions that are to be routed."""

from whoknows.data.posts import Question
from whoknows.errors import WhoknowsError
from whoknows.sources import columns
from whoknows.sources.tabular import read_table, table_name

_NAMES = {
    "id": ["id", "question_id", "qid"],
    "title": ["title", "subject", "question"],
    "body": ["body", "text"],
    "tags": ["tags", "tag", "labels"],
    "category": ["category"],
    "author": ["asker", "author", "owner_user_id"],
}
_CLEANERS = {"id": columns.clean_ids, "author": columns.clean_ids, "tags": columns.clean_tag_lists}


def read_questions(source: object) -> list[tuple[str, Question]]:
    """Each row's label (its id, or else its number from 1) and its question."""
    table, name = read_table(source), table_name(source)
    found = columns.find_columns(table.columns, _NAMES)
    if not found.keys() - {"id", "author"}:
        raise WhoknowsError(f"{name} needs a title, body, tags or category column.")
    with columns.located(name):
        cells = [
            _CLEANERS.get(field, columns.clean_text)(table[found[field]]).to_list()
            for field in found
        ]
    questions = []
    for number, values in enumerate(zip(*cells, strict=True), 1):
        row = {
            field: value for field, value in zip(found, values, strict=True) if value is not None
        }
        # The id only labels the result: it need not mean the stored question of that id.
        label = row.pop("id", str(number))
        try:
            questions.append((label, Question(**row)))
        except WhoknowsError as error:
            raise WhoknowsError(f"{name}, row {number}: {error}") from None
    return questions
