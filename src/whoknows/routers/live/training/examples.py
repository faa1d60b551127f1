"""Training examples: past questions' shortlists, with who went on to answer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY
from whoknows.progress import progress
from whoknows.routers.live.features.columns import BLANK, GROUP_OF, NAMES, as_inputs
from whoknows.routers.live.features.shortlist import replayed, shortlist
from whoknows.routers.live.retrieval.embeddings import Meanings
from whoknows.routers.live.retrieval.query import Query
from whoknows.routers.live.state.tables import NONE

#: An example keeps everyone who answered and the most promising others, and samples the rest.
KEPT, SAMPLED = 24, 16

_UNMARKED_CREDIT, _PASSED_OVER_CREDIT = 0.5, 0.25
_RARELY, _REPLY_CREDIT = 0.2, 0.5

# How often a question is shown as it would look in a community that lacks something.
_NO_TAGS, _CATEGORY_ONLY, _NO_TEXT, _NO_MEANINGS = 0.04, 0.04, 0.04, 0.75
_NO_MARKS, _NO_SCORES, _NO_ASKER = 0.06, 0.06, 0.03


@dataclass
class Examples:
    """One row for each question, one column for each sampled person."""

    inputs: np.ndarray
    stands_for: np.ndarray  #: how many people of the shortlist each one represents; 0 for padding
    answered: np.ndarray
    merit: np.ndarray  #: how much of the credit for solving the question is theirs

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: np.ndarray) -> "Examples":
        """The examples at these rows."""
        return Examples(*(array[rows] for array in vars(self).values()))

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        """All of these examples together."""
        arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return Examples(*map(np.concatenate, arrays))


def blank(inputs: np.ndarray, group: str) -> None:
    """Set a group of inputs to what they are where there is nothing to measure."""
    columns = group == GROUP_OF
    inputs[..., columns] = as_inputs(BLANK)[0, columns]


def rarely_marks(timeline: Timeline) -> bool:
    """Whether too few answered questions have an accepted answer for marks to be the goal."""
    answered = np.count_nonzero(np.bincount(timeline.answer_question))
    return bool(np.count_nonzero(timeline.accepted != NONE) < _RARELY * answered)


def answer_merits(timeline: Timeline) -> np.ndarray:
    """1 for an accepted answer. Others share a smaller credit by their scores and promptness.

    Most questions never get a mark, and their best answer is the nearest thing to one. Where
    marks are rare, every reply counts the same.
    """
    thread = timeline.answer_question
    if rarely_marks(timeline):
        return np.full(len(thread), _REPLY_CREDIT)
    late = (timeline.answered_at - timeline.asked_at[thread]) / (7 * DAY)
    strength = (timeline.answer_scores().clip(-1) + 1.2) / (1 + late)
    share = strength / (np.bincount(thread, strength)[thread] + 1)
    accepted = timeline.accepted[thread]
    credit = np.where(accepted == NONE, _UNMARKED_CREDIT, _PASSED_OVER_CREDIT)
    return np.where(accepted == np.arange(len(thread)), 1.0, credit * share)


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
        np.zeros(shape, np.float32),
    )
    merits = answer_merits(timeline)
    by_question = np.argsort(timeline.answer_question, kind="stable")
    starts = np.searchsorted(timeline.answer_question[by_question], [*rows, rows.stop])
    with progress("Replaying questions", len(rows)) as advance:
        for place, (engine, query) in enumerate(replayed(timeline, meanings, rows)):
            if masked:
                query = _mask(query, engine.state.terms["questions"], random)
            listed = shortlist(engine, meanings, query)
            thread = by_question[starts[place] : starts[place + 1]]
            wrote = listed.people[:, None] == timeline.answerer[thread]
            answered = wrote.any(axis=1)
            sample, stands_for = _sample(answered, random)
            made.inputs[place, : len(sample)] = listed.inputs[sample]
            made.stands_for[place, : len(sample)] = stands_for
            made.answered[place, : len(sample)] = answered[sample]
            made.merit[place, : len(sample)] = wrote[sample] @ merits[thread]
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
        words, vector, query = words[:0], None, query._replace(traits=NONE)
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
