"""How the reported router compares with its best rival, in words."""

from typing import NamedTuple

from whoknows.evaluation.comparison import SIGNIFICANCE
from whoknows.metrics.significance import wilcoxon
from whoknows.report.findings import Found


class RivalVerdict(NamedTuple):
    """The rival that reached most, its share of the questions, and what the difference means."""

    rival: str
    rate: float
    meaning: str


def verdict(found: Found) -> RivalVerdict | None:
    """Compare the first router with the best of the others, by a paired test."""
    (_, ours), *others = found.items()
    if not others:
        return None
    rival, theirs = max(others, key=lambda other: other[1].mean())
    if ours.sum() == theirs.sum():
        meaning = "It is a tie."
    elif not wilcoxon(ours, theirs) < SIGNIFICANCE:
        meaning = "On this many questions, the difference could be chance."
    elif ours.sum() > theirs.sum():
        meaning = "The lead is too large to be chance."
    else:
        meaning = "That alternative is clearly better here."
    return RivalVerdict(rival, float(theirs.mean()), meaning)
