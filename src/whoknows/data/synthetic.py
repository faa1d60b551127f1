"""A seeded synthetic community of any size, for the demo, the tests and the benchmarks.

Tags belong to topics. People join, favour one tag, drift to another and leave; a few of them
write most of the answers, and the skilled ones get the votes and the accepted marks. A reply names
the question's lead tag and its author's favourite tool, and some call in the next person to reply.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from whoknows.data import synthetic_words as words
from whoknows.data.history import TIME, History
from whoknows.data.times import DAY, HOUR, micros

SITE = "synthetic.example"
END = "2025-01-01"

_PERIODS = 96
_ANSWERS_PER_QUESTION = 1.5
# An answer comes from someone who favours the lead tag, from the topic, or from anyone.
_REACH = (0.5, 0.4, 0.1)
#: One reply in this many mentions the author of its thread's next reply, if there is one.
_REPLIES_PER_MENTION = 3


def generate(
    questions: int = 4_000,
    *,
    people: int | None = None,
    tags: int | None = None,
    days: int = 730,
    seed: int = 0,
) -> History:
    """A whole synthetic community in memory. See `generate_parts` for the arguments."""
    parts = list(generate_parts(questions, people=people, tags=tags, days=days, seed=seed))
    tables = zip(*(part.tables().values() for part in parts), strict=True)
    return History(*(pl.concat(frames).collect().rechunk().lazy() for frames in tables))


def generate_parts(
    questions: int,
    *,
    people: int | None = None,
    tags: int | None = None,
    days: int = 730,
    seed: int = 0,
) -> Iterator[History]:
    """The people, then the threads of one period after another, over the `days` before `END`.

    By default there is one answerer for every 8 questions and one tag for every 370, as on Stack
    Overflow. There are never fewer than 64 tags.
    """
    world = _World(people or max(questions // 8, 20), tags or questions // 370, days, seed)
    yield History.of(people=world.people())
    bounds = np.linspace(0, questions, _PERIODS + 1).astype(int)
    for period, count in enumerate(np.diff(bounds)):
        if count:
            yield world.threads(period, count)


class _World:
    def __init__(self, people: int, tags: int, days: int, seed: int) -> None:
        self.random = random = np.random.default_rng(seed)
        self.size, self.next_id = people, 1
        self.start, self.period_length = micros(END) - days * DAY, days * DAY // _PERIODS
        self.topic_size = max(8, int(tags**0.5))
        self.topics = max(len(words.TOPICS), round(tags / self.topic_size))
        self.tag_names = self._name_tags()

        self.skill = random.normal(size=people)
        activity = np.minimum(random.pareto(1.1, people) + 0.3, 40 * people**0.25)
        stay = random.exponential(0.3 * _PERIODS, people) * (1 + 0.3 * np.log1p(activity)) + 1
        joined = random.uniform(-0.2 * _PERIODS, _PERIODS, people)
        drifted = joined + stay * random.uniform(0.3, 1.5, people)
        # Two stints a person, before and after the drift, sorted by the tag that they favour.
        favourite = self._tags_in(self._zipf(self.topics, 2 * people, 0.5))
        order = np.argsort(favourite, kind="stable")
        self.stint_person = order % people
        self.stint_from = np.append(joined, drifted)[order]
        self.stint_until = np.append(np.minimum(drifted, joined + stay), joined + stay)[order]
        self.stint_weight = activity[self.stint_person]
        self.first_stint = np.searchsorted(favourite[order], np.arange(len(self.tag_names) + 1))

    def _name_tags(self) -> pl.Series:
        real = [tags.split() for tags in words.TOPICS.values()]
        names = []
        for topic in range(self.topics):
            for place in range(self.topic_size):
                name = real[topic % len(real)][place % 8]
                edition = (topic // len(real), place // 8)
                names.append(f"{name}-{edition[0]}.{edition[1]}" if any(edition) else name)
        return pl.Series(names)

    def _zipf(self, values: int, count: int, exponent: float) -> np.ndarray:
        weights = np.arange(1, values + 1) ** -exponent
        return self.random.choice(values, count, p=weights / weights.sum())

    def _tags_in(self, topics: np.ndarray) -> np.ndarray:
        return topics * self.topic_size + self._zipf(self.topic_size, len(topics), 0.8)

    def _pick(self, choices: list[str], count: int) -> pl.Series:
        return pl.Series(choices).gather(self.random.integers(len(choices), size=count))

    def people(self) -> pl.DataFrame:
        given, family = (
            self._pick(names.split(), self.size)
            for names in (words.GIVEN_NAMES, words.FAMILY_NAMES)
        )
        ids = pl.Series(np.arange(1, self.size + 1)).cast(pl.String)
        return pl.DataFrame(
            {"id": ids, "handle": given.str.to_lowercase() + ids, "name": given + " " + family}
        )

    def _answerers(self, period: int, lead: np.ndarray) -> np.ndarray:
        present = (self.stint_from <= period + 0.5) & (period + 0.5 < self.stint_until)
        # The small floor keeps a tag with nobody present from always falling to one person.
        mass = np.append(0, np.cumsum(self.stint_weight * present + 1e-9))
        reach = self.random.choice(3, len(lead), p=_REACH)
        width = np.array([1, self.topic_size, len(self.tag_names)])[reach]
        low, high = (mass[self.first_stint[(lead // width + side) * width]] for side in (0, 1))
        deserted = high - low < 0.1
        low[deserted], high[deserted] = 0, mass[-1]
        return self.stint_person[np.searchsorted(mass, self.random.uniform(low, high), "right") - 1]

    def threads(self, period: int, count: int) -> History:
        random = self.random
        asked = np.sort(random.integers(self.period_length, size=count)) // 1000 * 1000
        asked += self.start + period * self.period_length
        topic = self._zipf(self.topics, count, 0.5)
        stray = np.where(random.random(count) < 0.15, self._zipf(self.topics, count, 0.5), topic)
        lead, second, third = self._tags_in(topic), self._tags_in(topic), self._tags_in(stray)
        second = np.where(second == lead, lead + np.where(lead % self.topic_size, -1, 1), second)
        third = np.where(random.random(count) < 0.5, third, lead)

        thread = np.repeat(np.arange(count), random.poisson(_ANSWERS_PER_QUESTION, count))
        delay = random.lognormal(np.log(2 * HOUR), 1.5, len(thread)).astype(np.int64) // 1000 * 1000
        in_time = asked[thread] + delay < micros(END)
        thread, delay = thread[in_time], delay[in_time]
        answerer = self._answerers(period, lead[thread])
        quality = self.skill[answerer] + random.normal(size=len(thread))
        question_ids = self.next_id + np.arange(count)
        answer_ids = self.next_id + count + np.arange(len(thread))
        self.next_id += count + len(thread)
        accepted, worst_first = np.zeros(count, np.int64), np.argsort(quality)
        accepted[thread[worst_first]] = answer_ids[worst_first]
        accepted[random.random(count) < 0.35] = 0

        form = random.integers(len(words.TITLES), size=count)
        opening, middle = (pl.Series(part).gather(form) for part in zip(*words.TITLES, strict=True))
        names = [self.tag_names.gather(tag) for tag in (lead, second, third)]
        questions = pl.select(
            id=pl.Series(question_ids),
            author=pl.Series(random.integers(1, 2 * self.size, count)),
            created_at=pl.Series(asked).cast(TIME),
            title=opening + names[0] + middle + names[1] + "?",
            tags=pl.concat_list(map(pl.lit, names)).list.unique(maintain_order=True),
            accepted_id=pl.Series(accepted).replace(0, None),
        )
        replies = zip(*words.REPLIES, strict=True)
        before, between = (pl.Series(part).gather(answer_ids % len(part)) for part in replies)
        tool = pl.Series(words.TOOLS.split()).gather(answerer % len(words.TOOLS.split()))
        answers = pl.select(
            id=pl.Series(answer_ids),
            question_id=pl.Series(question_ids[thread]),
            author=pl.Series(answerer + 1),
            created_at=pl.Series(asked[thread] + delay).cast(TIME),
            score=pl.Series(random.poisson(np.exp(0.5 + 0.5 * quality)) - (quality < -1.5)),
            body=before + names[0].gather(thread) + between + tool + ".",
        )
        return History.of(questions, answers.with_columns(mentions=_next_to_reply()))


def _next_to_reply() -> pl.Expr:
    """For some replies, a list of the person who replies next in the same thread."""
    following = pl.col("author").shift(-1).over("question_id", order_by="created_at")
    calls = (pl.col("id") % _REPLIES_PER_MENTION == 0) & (following != pl.col("author"))
    return pl.when(calls).then(pl.concat_list(following.cast(pl.String)))
