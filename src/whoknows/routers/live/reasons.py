"""Why a person was chosen: the evidence that raised their score, the weightiest first."""

from bisect import bisect_left

import numpy as np

from whoknows.data.times import DAY, HOUR, SECOND
from whoknows.routers.live.columns import GROUP_OF
from whoknows.routers.live.containers import kernel, slot_of
from whoknows.routers.live.credit import cell_key
from whoknows.routers.live.lists import Query, Shortlist
from whoknows.routers.live.memory import Memory
from whoknows.routers.live.network import SCORE, Network

#: Each reason, with the groups of features that it speaks for.
_GROUPS = {
    "subject": ("tags", "similar", "embeddings"),
    "activity": ("activity",),
    "asker": ("asker",),
    "quality": ("marks", "scores"),
    "speed": ("speed",),
    "clock": ("clock",),
}
_MASKS = np.array([np.isin(GROUP_OF, groups) for groups in _GROUPS.values()])
#: Evidence is mentioned when it lifts a person's odds by about a tenth.
_LEAST_GAIN = 0.1
_MOST_REASONS = 4
_LEAST_NEARNESS = 0.6
_TITLE_LENGTH = 90
_UNITS = (
    ("year", 365 * DAY),
    ("month", 30 * DAY),
    ("day", DAY),
    ("hour", HOUR),
    ("minute", 60 * SECOND),
)


def gains(network: Network, listed: Shortlist, places: np.ndarray) -> np.ndarray:
    """How far each person's score falls when each kind of evidence is the shortlist's average."""
    own = listed.inputs[places][:, None, :]
    averaged = np.where(_MASKS, listed.inputs.mean(axis=0), own)
    scores = network(np.concatenate([own, averaged], axis=1).reshape(-1, own.shape[-1]))
    by_person = scores[:, SCORE].reshape(len(places), len(_GROUPS) + 1)
    return by_person[:, :1] - by_person[:, 1:]


@kernel
def tag_records(
    index: np.ndarray, cells: np.ndarray, answerers: np.ndarray, terms: np.ndarray
) -> np.ndarray:
    """For each answerer and tag, how many answers they wrote and how many were accepted."""
    records = np.zeros((len(answerers), len(terms), 2), np.int64)
    for row in range(len(answerers)):
        for column in range(len(terms)):
            cell = cells[index[slot_of(index, cells, cell_key(answerers[row], terms[column]))]]
            records[row, column, 0], records[row, column, 1] = cell["count"], cell["won"]
    return records


def explain(
    memory: Memory, network: Network, query: Query, listed: Shortlist, places: np.ndarray
) -> list[list[str]]:
    """The reasons for each of the people at these places of the shortlist."""
    if not len(places):
        return []
    state, tags = memory.engine.state, query.terms[: query.tags]
    answerers = listed.evidence["answerer"][places]
    records = tag_records(state.cell_index, state.cells, answerers, tags).tolist()
    everyone = []
    for place, record, lifts in zip(
        places, records, gains(network, listed, places).tolist(), strict=True
    ):
        case = _Case(memory, query, listed.features[place], listed.evidence[place], record)
        ranked = sorted(zip(lifts, _GROUPS, strict=True), reverse=True)
        reasons = [
            line for lift, name in ranked if lift >= _LEAST_GAIN for line in getattr(case, name)()
        ]
        everyone.append(reasons[:_MOST_REASONS] or case.subject() or case.activity())
    return everyone


class _Case:
    """The facts about one person and one question, in words. A method for each of `_GROUPS`."""

    def __init__(
        self,
        memory: Memory,
        query: Query,
        features: np.void,
        evidence: np.void,
        record: list[list[int]],
    ) -> None:
        self.memory, self.state, self.query = memory, memory.engine.state, query
        self.features, self.evidence, self.record = features, evidence, record
        self.answers = memory.listed(self.state.answered_lists[evidence["answerer"]])

    def subject(self) -> list[str]:
        lines = []
        terms = self.state.terms[self.query.terms[: self.query.tags]].tolist()
        # The tag of which they have answered the largest share says the most.
        known = [
            (count / (questions + 20) ** 0.5, key, count, won)
            for (count, won), (key, questions) in zip(self.record, terms, strict=True)
            if count
        ]
        if known:
            _, key, count, won = max(known)
            line = f"wrote {_counted(count, 'answer')} on {self.memory.tags.name(key - 1)}"
            lines.append(f"{line}, {won:,} accepted" if won else line)
        nearest = zip(
            self.evidence["nearest"].tolist(), self.evidence["nearness"].tolist(), strict=True
        )
        titles = [
            self.memory.titles[int(self.state.answers["question"][answer])]
            for answer, nearness in nearest
            if nearness >= _LEAST_NEARNESS
        ]
        if quoted := [f"“{_shortened(title)}”" for title in dict.fromkeys(titles) if title]:
            lines.append(f"answered the similar {' and '.join(quoted)}")
        return lines

    def activity(self) -> list[str]:
        real, times = self.memory.clock.real, self.state.answers["at"]
        now = real(self.query.at)
        line = f"last active {_ago(now - real(int(times[self.answers[-1]])))}"
        count = bisect_left(self.answers, now - 30 * DAY, key=lambda row: real(int(times[row])))
        recent = len(self.answers) - count
        return [f"{line}, with {recent:,} answers in 30 days" if recent > 1 else line]

    def asker(self) -> list[str]:
        count = int(self.evidence["helped"])
        return [f"has answered this asker {'once' if count == 1 else f'{count} times'}"] * bool(
            count
        )

    def quality(self) -> list[str]:
        won = int(self.state.answerers["won"][self.evidence["answerer"]])
        if won:
            return [f"{won:,} of {_counted(len(self.answers), 'answer')} accepted overall"]
        return ["their answers score above the average"] * bool(self.features["praise"][1] > 1)

    def speed(self) -> list[str]:
        return ["answers sooner than most"] * bool(self.features["habit"][3] < 1)

    def clock(self) -> list[str]:
        return ["often answers at this time of day"] * bool(
            self.features["hour_fit"][:2].mean() > 1.2
        )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _ago(age: int) -> str:
    for unit, length in _UNITS:
        if age >= 2 * length:
            return f"{age // length} {unit}s ago"
    return "just now"


def _shortened(title: str) -> str:
    return title if len(title) <= _TITLE_LENGTH else title[: _TITLE_LENGTH - 1].rstrip() + "…"
