"""Whether the words of a thread ask for something, or only tell."""

import re
from typing import NamedTuple

import polars as pl

from whoknows.data.posts import Question

#: Only this much of a body is read.
_CHARACTERS = 2_000
#: Where there is no title, this much of the body is the heading.
_BRIEF_CHARACTERS = 200

_ADDRESS = re.compile(r"https?://\S+")
_QUESTION_MARK = re.compile("[?\N{FULLWIDTH QUESTION MARK}\N{ARABIC QUESTION MARK}¿]")
_TROUBLE = re.compile(
    r"""\b(how\ (to|do|can)|why|is\ (it|there)|can['\u2019]?t|cannot|unable|errors?|fail(s|ed|ing)?
    |crash(es|ed|ing)?|bug|broken|problems?|trouble|wrong|stuck|trying\ to|need\ help|please\ help
    |(not|n['\u2019]t)\ work(ing)?)\b""",
    re.VERBOSE,
)
#: Headings that only an advert, an announcement or minutes have.
_NOTICE = re.compile(
    r"""\b((we\W?re|we\ are|is|now)\ hiring|vacancy|vacancies|open\ positions?|announcing
    |job\ (offer|opening|opportunity|post(ing)?|ad(vert)?)s?
    |(looking\ for|seeking)\ an?\ (\w+\ ){0,3}(developer|engineer|designer|intern)
    |\d\ (is\ |has\ been\ )?(out|released)\W*$|now\ available|release\ announcement
    |call\ for\ (papers|participation|proposals|speakers)
    |(meeting|sync|stand-?up|call)\ (notes|minutes|agenda|summary|recap))(\b|$)
    |\bmeeting\b\W*\d|\[(ann|announce|jobs?|hiring)\]|\bunsubscribe\W*$
    |^\W*(hiring\W*(an?\b|:|!|$)|(jobs?|psa|fyi|announcement|minutes|agenda)\s*:)""",
    re.VERBOSE,
)
#: Headings that questions have too, so that the body decides.
_LIKELY_NOTICE = re.compile(
    r"""\b(announcement|introducing|newsletter|webinar|meetup|case\ study
    |(minutes|notes|agenda)\ (of|from|for)\ .*\b(meeting|call|sync)|weekly\ (meeting|update|sync)
    |out\ of\ (the\ )?office)\b""",
    re.VERBOSE,
)
_COURTESY = re.compile(
    r"""^(\[[^\]]*\]|\W)*(many\ |big\ )?(thanks|thank\ you|congrat\w+|goodbye|welcome\ (to|our)
    |happy\ (new\ year|holidays|birthday))\b""",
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
    heading = title or (question.body or "")[:_BRIEF_CHARACTERS].lower()
    if question.paths or _QUESTION_MARK.search(heading) or _TROUBLE.search(heading):
        return Cues(mark, trouble, notice=False)
    # Announcements often close with "Questions?" and list the bugs that are mended, while thanks
    # are often the way into a real question.
    notice = (
        _NOTICE.search(heading)
        or (_COURTESY.search(heading) and not mark)
        or (_LIKELY_NOTICE.search(heading) and not (mark or trouble))
    )
    return Cues(mark, trouble, bool(notice))


def may_be_notice() -> pl.Expr:
    """True for every row of the questions table that is a notice, and for few others."""
    title, body = pl.col("title"), pl.col("body").str.slice(0, _BRIEF_CHARACTERS)
    heading = pl.when(title != "").then(title).otherwise(body).str.to_lowercase()
    pattern = f"(?x){_NOTICE.pattern}|{_LIKELY_NOTICE.pattern}|{_COURTESY.pattern}"
    return heading.str.contains(pattern).fill_null(False)
