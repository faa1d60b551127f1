"""Where the community's knowledge is thin."""

import polars as pl
from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from whoknows.api.operating import overview
from whoknows.server.web.visit import Visiting
from whoknows.topics.key_terms import lacks_labels

router = APIRouter()

_ROWS = 25
#: A tag rests on one person if they wrote this share of at least so many answers.
_DEPENDENT_SHARE, _FEWEST_ANSWERS = 0.6, 5

_WAITING = (pl.col("people") == 0) & (pl.col("unanswered") > pl.col("self_answered"))
_TABS = {
    "all": pl.lit(True),
    "one": (pl.col("top_share") >= _DEPENDENT_SHARE) & (pl.col("answers") >= _FEWEST_ANSWERS),
    "quiet": _WAITING & (pl.col("earlier_people") > 0),
    "nobody": (pl.col("people") + pl.col("earlier_people") + pl.col("self_answered") == 0)
    & (pl.col("unanswered") == pl.col("questions")),
}


@router.get("/tags")
def tags(visit: Visiting, show: str = "all") -> HTMLResponse:
    """Each recent tag with its counts, and those that rest on one person or on nobody."""
    coverage, show = visit.service.community.coverage(), show if show in _TABS else "all"
    tabs = {tab: coverage.filter(condition) for tab, condition in _TABS.items()}
    paging = visit.paging(len(tabs[show]), _ROWS)
    rows = tabs[show].slice(paging.offset, paging.size).to_dicts()
    return visit.render(
        "tags",
        rows=rows,
        marks=overview.marks(visit.service, {row["top_id"] for row in rows} - {None}),
        period=coverage.select("since", "until").row(0) if len(coverage) else None,
        tabs={tab: len(table) for tab, table in tabs.items()},
        key_terms=lacks_labels(visit.service.workspace.history()),
        show=show,
        paging=paging,
        share=_DEPENDENT_SHARE,
        fewest=_FEWEST_ANSWERS,
    )
