"""Old threads that nobody has answered, each with the people who could."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import polars as pl

from whoknows.api.routing.community import Community
from whoknows.data.history import TIME
from whoknows.data.posts import Question
from whoknows.data.times import HOUR
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext
from whoknows.dispatch.estimates.wording import cues_of, may_be_notice
from whoknows.dispatch.policy.threads import ThreadState
from whoknows.dispatch.settings.file import read_settings
from whoknows.dispatch.settings.schema import Settings
from whoknows.errors import WhoknowsError
from whoknows.platforms.link import SiteLink
from whoknows.routers.base import Expert
from whoknows.store.service.ledger import wall_clock

MOST_PEOPLE = 20
#: How many more people are ranked than are shown, for those who turn out not to want asking.
_SPARE = 20
LONGEST_HOURS = 1_000_000
_PERSON = pl.Struct({"id": pl.String, "name": pl.String, "reasons": pl.List(pl.String)})
_SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "title": pl.String(),
        "url": pl.String(),
        "tags": pl.List(pl.String),
        "asked_at": TIME,
        "people": pl.List(_PERSON),
    }
)


@dataclass(frozen=True)
class BacklogItem:
    """An unanswered thread, and who could answer it, best first."""

    id: str
    title: str | None
    url: str | None
    tags: tuple[str, ...]
    asked_at: datetime | None
    people: list[Expert]


@dataclass(frozen=True)
class Backlog:
    """How many threads are waiting, and a page of them, newest first."""

    total: int
    questions: list[BacklogItem]


def backlog(
    limit: int = 20,
    *,
    offset: int = 0,
    k: int = 3,
    hours: float = 24,
    workspace: Path | str = ".whoknows",
) -> pl.DataFrame:
    """The threads with no reply after `hours`, newest first, each with `k` people to ask."""
    page = read_backlog(workspace, limit, offset, k=k, hours=hours)
    rows = [
        vars(one) | {"people": [{n: getattr(p, n) for n, _ in _PERSON} for p in one.people]}
        for one in page.questions
    ]
    return pl.DataFrame(rows, _SCHEMA)


def read_backlog(
    workspace: Path | str, limit: int, offset: int, *, k: int, hours: float
) -> Backlog:
    """`waiting_threads`, for a workspace that is not open yet."""
    community = Community(workspace)
    context = DispatchContext(community.workspace, community)
    settings = read_settings(community.workspace.path)
    return waiting_threads(context, settings, limit, offset, k=k, hours=hours)


def waiting_threads(
    context: DispatchContext,
    settings: Settings,
    limit: int,
    offset: int = 0,
    *,
    k: int = 3,
    hours: float = 24,
    now: int | None = None,
) -> Backlog:
    """A page of the backlog. It leaves out notices, and all else that the policy leaves alone."""
    if min(limit, offset) < 0 or not 0 <= hours <= LONGEST_HOURS or not 1 <= k <= MOST_PEOPLE:
        raise WhoknowsError(
            f"The backlog lists 1 to {MOST_PEOPLE} people for a thread, and its limit, offset "
            f"and hours cannot be negative."
        )
    now = wall_clock() if now is None else now
    only_policy = Settings(policy=settings.policy)
    config = Configuration(only_policy, SiteLink(), context.workspace, pin=False)
    waiting = _unanswered(context, settings, now - int(hours * HOUR))
    threads = context.threads.read(shown := waiting.slice(offset, limit).to_list())
    items = [
        BacklogItem(key, one.title, one.url, one.labels, one.created_at, people)
        for key in shown
        if (one := threads[key].question) is not None
        for people in [_who_could_answer(context, config, one, threads[key], now)[:k]]
    ]
    return Backlog(len(waiting), items)


def _unanswered(context: DispatchContext, settings: Settings, before: int) -> pl.Series:
    history, categories = context.workspace.history(), settings.policy.categories
    bots = history.people.filter("bot").select(author="id")
    answered = (
        history.answers.join(bots, on="author", how="anti")
        .join(history.questions.select(question_id="id", asker="author"), on="question_id")
        .filter((pl.col("author") != pl.col("asker")).fill_null(True))
        .select(id="question_id")
    )
    alone = [case.question for case in context.ledger.cases.with_status(["left alone"])]
    category = pl.col("category").str.strip_chars().str.to_lowercase()
    waiting = (
        history.questions.filter(
            pl.col("created_at") <= pl.lit(before, TIME),
            pl.col("accepted_id").is_null(),
            ~(pl.col("closed") | pl.col("draft") | pl.col("id").is_in(alone)),
            pl.col("assignees").list.len() == 0,
            pl.lit(True) if categories is None else category.is_in(categories),
        )
        .join(bots, on="author", how="anti")
        .join(answered, on="id", how="anti")
    )
    doubtful = waiting.filter(may_be_notice()).collect().iter_rows(named=True)
    notices = [row["id"] for row in doubtful if cues_of(Question(**row)).notice]
    kept = waiting.filter(~pl.col("id").is_in(notices)).select("created_at", "id")
    return kept.sort("created_at", "id", descending=True).collect()["id"]


def _who_could_answer(
    context: DispatchContext,
    config: Configuration,
    question: Question,
    thread: ThreadState,
    now: int,
) -> list[Expert]:
    if (only := config.permitted(question)) is not None and not only:
        return []
    named = config.named(question)
    routing = context.forecaster.recommender.recommend(question, MOST_PEOPLE + _SPARE, only=only)
    experts = {one: Expert(one, 0.0, reasons=[why]) for one, why in named.items()}
    experts |= {one.id: one for one in routing.people if one.id not in named}
    records = context.records(experts.keys() - thread.present)
    people = [
        expert
        for key, expert in experts.items()
        if key in records and (only is None or key in only)
        if not records[key].objection(question, config.rules, now)
    ]
    for expert in people:
        contact = records[expert.id].contact
        expert.name = expert.name or contact.name or contact.handle
    return people
