"""Why a person was chosen: the evidence that raised their score, the weightiest first."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from whoknows.data.times import DAY, HOUR, SECOND, from_micros
from whoknows.routers.live.clock import SILENCE
from whoknows.routers.live.columns import GROUP_OF, NAMES
from whoknows.routers.live.compiling import kernel
from whoknows.routers.live.containers import from_end, slot_of
from whoknows.routers.live.credit import cell_key
from whoknows.routers.live.lists import Query, Shortlist
from whoknows.routers.live.memory import Memory
from whoknows.routers.live.network import SCORE, Network

#: Each kind of reason, with the groups of features that it speaks for.
_KINDS = {
    "subject": ("tags", "similar", "embeddings"),
    "activity": ("activity",),
    "asker": ("asker",),
    "quality": ("marks", "scores"),
    "speed": ("speed",),
    "clock": ("clock",),
}
_MASKS = np.array([np.isin(GROUP_OF, groups) for groups in [(), *_KINDS.values()]])
_QUOTED = np.array([NAMES.index(name) for name in ("helped.0", "praise.1", "habit.3", "rhythm.1")])
#: Evidence is mentioned when it lifts a person's odds by about a tenth.
_LEAST_GAIN = 0.1
_MOST_REASONS = 4
_LEAST_NEARNESS = 0.6
_TITLE_LENGTH = 90
_RECENT_DAYS = 30
_UNITS = (
    ("day", DAY),
    ("hour", HOUR),
    ("minute", 60 * SECOND),
)


def gains(network: Network, inputs: np.ndarray, places: np.ndarray) -> np.ndarray:
    """How far each person's score falls when each kind of evidence is the shortlist's average."""
    average = np.full(len(inputs), 1 / len(inputs), np.float32) @ inputs
    variants = np.where(_MASKS, average, inputs[places, None])
    scores = network(variants.reshape(-1, len(NAMES)))[:, SCORE].reshape(len(places), -1)
    return scores[:, :1] - scores[:, 1:]


@kernel
def tag_records(
    index: np.ndarray, cells: np.ndarray, answerers: np.ndarray, terms: np.ndarray
) -> np.ndarray:
    """For each answerer and tag, how many answers they wrote and how many were accepted."""
    records = np.empty((len(answerers), len(terms), 2), np.int64)
    for row in range(len(answerers)):
        for column in range(len(terms)):
            cell = cells[index[slot_of(index, cells, cell_key(answerers[row], terms[column]))]]
            records[row, column, 0], records[row, column, 1] = cell["count"], cell["won"]
    return records


@kernel
def _activity(
    entries: np.ndarray, heads: np.ndarray, answers: np.ndarray, since: int
) -> np.ndarray:
    """For each list of answers: its length, the time of its last, and how many are `since`."""
    facts = np.empty((len(heads), 3), np.int64)
    for row, head in enumerate(heads):
        recent = np.int64(0)
        facts[row, 0], facts[row, 1] = head["size"], answers[from_end(entries, head, recent)]["at"]
        while recent < head["size"] and answers[from_end(entries, head, recent)]["at"] >= since:
            recent += 1
        facts[row, 2] = recent
    return facts


def explain(
    memory: Memory, network: Network, query: Query, listed: Shortlist, places: np.ndarray, now: int
) -> list[list[str]]:
    """The reasons for each of the people at these places of the shortlist, at the real `now`."""
    if not len(places):
        return []
    everyone = []
    lifts = gains(network, listed.inputs, places).tolist()
    for case, own in zip(_cases(memory, query, listed, places, now), lifts, strict=True):
        ranked = sorted(zip(own, _KINDS, strict=True), reverse=True)
        lines = [
            line for lift, kind in ranked if lift >= _LEAST_GAIN for line in getattr(case, kind)()
        ]
        everyone.append(lines[:_MOST_REASONS] or case.subject() or case.activity())
    return everyone


def _cases(
    memory: Memory, query: Query, listed: Shortlist, places: np.ndarray, now: int
) -> Iterator["_Case"]:
    state, terms, evidence = memory.engine.state, query.terms[: query.tags], listed.evidence
    answerers, tags = evidence["answerer"][places], state.terms.take(terms).tolist()
    heads, since = (
        state.answered_lists.take(answerers),
        memory.clock.inner(now - _RECENT_DAYS * DAY),
    )
    columns = (
        tag_records(state.cell_index, state.cells, answerers, terms),
        evidence["nearest"][places],
        evidence["nearness"][places],
        state.answerers["won"][answerers],
        *_activity(state.entries, heads, state.answers, since).T,
        *listed.features.view(np.float32).reshape(-1, len(NAMES))[places[:, None], _QUOTED].T,
    )
    for facts in zip(*(column.tolist() for column in columns), strict=True):
        yield _Case(memory, now, tags, *facts)


@dataclass(slots=True)
class _Case:
    """The facts about one person and one question, with a method for each of `_KINDS`."""

    memory: Memory
    now: int
    tags: list[tuple[int, int]]  #: each tag's key and number of questions
    record: list[list[int]]  #: their answers and accepted answers on each tag
    nearest: list[int]
    nearness: list[float]
    won: int
    answers: int
    last: int
    recent: int
    helped: float
    praise: float
    delay: float
    hour_fit: float

    def subject(self) -> list[str]:
        lines = []
        # Many answers say the most where the tag is rare.
        known = [
            (count / (questions + 20) ** 0.5, key, count, won)
            for (count, won), (key, questions) in zip(self.record, self.tags, strict=True)
            if count
        ]
        if known:
            _, key, count, won = max(known)
            line = f"wrote {_answers(count)} on {self.memory.tags.name(key - 1)}"
            lines.append(f"{line}, {won:,} accepted" if won else line)
        nearest = zip(self.nearest, self.nearness, strict=True)
        titles = [
            self.memory.titles[row] for row, nearness in nearest if nearness >= _LEAST_NEARNESS
        ]
        if quoted := [f"“{_shortened(title)}”" for title in dict.fromkeys(titles) if title]:
            lines.append(f"answered the similar {' and '.join(quoted)}")
        return lines

    def activity(self) -> list[str]:
        last = self.memory.clock.real(self.last)
        if self.now - last > SILENCE:
            return [f"last active on {from_micros(last):%Y-%m-%d}"]
        line = f"last active {_ago(self.now - last)}"
        lately = f", with {_answers(self.recent)} in {_RECENT_DAYS} days"
        return [line + lately if self.recent > 1 else line]

    def asker(self) -> list[str]:
        times = "once" if self.helped == 1 else f"{self.helped:.0f} times"
        return [f"has answered this asker {times}"] if self.helped else []

    def quality(self) -> list[str]:
        if self.won:
            return [f"{self.won:,} of {_answers(self.answers)} accepted overall"]
        return ["their answers score above the average"] if self.praise > 1 else []

    def speed(self) -> list[str]:
        return ["answers sooner than most"] if self.delay < 1 else []

    def clock(self) -> list[str]:
        return ["often answers at this time of day"] if self.hour_fit > 1.2 else []


def _answers(count: int) -> str:
    return "1 answer" if count == 1 else f"{count:,} answers"


def _ago(age: int) -> str:
    for unit, length in _UNITS:
        if age >= 2 * length:
            return f"{age // length} {unit}s ago"
    return "just now"


def _shortened(title: str) -> str:
    return title if len(title) <= _TITLE_LENGTH else title[: _TITLE_LENGTH - 1].rstrip() + "…"
