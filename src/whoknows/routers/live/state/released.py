"""Reads the posts back out of a live router that version 1 saved, which kept other tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from whoknows.data.posts import PUBLIC, Answer, Person, Question, Row
from whoknows.data.times import NEVER, from_micros
from whoknows.data.vocabulary import Vocabulary
from whoknows.routers.live.state.clock import Clock
from whoknows.routers.live.state.strings import Texts
from whoknows.routers.live.state.tables import NONE


def released_records(manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Iterator[Row]:
    """Its people, questions and answers. It held public titles, but no bodies."""
    people, tags, question_ids, answer_ids = (
        Vocabulary.from_arrays(arrays, f"{name}_")
        for name in ("people", "tags", "question_ids", "answer_ids")
    )
    names, titles = Texts.from_arrays(arrays, "name_"), Texts.from_arrays(arrays, "title_")
    clock = Clock(**manifest["clock"])

    def name(ids: Vocabulary, code: int) -> str | None:
        return None if code == NONE else ids.name(code)

    yield from (Person(id=people.name(p), name=names[p] or None) for p in range(len(people)))
    yield from (Person(id=bot, bot=True) for bot in manifest["bots"])
    for row, question in enumerate(arrays["questions"][: len(question_ids)]):
        if question["alive"]:
            own = arrays["question_terms"][question["terms"] :][: question["tags"]]
            marked = int(question["accepted_at"])
            yield Question(
                id=question_ids.name(row),
                author=name(people, question["asker"]),
                created_at=from_micros(clock.real(int(question["at"]))),
                title=titles[row] or None,
                tags=tuple(tags.name(key - 1) for key in arrays["terms"]["key"][own]),
                visibility=PUBLIC if question["public"] else "restricted",
                closed=bool(question["closed"]),
                accepted_id=name(answer_ids, question["accepted"]),
                accepted_at=None if marked == NEVER else from_micros(clock.real(marked)),
            )
    for row, answer in enumerate(arrays["answers"][: len(answer_ids)]):
        if answer["question"] != NONE:
            yield Answer(
                id=answer_ids.name(row),
                question_id=question_ids.name(answer["question"]),
                author=name(people, answer["author"]),
                created_at=from_micros(clock.real(int(answer["at"]))),
                score=int(answer["final_score"]) + int(answer["votes"]),
            )
