"""The reasons in words: first what a person knows of the subject, and last that they are around."""

from functools import lru_cache
from typing import Any

import numpy as np

from whoknows.data.times import DAY, from_micros
from whoknows.routers.base import Expert
from whoknows.routers.live.explaining.facts import COUNTED_ANSWERS, RECENT_DAYS
from whoknows.routers.live.explaining.filler import FILLER
from whoknows.routers.live.retrieval import query as q
from whoknows.routers.live.state.index import PostIndex, QuestionTerms
from whoknows.routers.live.state.tables import NONE

NO_EVIDENCE = "nothing found that ties them to this subject"
NOTHING_KNOWN = "Nothing is known about who knows this subject, so people are ranked by activity."

_VERBS = {q.ANSWERED: "answered", q.ASKED: "started", q.CALLED: "was called into"}
_TITLE_LENGTH, _WORDS_NAMED = 90, 3
#: A number of fewer digits is a count or a date, and no code or model.
_LEAST_DIGITS = 3
#: A second thread is cited if it has this much of the first one's strength.
_NEARLY_AS_STRONG = 0.6


class Explainer:
    """Puts the facts about people into words, for one question."""

    def __init__(self, index: PostIndex, terms: QuestionTerms, chosen: np.ndarray) -> None:
        """`chosen` are the query's terms whose lists were read."""
        self._index, self._spellings = index, dict[int, str]()
        labels, text, spans = terms.labels, terms.words.text, terms.words.spans
        places = chosen["place"].tolist()
        for bit in chosen["weight"].nonzero()[0].tolist():
            if bit < q.WORD_PLACES[0]:
                self._spellings[bit] = labels[places[bit]]
                continue
            start, end = spans[places[bit] - len(labels)].tolist()
            word = text[start:end]
            trivial = word in FILLER or (word.isdecimal() and len(word) < _LEAST_DIGITS)
            if not trivial and text[start - 1] != "@":
                self._spellings[bit] = word
        #: A bit for each of the terms that a reason may rest on.
        self.quotable = sum(1 << bit for bit in self._spellings)

    def explain(self, expert: Expert, facts: tuple[Any, ...]) -> None:
        """Fill in a person's reasons, link and cited threads from their row of `FACTS`."""
        answers, last, recent, tag, tag_answers, tag_won, helped, best, second, *_ = facts
        lines = expert.reasons
        if best[0]:
            self._cite(expert, *best[1:])
        if tag != NONE:
            count = _answers(tag_answers)
            if answers > COUNTED_ANSWERS:
                count = f"{tag_answers} of their latest {COUNTED_ANSWERS} answers"
            line = f"wrote {count} on {self._spellings[tag]}"
            lines.append(f"{line}, {tag_won} accepted" if tag_won else line)
        elif second[0] > _NEARLY_AS_STRONG * best[0]:
            self._cite(expert, *second[1:])
        if not lines:
            lines.append(NO_EVIDENCE)
        if helped:
            lines.append(f"answered {helped} of this asker's latest questions")
        presence = f"last active on {_date(self._index.clock.real(last) // DAY)}"
        lately = f", with {_answers(recent)} in the {RECENT_DAYS} days up to then"
        lines.append(presence + lately if recent > 1 else presence)

    def _cite(self, expert: Expert, question: int, role: int, shared: int, similar: int) -> None:
        """Add a reason: what a person did in a thread, and what it shares with the question."""
        index, title = self._index, _shortened(self._index.titles[question])
        thread, words = f"“{title}”" if title else "a thread", self._first(shared, q.WORD_PLACES[0])
        if role == q.WROTE:
            line = f"wrote about {_listed(words)} in {thread}"
        elif similar and title:
            line = f"{_VERBS[role]} the similar {thread}"
        elif not words:
            path = self._first(shared, q.PATH_PLACES[0])[0]
            line = f"{_VERBS[role]} {thread}, which also changed {path}"
        elif words[0] in title.casefold():
            line = f"{_VERBS[role]} {thread}"
        else:
            line = f"{_VERBS[role]} {thread}, whose text mentions {_listed(words)}"
        if line not in expert.reasons:
            if not expert.reasons:
                expert.link = index.urls[question] or None
            expert.reasons.append(line)
            expert.cited.append(index.question_ids.name(question))

    def _first(self, bits: int, start: int) -> list[str]:
        """The weightiest few of these terms, from the place `start` on."""
        found, bits = list[str](), bits >> start << start
        while bits and len(found) < _WORDS_NAMED:
            found.append(self._spellings[(bits & -bits).bit_length() - 1])
            bits &= bits - 1
        return found


def _listed(words: list[str]) -> str:
    *others, last = (f"“{word}”" for word in words)
    return f"{', '.join(others)} and {last}" if others else last


@lru_cache(4096)
def _date(day: int) -> str:
    return from_micros(day * DAY).date().isoformat()


def _answers(count: int) -> str:
    return "1 answer" if count == 1 else f"{count:,} answers"


def _shortened(title: str) -> str:
    title = " ".join(title.split())
    return title if len(title) <= _TITLE_LENGTH else title[: _TITLE_LENGTH - 1].rstrip() + "…"
