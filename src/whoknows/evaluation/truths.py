"""Who counts as right for a question, and who is taken out of its ranking first.

A *helper* is a person other than the asker who replies within 30 days. Those whom the question
itself mentions have been told already, so they leave both the ranking and the truth. The
*regulars* are the five who answered the most threads in the 90 days before the question.

    accepted    whoever wrote the accepted answer
    any         every helper
    specialist  the same, with the regulars taken out of the ranking and the truth
    handoff     as specialist, for helpers whom a person mentioned before they had written
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY
from whoknows.data.vocabulary import UNKNOWN
from whoknows.routers.ranking import top_k

TRUTHS = ("accepted", "any", "specialist", "handoff")
HELP_WITHIN = 30 * DAY
REGULARS, REGULARS_WITHIN = 5, 90 * DAY

#: Pairs of a question, counted from the window's first, and a person: question << 32 | person.
Keys = NDArray[np.int64]
_PERSON_BITS = 32


@dataclass(frozen=True)
class Truth:
    """The `right` pairs of a window, and those `excluded` from its rankings, each sorted."""

    right: Keys
    excluded: Keys = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(cls, timeline: Timeline, rows: range, kind: str) -> Self:
        """One of `TRUTHS`, for the questions in `rows`."""
        if kind == "accepted":
            marked = timeline.accepted[rows.start : rows.stop]
            return cls(_answer_keys(timeline, rows, marked[marked != UNKNOWN]))
        answers = _answers_to(timeline, rows)
        threads = timeline.answer_question[answers]
        timely = timeline.answered_at[answers] - timeline.asked_at[threads] < HELP_WITHIN
        by_person = ~_asked_by_bots(timeline, rows)[threads - rows.start]
        helpers = _answer_keys(timeline, rows, answers[timely & by_person])
        excluded = _told(timeline, rows)
        if kind != "any":
            excluded = np.union1d(excluded, _regulars(timeline, rows))
        if kind == "handoff":
            helpers = np.intersect1d(helpers, _called_in(timeline, rows))
        return cls(np.setdiff1d(helpers, excluded), excluded)

    @classmethod
    def of_replies(cls, timeline: Timeline, rows: range) -> Self:
        """Everyone who answered each question, however late."""
        return cls(_answer_keys(timeline, rows, _answers_to(timeline, rows)))

    @property
    def question(self) -> NDArray[np.int64]:
        """The question of each right pair."""
        return split_keys(self.right)[0]

    @property
    def person(self) -> NDArray[np.int64]:
        """The person of each right pair."""
        return split_keys(self.right)[1]

    def ranked(self, people: NDArray[np.int32]) -> NDArray[np.int32]:
        """The window's lists without the excluded people. Those below them move up."""
        return without(people, _listed(self.excluded, people)) if len(self.excluded) else people

    def hits(self, people: NDArray[np.int32]) -> NDArray[np.bool_]:
        """Which places of the `ranked` lists hold a right person."""
        return _listed(self.right, self.ranked(people))


def split_keys(keys: Keys) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The questions and the people of some pairs."""
    return np.divmod(keys, 1 << _PERSON_BITS)


def without(people: NDArray[np.int32], dropped: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Close up each list over its `dropped` places."""
    order = np.argsort(dropped, axis=1, kind="stable")
    return np.take_along_axis(np.where(dropped, np.int32(UNKNOWN), people), order, axis=1)


def _listed(keys: Keys, people: NDArray[np.int32]) -> NDArray[np.bool_]:
    question, person = split_keys(keys)
    listed = np.zeros(people.shape, bool)
    pair, place = np.nonzero(people[question] == person[:, None].astype(np.int32))
    listed[question[pair], place] = True
    return listed


def _keys(rows: range, threads: np.ndarray, people: np.ndarray) -> Keys:
    return (threads.astype(np.int64) - rows.start) << _PERSON_BITS | people


def _within(rows: range, threads: np.ndarray) -> NDArray[np.bool_]:
    return (threads >= rows.start) & (threads < rows.stop)


def _answers_to(timeline: Timeline, rows: range) -> NDArray[np.intp]:
    return np.flatnonzero(_within(rows, timeline.answer_question))


def _answer_keys(timeline: Timeline, rows: range, answers: np.ndarray) -> Keys:
    answers = answers[timeline.answerer[answers] != UNKNOWN]
    return np.unique(_keys(rows, timeline.answer_question[answers], timeline.answerer[answers]))


def _asked_by_bots(timeline: Timeline, rows: range) -> NDArray[np.bool_]:
    """The timeline gives a bot and a blank author the same code, but only the bot has a name."""
    uncoded = timeline.asker[rows.start : rows.stop] == UNKNOWN
    if not uncoded.any():
        return uncoded
    return uncoded & timeline.question_columns(rows, "author")["author"].is_not_null().to_numpy()


def _told(timeline: Timeline, rows: range) -> Keys:
    """Each question's asker, and those whom it mentions."""
    mentions, threads = timeline.mentions, np.arange(rows.start, rows.stop)
    opening = _within(rows, mentions.question) & (mentions.message == UNKNOWN)
    threads = threads[timeline.asker[threads] != UNKNOWN]
    return np.union1d(
        _keys(rows, threads, timeline.asker[threads]),
        _keys(rows, mentions.question[opening], mentions.person[opening]),
    )


def _called_in(timeline: Timeline, rows: range) -> Keys:
    """Those who wrote in a thread only after a person had mentioned them there."""
    messages, mentions = timeline.messages, timeline.mentions
    written = np.flatnonzero(_within(rows, messages.question) & (messages.author != UNKNOWN))
    writers, first = np.unique(
        _keys(rows, messages.question[written], messages.author[written]), return_index=True
    )
    calls = _within(rows, mentions.question) & (mentions.author != UNKNOWN)
    called = _keys(rows, mentions.question[calls], mentions.person[calls])
    came = np.isin(called, writers)
    early = mentions.message[calls][came] < written[first][np.searchsorted(writers, called[came])]
    return np.unique(called[came][early])


def _regulars(timeline: Timeline, rows: range) -> Keys:
    """Each question's regulars. A tie goes to the one whose first answer came first."""
    known = timeline.answerer != UNKNOWN
    times, authors = timeline.answered_at[known], timeline.answerer[known]
    people, seniority, member = np.unique(authors, return_index=True, return_inverse=True)
    counts, best = np.zeros(len(people)), np.empty(REGULARS, np.int32)
    seniority, keys = seniority.astype(np.int32), [np.empty(0, np.int64)]
    oldest = newest = 0
    for row in rows:
        asked_at = timeline.asked_at[row]
        first, end = np.searchsorted(times, [asked_at - REGULARS_WITHIN, asked_at])
        np.add.at(counts, member[newest:end], 1)
        np.subtract.at(counts, member[oldest:first], 1)
        oldest, newest = first, end
        busiest = best[: top_k(counts, seniority, UNKNOWN, best)]
        keys.append(_keys(rows, np.array(row), people[busiest[counts[busiest] > 0]]))
    return np.unique(np.concatenate(keys))
