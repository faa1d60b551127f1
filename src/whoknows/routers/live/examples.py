"""Training examples: past questions' shortlists, with who went on to answer."""

from dataclasses import dataclass

import numpy as np

from whoknows.data.timeline import Timeline
from whoknows.progress import progress
from whoknows.routers.live.columns import FLOORS, GROUP_OF, NAMES
from whoknows.routers.live.lists import Query, replayed, shortlist
from whoknows.routers.live.meanings import Meanings
from whoknows.routers.live.tables import NONE

#: An example keeps everyone who answered and the most promising others, and samples the rest.
KEPT, SAMPLED = 28, 20

# How often a question is shown as it would look in a community that lacks something.
_NO_TAGS, _CATEGORY_ONLY, _NO_TEXT, _NO_MARKS, _NO_SCORES, _NO_ASKER = (
    0.07,
    0.07,
    0.1,
    0.1,
    0.1,
    0.05,
)
_NO_MEANINGS = 0.65


@dataclass
class Examples:
    """One row for each question, one column for each sampled person."""

    inputs: np.ndarray
    stands_for: np.ndarray  #: how many people of the shortlist each one represents; 0 for padding
    answered: np.ndarray
    won: np.ndarray

    def __len__(self) -> int:
        return len(self.inputs)


def blank(inputs: np.ndarray, group: str) -> None:
    """Set a group of inputs to what they are where there is nothing to measure."""
    columns = group == GROUP_OF
    inputs[..., columns] = np.log(FLOORS[columns])


def examples(
    timeline: Timeline,
    rows: range,
    meanings: Meanings | None = None,
    *,
    masked: bool = False,
    seed: int = 0,
) -> Examples:
    """Examples from these questions, labelled by the answers and marks in the timeline.

    With `masked`, tags, text, marks, scores and the asker are each hidden at random.
    """
    random, shape = np.random.default_rng(seed), (len(rows), KEPT + SAMPLED)
    made = Examples(
        np.zeros((*shape, len(NAMES)), np.float32),
        np.zeros(shape, np.float32),
        np.zeros(shape, bool),
        np.zeros(shape, bool),
    )
    by_question = np.argsort(timeline.answer_question, kind="stable")
    starts = np.searchsorted(timeline.answer_question[by_question], [*rows, rows.stop])
    with progress("Replaying questions", len(rows)) as advance:
        for place, (engine, query) in enumerate(replayed(timeline, meanings, rows)):
            if masked:
                query = _mask(query, engine.state.terms["questions"], random)
            listed = shortlist(engine, meanings, query)
            authors = timeline.answerer[by_question[starts[place] : starts[place + 1]]]
            answered = (listed.people[:, None] == authors).any(axis=1)
            sample, stands_for = _sample(answered, random)
            made.inputs[place, : len(sample)] = listed.inputs[sample]
            made.stands_for[place, : len(sample)] = stands_for
            made.answered[place, : len(sample)] = answered[sample]
            if (accepted := timeline.accepted[rows[place]]) != NONE:
                made.won[place, : len(sample)] = (
                    listed.people[sample] == timeline.answerer[accepted]
                )
            for group, share in (("marks", _NO_MARKS), ("scores", _NO_SCORES)):
                if masked and random.random() < share:
                    blank(made.inputs[place], group)
            advance(1)
    return made


def _mask(query: Query, frequency: np.ndarray, random: np.random.Generator) -> Query:
    tags, words = query.terms[: query.tags], query.terms[query.tags :]
    draw, vector = random.random(), query.vector
    if draw < _NO_TAGS:
        tags = tags[:0]
    elif draw < _NO_TAGS + _CATEGORY_ONLY:
        tags = tags[np.argsort(frequency[tags])[-1:]]
    if random.random() < _NO_TEXT:
        words, vector = words[:0], None
    return query._replace(
        terms=np.concatenate([tags, words]),
        tags=len(tags),
        asker=NONE if random.random() < _NO_ASKER else query.asker,
        vector=None if random.random() < _NO_MEANINGS else vector,
    )


def _sample(answered: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Places in a shortlist, with weights that keep sums over the whole list unbiased."""
    order = np.argsort(~answered, kind="stable")
    stands_for = np.ones(min(len(order), KEPT + SAMPLED), np.float32)
    if len(order) > KEPT + SAMPLED:
        stands_for[KEPT:] = (len(order) - KEPT) / SAMPLED
        random.shuffle(order[KEPT:])
    return order[: KEPT + SAMPLED], stands_for
