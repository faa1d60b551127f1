"""Whether the words of a thread ask for something, or only tell."""

import re
from typing import NamedTuple

import polars as pl

from whoknows.data.posts import Question

#: Only this much of a body is read.
_CHARACTERS = 2_000
#: A body this short can be nothing but a greeting or thanks.
_BRIEF_CHARACTERS = 200

_ADDRESS = re.compile(r"https?://\S+")
_QUESTION_MARK = re.compile("[?\N{FULLWIDTH QUESTION MARK}\N{ARABIC QUESTION MARK}¿]")
_TROUBLE = re.compile(
    r"""\b(how\ (to|do|can)|why|is\ (it|there)|can['\u2019]?t|cannot|unable|errors?|fail(s|ed|ing)?
    |crash(es|ed|ing)?|bug|broken|problems?|trouble|wrong|stuck|trying\ to|need\ help|please\ help
    |(not|n['\u2019]t)\ work(ing)?)\b""",
    re.VERBOSE,
)
#: A title that announces something.
_NOTICE = re.compile(
    r"""\b((we\W?re|we\ are|is|now)\ hiring|vacancy|vacancies
    |job\ (offer|opening|opportunity|post(ing)?|ad(vert)?)s?
    |open\ positions?|announc(e|ing|ement)|introducing|now\ available|released|release\ notes
    |newsletter|webinar|meetup|call\ for\ (papers|participation|proposals|speakers)|case\ study
    |meeting\ (notes|minutes|agenda|summary)|minutes\ (of|from)|notes\ from|weekly\ (meeting|update)
    |unsubscribe|out\ of\ (the\ )?office)\b
    |\bmeeting\b\W*\d|\[(ann|jobs?|hiring)\]|^\W*hiring\W*(an?\b|:|!|$)
    |^\W*(jobs?|psa|fyi|reminder)\s*:""",
    re.VERBOSE,
)
_COURTESY = re.compile(
    r"""^(\[[^\]]*\]|\W)*(many\ |big\ )?(thanks|thank\ you|congrat\w+
    |welcome\ (to|our)|goodbye|happy\ (new\ year|holidays|birthday))\b""",
    re.VERBOSE,
)


class Cues(NamedTuple):
    """What a thread's opening words give away. All but the question mark are for English."""

    question_mark: bool
    trouble: bool  #: it speaks of a fault, or of how to do something
    notice: bool  #: an advert, an announcement, minutes or thanks, and no request


def cues_of(question: Question) -> Cues:
    """The cues in a question's title and the start of its body."""
    title = (question.title or "").lower()
    body = _ADDRESS.sub(" ", (question.body or "")[:_CHARACTERS].lower())
    mark, trouble = (bool(cue.search(f"{title}\n{body}")) for cue in (_QUESTION_MARK, _TROUBLE))
    heading = title or body[:_BRIEF_CHARACTERS]
    # Announcements often close with "Questions?" and list the bugs that are mended, so there only
    # the heading can speak against one. Thanks are often the way into a real question.
    announces = _NOTICE.search(heading) and not (
        _QUESTION_MARK.search(heading) or _TROUBLE.search(heading)
    )
    thanks = _COURTESY.search(heading) and not (mark or trouble)
    return Cues(mark, trouble, bool(announces or thanks) and not question.paths)


def may_be_notice() -> pl.Expr:
    """True for every row of the questions table that is a notice, and for few others."""
    title, body = pl.col("title"), pl.col("body").str.slice(0, _CHARACTERS)
    heading = pl.when(title != "").then(title).otherwise(body).str.to_lowercase()
    pattern = f"(?x){_NOTICE.pattern}|{_COURTESY.pattern}"
    return heading.str.contains(pattern).fill_null(False)
