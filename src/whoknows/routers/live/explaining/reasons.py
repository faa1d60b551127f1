"""The reasons in words: first what a person knows of the subject, and last that they are around."""

from functools import lru_cache
from typing import Any

from whoknows.data.times import DAY, from_micros
from whoknows.routers.base import Expert
from whoknows.routers.live.explaining.facts import COUNTED_ANSWERS, RECENT_DAYS
from whoknows.routers.live.retrieval.query import (
    ANSWERED,
    ASKED,
    CALLED,
    PATH_PLACES,
    WORD_PLACES,
    WROTE,
)
from whoknows.routers.live.state.index import PostIndex, QuestionTerms
from whoknows.routers.live.state.tables import NONE

NO_EVIDENCE = "nothing found that ties them to this subject"
NOTHING_KNOWN = "Nothing is known about this subject here, so people are ranked by their activity."

_VERBS = {ANSWERED: "answered", ASKED: "started", CALLED: "was called into"}
_TITLE_LENGTH, _WORDS_NAMED = 90, 3
#: A second thread is cited if it has this much of the first one's strength.
_NEARLY_AS_STRONG = 0.6


class Explainer:
    """Puts the facts about people into words, for one question."""

    def __init__(self, index: PostIndex, terms: QuestionTerms, places: list[int]) -> None:
        """`places` says where each of the query's chosen terms is among all of its `terms`."""
        self._index, self._terms, self._places = index, terms, places

    def explain(self, expert: Expert, facts: tuple[Any, ...]) -> None:
        """Fill in a person's reasons, link and cited threads from their row of `FACTS`."""
        answers, last, recent, won, tag, tag_answers, tag_won, helped, best, second, *_ = facts
        lines = expert.reasons
        if best[0]:
            self._cite(expert, *best[1:])
        if tag != NONE:
            name = self._spelling(tag)
            line = f"wrote {_answers(tag_answers)} on {name}"
            if answers > COUNTED_ANSWERS:
                line = f"wrote {tag_answers} of their latest {COUNTED_ANSWERS} answers on {name}"
            lines.append(f"{line}, {tag_won} accepted" if tag_won else line)
        elif second[0] > _NEARLY_AS_STRONG * best[0]:
            self._cite(expert, *second[1:])
        if not lines:
            lines.append(NO_EVIDENCE)
        if helped:
            lines.append(f"answered {helped} of this asker's latest questions")
        elif won and not tag_won:
            counted = "latest " * (answers > COUNTED_ANSWERS) + _answers(
                min(answers, COUNTED_ANSWERS)
            )
            lines.append(f"{won} of their {counted} accepted")
        presence = f"last active on {_date(self._index.clock.real(last) // DAY)}"
        lately = f", with {_answers(recent)} in the {RECENT_DAYS} days up to then"
        lines.append(presence + lately if recent > 1 else presence)

    def _cite(self, expert: Expert, question: int, role: int, shared: int, similar: int) -> None:
        """Add a reason: what a person did in a thread, and what it shares with the question."""
        index, title = self._index, self._index.titles[question]
        thread = f"“{_shortened(title)}”" if title else "a thread"
        words = _listed(
            [f"“{self._spelling(bit)}”" for bit in _lowest_bits(shared, WORD_PLACES[0])]
        )
        if role == WROTE:
            line = f"wrote about {words} in {thread}"
        elif similar and title:
            line = f"{_VERBS[role]} the similar {thread}"
        elif words:
            line = f"{_VERBS[role]} {thread}, which mentions {words}"
        else:
            path = self._spelling(_lowest_bits(shared, PATH_PLACES[0])[0])
            line = f"{_VERBS[role]} {thread}, which also changed {path}"
        if line not in expert.reasons:
            if not expert.reasons:
                expert.link = index.urls[question] or None
            expert.reasons.append(line)
            expert.cited.append(index.question_ids.name(question))

    def _spelling(self, bit: int) -> str:
        return self._terms.spelling(self._places[bit])


def _lowest_bits(bits: int, first: int) -> list[int]:
    """The places of the weightiest few shared terms, from `first` on."""
    found, bits = list[int](), bits >> first << first
    while bits and len(found) < _WORDS_NAMED:
        found.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return found


def _listed(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


@lru_cache(4096)
def _date(day: int) -> str:
    return from_micros(day * DAY).date().isoformat()


def _answers(count: int) -> str:
    return "1 answer" if count == 1 else f"{count:,} answers"


def _shortened(title: str) -> str:
    title = " ".join(title.split())
    return title if len(title) <= _TITLE_LENGTH else title[: _TITLE_LENGTH - 1].rstrip() + "…"
