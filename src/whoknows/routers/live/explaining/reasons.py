"""Why a person was chosen: the evidence that raised their score, the weightiest first."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from whoknows.data.times import DAY, HOUR, SECOND, from_micros
from whoknows.routers.live.features.columns import GROUP_OF, NAMES
from whoknows.routers.live.features.shortlist import Shortlist
from whoknows.routers.live.ranker.network import SCORE, Network
from whoknows.routers.live.state.clock import SILENCE
from whoknows.routers.live.state.memory import Memory
from whoknows.routers.live.state.tables import NONE

#: Each kind of reason, with the groups of features that it speaks for.
_KINDS = {
    "subject": ("tags", "similar", "tastes", "embeddings"),
    "activity": ("activity",),
    "asker": ("asker",),
    "quality": ("marks", "scores"),
    "speed": ("speed",),
    "clock": ("clock",),
}
_KEPT = np.array([~np.isin(GROUP_OF, groups) for groups in [(), *_KINDS.values()]], np.float32)
_QUOTED = np.array([NAMES.index(name) for name in ("helped.0", "praise.1", "habit.3", "rhythm.1")])
#: Evidence is mentioned when it lifts a person's odds by about a tenth.
_LEAST_GAIN = 0.1
_MOST_REASONS = 4
_TITLE_LENGTH = 90
RECENT_DAYS = 30
_UNITS = (
    ("day", DAY),
    ("hour", HOUR),
    ("minute", 60 * SECOND),
)


@lru_cache(8)
def _evenly(count: int) -> np.ndarray:
    return np.full(count, 1 / count, np.float32)


def gains(network: Network, standard: np.ndarray, places: np.ndarray) -> np.ndarray:
    """How far each person's score falls when each kind of evidence is the shortlist's average."""
    average = _evenly(len(standard)) @ standard
    variants = (standard.take(places, 0) - average)[:, None] * _KEPT + average
    scores = network.activations(variants.reshape(-1, len(NAMES)))[-1][:, SCORE]
    scores = scores.reshape(len(places), -1)
    return scores[:, :1] - scores[:, 1:]


def explain(
    memory: Memory,
    lifts: np.ndarray,
    listed: Shortlist,
    places: np.ndarray,
    facts: np.ndarray,
    now: int,
) -> list[list[str]]:
    """The reasons for each of the people at these places of the shortlist, at the real `now`."""
    everyone = []
    quoted = listed.features.take(places, 0).take(_QUOTED, 1)
    for own, counted, measured in zip(lifts.tolist(), facts.tolist(), quoted.tolist(), strict=True):
        case, lines = _Case(memory, now, *counted, *measured), list[str]()
        for lift, kind in sorted(zip(own, _KINDS, strict=True), reverse=True):
            if lift < _LEAST_GAIN or len(lines) >= _MOST_REASONS:
                break
            lines += getattr(case, kind)()
        everyone.append(lines[:_MOST_REASONS] or case.subject() or case.activity())
    return everyone


@dataclass(slots=True)
class _Case:
    """The facts about one person and one question, with a method for each of `_KINDS`."""

    memory: Memory
    now: int
    answers: int
    last: int
    recent: int
    won: int
    tag: int
    tag_answers: int
    tag_won: int
    nearest: int
    next_nearest: int
    helped: float
    praise: float
    delay: float
    hour_fit: float

    def subject(self) -> list[str]:
        lines = []
        if self.tag != NONE:
            line = f"wrote {_answers(self.tag_answers)} on {self.memory.tags.name(self.tag)}"
            lines.append(f"{line}, {self.tag_won:,} accepted" if self.tag_won else line)
        titles = self.memory.titles[self.nearest], self.memory.titles[self.next_nearest]
        if quoted := [f"“{_shortened(title)}”" for title in dict.fromkeys(titles) if title]:
            lines.append(f"answered the similar {' and '.join(quoted)}")
        return lines

    def activity(self) -> list[str]:
        last = self.memory.clock.real(self.last)
        if self.now - last > SILENCE:
            return [f"last active on {from_micros(last):%Y-%m-%d}"]
        line = f"last active {_ago(self.now - last)}"
        lately = f", with {_answers(self.recent)} in {RECENT_DAYS} days"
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
