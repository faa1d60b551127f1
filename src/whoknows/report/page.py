"""The report: one HTML file that needs no network and runs no script."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, HOUR
from whoknows.evaluation.comparison import SIGNIFICANCE, compare, measures
from whoknows.evaluation.protocols import Trial, day
from whoknows.evaluation.tcte.studies import TITLES, Studies
from whoknows.metrics.significance import wilcoxon
from whoknows.report import charts, findings, subjects, tables
from whoknows.report.drawing import colour
from whoknows.report.topic_map import MOST_TOPICS, topic_map, topic_sizes
from whoknows.routers.base import Run
from whoknows.routers.batch import plural
from whoknows.topics.communities import Topics
from whoknows.topics.graph import TagGraph

#: Whom each router invites, in words that follow "inviting".
PLAIN_NAMES = {
    "live": "whoknows's choice",
    "recent": "the most active lately",
    "indegree": "the top answerers of all time",
    "zscore": "those who answer more than they ask",
    "random": "answerers at random",
}
_MOST_LISTED_TOPICS, _MOST_RISKS, _BUSIEST = 40, 12, 5


def render_report(
    site: str | None,
    trial: Trial,
    runs: Mapping[str, Run],
    notices: Sequence[str] = (),
    studies: Studies | None = None,
) -> str:
    """The page for a backtest. The first of `runs` is the router that it is about."""
    timeline = trial.timeline
    graph = TagGraph.of(timeline)
    topics = Topics.of(timeline, graph)
    listed = subjects.topic_table(timeline, topics)
    environment = Environment(
        loader=PackageLoader("whoknows.report", "."),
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
        newest=day(timeline.now)[:10],
        notices=notices,
        marks_note=tables.MARKS_NOTE,
        colour=colour,
        accuracy=_accuracy(trial, runs, topics, listed["name"].to_list()),
        load=_load(trial, runs),
        waiting=_waiting(trial),
        topics=_topics(timeline, graph, topics, listed),
        risks=_risks(timeline, topics),
        studies=studies and _studies(studies),
    )


def _table(frame: pl.DataFrame) -> dict[str, Any]:
    header, rows = tables.cells(frame)
    # Marks of different lengths would push the figures before them out of line.
    numeric = tables.right_aligned(frame.drop("mrr") if "beats" in frame else frame, header)
    return {"header": header, "rows": rows, "numeric": numeric, "marked": "beats" in frame}


def _accuracy(
    trial: Trial, runs: Mapping[str, Run], topics: Topics, names: list[str]
) -> dict[str, Any]:
    comparison = compare(trial, runs)
    found = {name: measures(trial, run)[f"p@{findings.INVITED}"] for name, run in runs.items()}
    plain = {name: PLAIN_NAMES.get(name, f"the choice of {name}") for name in runs}
    lead, *others = (row | {"plain": plain[row["model"]]} for row in comparison.to_dicts())
    rival = max(others, key=lambda row: row["p@5"], default=None)
    in_time, period = findings.over_time(trial, found)
    in_topics = findings.by_topic(trial, topics, found)
    labels = [f"{plain[name]}\n({name})" if name in PLAIN_NAMES else name for name in runs]
    return {
        "lead": lead,
        "others": others,
        "rival": rival,
        "clear": rival and wilcoxon(found[lead["model"]], found[rival["model"]]) < SIGNIFICANCE,
        "newcomers": findings.newcomer_share(trial),
        "chart": charts.hit_rates(comparison, labels),
        "table": _table(comparison.drop("questions", "kept")),
        "period": period,
        "over_time": in_time["group"].n_unique() > 1 and charts.rates_over_time(in_time, period),
        "by_topic": len(in_topics) and charts.rates_by_topic(in_topics, names),
    }


def _load(trial: Trial, runs: Mapping[str, Run]) -> dict[str, Any]:
    loads, answers = findings.invitation_loads(runs), findings.load(trial.replies.person)
    asked = trial.timeline.asked_at[[trial.rows[0], trial.rows[-1]]]
    days, lead = max((asked[1] - asked[0]) / DAY, 1), next(iter(loads.values()))
    return {
        "chart": charts.concentration(loads, answers),
        "people": len(lead),
        "share": lead[:_BUSIEST].sum() / max(lead.sum(), 1),
        "busiest_a_week": round(7 * lead.max(initial=0) / days),
        "answerers": len(answers),
        "answers_share": answers[:_BUSIEST].sum() / answers.sum(),
    }


def _waiting(trial: Trial) -> dict[str, Any] | None:
    waits = findings.waits(trial.timeline, trial.rows)
    if waits is None:
        return None
    hour, one_day, week = waits.share_within(np.array([HOUR, DAY, findings.PATIENCE]))
    return {
        "chart": charts.first_answers(waits),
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


def _topics(
    timeline: Timeline, graph: TagGraph, topics: Topics, listed: pl.DataFrame
) -> dict[str, Any] | None:
    if not len(topics):
        return None
    linked = bool(len(graph.weights))
    return {
        "linked": linked,
        "count": len(topics),
        "drawn": min(len(topics), MOST_TOPICS),
        "chart": topic_map(graph, topics, timeline.tags)
        if linked
        else topic_sizes(listed["name"].to_list(), listed["questions"].to_list()),
        "rows": listed.head(_MOST_LISTED_TOPICS).to_dicts(),
        "quiet_days": subjects.QUIET_DAYS,
    }


def _risks(timeline: Timeline, topics: Topics) -> dict[str, Any] | None:
    if not len(timeline.tags):
        return None
    # A tag that is a whole topic by itself is listed once, as the topic.
    sizes = np.bincount(topics.of_tag + 1)
    alone = (topics.of_tag >= 0) & (sizes[topics.of_tag + 1] == 1)
    single_tags = np.where(alone, -1, np.arange(len(alone))).astype(np.int32)
    both = pl.concat(
        subjects.risks(timeline, subject_of).with_columns(is_topic=pl.lit(is_topic))
        for subject_of, is_topic in ((topics.of_tag, True), (single_tags, False))
    )
    names = subjects.display_names(timeline, both["top"])

    def listing(risky: pl.DataFrame) -> dict[str, Any]:
        rows = risky.head(_MOST_RISKS).to_dicts()
        for row in rows:
            code, top = row["subject"], row["top"]
            row["name"] = (
                topics.name(code, timeline.tags) if row["is_topic"] else timeline.tags.name(code)
            )
            row["person"] = {"id": timeline.people.name(top), "name": names[top]}
        return {"rows": rows, "more": len(risky) - len(rows)}

    quiet = pl.col("quiet_share") >= subjects.RISKY_SHARE
    return {
        "alone": listing(both.filter(~quiet)),
        "quiet": listing(both.filter(quiet)),
        "enough": subjects.ENOUGH_ANSWERS,
        "quiet_days": subjects.QUIET_DAYS,
    }


def _studies(studies: Studies) -> dict[str, Any]:
    parts = [
        {"title": TITLES[name], "chart": charts.robustness(table), "table": None}
        if name == "robustness"
        else {"title": TITLES[name], "chart": None, "table": _table(table)}
        for name, table in studies.tables.items()
    ]
    return {"notes": studies.notes, "parts": parts}
