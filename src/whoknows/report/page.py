"""The report: one HTML file that needs no network and runs no script."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from whoknows.data.times import DAY, HOUR
from whoknows.evaluation.comparison import MEANINGS, compare, measures
from whoknows.evaluation.protocols import Trial, day
from whoknows.evaluation.tcte.studies import TITLES, Studies
from whoknows.report import charts, findings, tables
from whoknows.report.drawing import colour
from whoknows.report.topic_sections import TopicSections
from whoknows.report.verdicts import verdict
from whoknows.routers.base import Run
from whoknows.routers.batch import plural

#: What the page calls the default router, in its words, charts and tables alike.
OUR_NAME = "whoknows"
#: Whom each of the usual routers invites.
_INVITES = {
    OUR_NAME: "its own choice, from what each person has written and when",
    "handoff": "the people whom a regular would call in",
    "recent": "the most active lately",
    "indegree": "the top answerers of all time",
    "zscore": "those who answer more than they ask",
    "random": "answerers at random",
    "bm25": "those who answered the most similar questions",
    "tcte-qr": "the recent experts on the question's topics",
}
_SEATS = {3: "three", 5: "five"}
_BUSIEST = 5
#: With fewer scored questions than this, the page warns that it cannot judge.
_FEWEST_JUDGED = 30


def render_report(
    site: str | None,
    trial: Trial,
    runs: Mapping[str, Run],
    notices: Sequence[str] = (),
    studies: Studies | None = None,
    policy: Mapping[str, Any] | None = None,
    handoff: Run | None = None,
) -> str:
    """The page for a backtest. The first of `runs` is the router that it is about.

    `policy` holds the figures of a simulation of the same window, with its `people`. `handoff`
    is that router's run, for the section on specialists.
    """
    runs = {OUR_NAME if name == "live" else name: run for name, run in runs.items()}
    sections = TopicSections(trial.timeline)
    environment = Environment(
        loader=PackageLoader("whoknows.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": "{:.0%}".format, "count": "{:,}".format, "plural": plural}
    return environment.get_template("page.html").render(
        site=site,
        trial=trial,
        first_day=day(trial.start)[:10],
        last_day=day(trial.until - 1)[:10],
        newest=day(trial.timeline.now)[:10],
        weeks=findings.weeks_covered(trial),
        notices=notices,
        marks_note=tables.MARKS_NOTE,
        colour=colour,
        invites={name: _INVITES[name] for name in runs if name in _INVITES},
        policy=policy,
        accuracy=_accuracy(trial, runs, sections),
        specialists=_specialists(trial, runs | ({"handoff": handoff} if handoff else {})),
        load=_load(trial, runs),
        waiting=_waiting(trial),
        key_terms=sections.from_key_terms,
        topics=sections.listing(),
        risks=sections.risks(),
        studies=studies and _studies(studies),
    )


def _table(frame: pl.DataFrame) -> dict[str, Any]:
    header, rows = tables.cells(frame)
    # Marks of different lengths would push the figures before them out of line.
    numeric = tables.right_aligned(frame.drop("mrr") if "beats" in frame else frame, header)
    return {"header": header, "rows": rows, "numeric": numeric, "marked": "beats" in frame}


def _accuracy(trial: Trial, runs: Mapping[str, Run], sections: TopicSections) -> dict[str, Any]:
    comparison = compare(trial, runs)
    measured = {name: measures(trial, run) for name, run in runs.items()}
    found = {k: {name: each[f"p@{k}"] for name, each in measured.items()} for k in _SEATS}
    in_time, period = findings.over_time(trial, found[findings.INVITED])
    labelled = replace(trial, timeline=sections.timeline)
    in_topics = findings.by_topic(labelled, sections.topics, found[findings.INVITED])
    table, names = (
        _table(comparison.drop("questions", "kept", "saw_future")),
        sections.table["name"].to_list(),
    )
    return {
        "lead": comparison.row(0, named=True),
        "too_few": len(trial.scored) < _FEWEST_JUDGED,
        "verdicts": {word: verdict(found[k]) for k, word in _SEATS.items() if len(runs) > 1},
        "newcomers": findings.newcomer_share(trial),
        "chart": charts.hit_rates.for_page(comparison),
        "table": table,
        "meanings": {name: MEANINGS[name] for name in table["header"] if name in MEANINGS},
        "period": period,
        "over_time": in_time["group"].n_unique() > 1
        and charts.rates_over_time.for_page(in_time, period),
        "by_topic": len(in_topics) and charts.rates_by_topic.for_page(in_topics, names),
    }


def _specialists(trial: Trial, runs: Mapping[str, Run]) -> dict[str, pl.DataFrame]:
    """The comparisons with the regulars taken out, for each truth that scores any question."""
    trials = {kind: replace(trial, truth_kind=kind) for kind in ("specialist", "handoff")}
    return {kind: compare(one, runs) for kind, one in trials.items() if len(one.scored)}


def _load(trial: Trial, runs: Mapping[str, Run]) -> dict[str, Any]:
    loads, answers = findings.invitation_loads(runs), findings.load(trial.replies.person)
    lead = next(iter(loads.values()))
    return {
        "chart": charts.concentration.for_page(loads, answers),
        "people": len(lead),
        "share": lead[:_BUSIEST].sum() / max(lead.sum(), 1),
        "busiest": int(lead.max(initial=0)),
        "answerers": len(answers),
        "answers_share": answers[:_BUSIEST].sum() / max(answers.sum(), 1),
    }


def _waiting(trial: Trial) -> dict[str, Any] | None:
    waits = findings.waits(trial.timeline, trial.rows)
    if waits is None:
        return None
    hour, one_day, week = waits.share_within(np.array([HOUR, DAY, findings.PATIENCE]))
    return {
        "chart": charts.first_answers.for_page(waits),
        "median": None if waits.median is None else _duration(waits.median),
        "hour": hour,
        "day": one_day,
        "unanswered": 1 - week,
    }


def _duration(time: int) -> str:
    if time < 2 * HOUR:
        return plural(max(round(60 * time / HOUR), 1), "minute")
    return (
        plural(round(time / HOUR), "hour") if time < 2 * DAY else plural(round(time / DAY), "day")
    )


def _studies(studies: Studies) -> dict[str, Any]:
    parts = [
        {"title": TITLES[name], "chart": charts.robustness.for_page(table), "table": None}
        if name == "robustness"
        else {"title": TITLES[name], "chart": None, "table": _table(table)}
        for name, table in studies.tables.items()
    ]
    return {"notes": studies.notes, "parts": parts}
