"""What is known of an open thread, and of the people who might help with it, as numbers."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from whoknows.data.posts import Question
from whoknows.data.times import DAY, HOUR, micros
from whoknows.dispatch.estimates.activity import HORIZON, LATELY, Integers, Norms
from whoknows.dispatch.estimates.logistic import LEAST_PROBABILITY, Floats, logit
from whoknows.dispatch.estimates.wording import cues_of
from whoknows.routers.base import Expert

THREAD_FEATURES = (
    "bias",
    "age",
    "share_open",
    "answer_rate",
    "category_answer_rate",
    "expected_helpers",
    "strangers",
    "follow_ups",
    "has_mentions",
    "question_mark",
    "trouble",
    "has_paths",
    "body_length",
    "asker_threads",
)
PERSON_FEATURES = (
    "reply",
    "reply_if_likely",
    "reply_by_age",
    "handoff",
    "idle",
    "answers",
    "regular",
    "join_rate",
    "late_join_rate",
    "recent_late_join_rate",
    "category_late_join_rate",
)
#: The models tell this many regulars from the rest, whatever the policy's own number.
REGULARS = 5
#: A rate is drawn towards its prior as if that had been seen in this many threads.
_PRIOR_THREADS = 5
_RECENT_HALF_LIFE = 10 * DAY
_SHORTEST_HOURS = 0.25
_FEWEST_HELPERS = 0.01
_LONG_BODY = 1_500
#: Divides the features that vary most, so that one prior suits every coefficient.
_WIDE_SPREAD = 3
#: Above these log odds the router's chance has a slope of its own.
_LIKELY_LOGIT = -3.0
#: A category in which this few of this many threads get a reply is one for notices.
_NOTICE_RATE, _NOTICE_THREADS = 0.1, 20


class Discussion(NamedTuple):
    """What has been written under an open question."""

    strangers: int  #: people who have replied, none of whom has a record
    follow_ups: int  #: the asker's own messages
    mentions: int


class _Tally(NamedTuple):
    """Some of the latest threads: how many, how many got a reply, and who helped how often."""

    threads: float
    answered: float
    helped: Floats

    def rates(self, people: Integers, prior: Floats) -> Floats:
        return _smoothed(self.helped[people], self.threads, prior)


def _tallies(norms: Norms, question: Question, age: int) -> list[_Tally]:
    """All the threads; the late ones; those weighted by recency; and those in the category."""
    openings, joins = norms.openings, norms.joins
    waited, category = openings.first_reply_at - openings.at, norms.category_code(question.category)
    late, answered = (waited > age) & (openings.at + age < norms.day), waited < HORIZON
    first_counted = openings.at[0] if len(waited) else 0
    helps = (joins.at - joins.asked_at < HORIZON) & (joins.at >= first_counted)
    late_helps = helps & (joins.first_reply_at - joins.asked_at > age)

    def recency(times: Integers) -> Floats:
        return np.exp2((times - norms.newest) / _RECENT_HALF_LIFE)

    weights: list[tuple[np.ndarray, np.ndarray]] = [
        (np.ones(len(waited)), helps),
        (late, late_helps),
        (late * recency(openings.at), late_helps * recency(joins.at)),
        (late & (openings.category == category), late_helps & (joins.category == category)),
    ]
    return [
        _Tally(threads.sum(), threads[answered].sum(), norms.per_person(joins.person, helped))
        for threads, helped in weights
    ]


class Features:
    """The inputs of the models, for one thread at one moment.

    A thread is "late" if it had no reply at this one's age. A person's late join rate is the share
    of the late threads of the last 90 days that they went on to help with:

        rate = (helped + 5 prior) / (threads + 5),  where the prior is the router's probability.
    """

    def __init__(
        self,
        norms: Norms,
        question: Question,
        discussion: Discussion,
        ranked: Sequence[Expert],
        now: int,
    ) -> None:
        self._norms, self._now = norms, now
        age = max(now - micros(question.created_at or ""), 0)
        self._log_age = math.log(age / HOUR + _SHORTEST_HOURS)
        self._every, self._late, self._recent, self._alike = _tallies(norms, question, age)
        rate = _smoothed(self._late.answered, self._late.threads, 0.5)
        cues, asker = cues_of(question), norms.person_codes([question.author or ""])
        self.thread = np.array(
            [
                1,
                self._log_age,
                math.log(_smoothed(self._late.threads, self._every.threads, 0.5)),
                logit(rate),
                logit(_smoothed(self._alike.answered, self._alike.threads, rate)),
                math.log(sum(one.probability or 0 for one in ranked) + _FEWEST_HELPERS),
                math.log1p(discussion.strangers),
                math.log1p(discussion.follow_ups),
                discussion.mentions > 0,
                cues.question_mark,
                cues.trouble,
                bool(question.paths),
                math.log1p(min(len(question.body or ""), _LONG_BODY)) / _WIDE_SPREAD,
                math.log1p(norms.threads_joined[asker[0]]),
            ]
        )

    def people(self, experts: Sequence[Expert]) -> Floats:
        """One row for each person: the thread's features, and then their own."""
        norms, ids = self._norms, [one.id for one in experts]
        codes, regulars = norms.person_codes(ids), norms.regulars(REGULARS)
        reply = np.array([one.probability or 0 for one in experts]).clip(LEAST_PROBABILITY)
        handoff = np.array([one.handoff_probability or one.probability or 0 for one in experts])
        idle = [
            norms.idle(micros(one.last_active), self._now) if one.last_active else LATELY
            for one in experts
        ]
        odds, late_rate = logit(reply), self._late.rates(codes, reply)
        own = (
            odds,
            np.maximum(odds, _LIKELY_LOGIT),
            odds * self._log_age / _WIDE_SPREAD,
            logit(handoff),
            np.log(np.array(idle) / HOUR + _SHORTEST_HOURS),
            np.log1p([one.answers or 0 for one in experts]),
            [person in regulars for person in ids],
            np.log(self._every.rates(codes, reply)),
            np.log(late_rate),
            np.log(self._recent.rates(codes, late_rate)),
            np.log(self._alike.rates(codes, late_rate)),
        )
        return np.hstack([np.tile(self.thread, (len(ids), 1)), np.array(own).T])


def wants_answer(question: Question, norms: Norms) -> bool:
    """False for a notice: one that reads as such, or asks nothing where hardly anyone replies."""
    cues = cues_of(question)
    if cues.notice or cues.question_mark or cues.trouble or question.paths:
        return not cues.notice
    openings = norms.openings
    answered = openings.first_reply_at - openings.at < HORIZON
    alike = answered[openings.category == norms.category_code(question.category)]
    return len(alike) < _NOTICE_THREADS or alike.mean() >= _NOTICE_RATE * answered.mean()


def _smoothed(count: Any, threads: Any, prior: Any) -> Any:
    return (count + _PRIOR_THREADS * prior) / (threads + _PRIOR_THREADS)
