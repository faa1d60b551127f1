"""The main job, end to end, on a synthetic community."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from whoknows.api.operating.importing import import_posts
from whoknows.api.research.evaluating import evaluate
from whoknows.api.routing.community import Community
from whoknows.data import synthetic
from whoknows.data.posts import Question
from whoknows.dispatch.settings.file import update_settings
from whoknows.errors import WhoknowsError
from whoknows.routers.base import Routing
from whoknows.store.workspace import Workspace

_OPEN = 5
QUESTION = Question(
    title="Why does postgres slow down after a change to indexes?", tags=("postgres", "indexes")
)


@dataclass(frozen=True)
class Demo:
    """The size of the synthetic community, the people for `QUESTION`, and a backtest."""

    questions: int
    answers: int
    routing: Routing
    backtest: pl.DataFrame


def open_questions(workspace: Path | str) -> None:
    """Ask a few questions as of now, so that the demo's service has people to invite at once."""
    store, now = Workspace(workspace), datetime.now(UTC)
    latest = store.bulk().questions.sort("created_at").tail(_OPEN).select("author", "title", "tags")
    store.put(
        Question(id=f"demo-{now:%Y%m%d}-{number}", created_at=now, **fields)
        for number, fields in enumerate(latest.collect().to_dicts(), 1)
    )
    update_settings(workspace, {"policy": {"wait_minutes": 0, "batch_minutes": 0}})


def demo(*, workspace: Path | str = ".whoknows-demo") -> Demo:
    """Generate a synthetic community, import it, route a question and run a short backtest."""
    store = Workspace(workspace, create=True)
    if store.site != synthetic.SITE and any(store.version()):
        raise WhoknowsError(f"{workspace} holds a real community: give the demo another folder.")
    imported = import_posts(synthetic.generate(), workspace=workspace, site=synthetic.SITE)
    routing = Community(workspace).recommend(QUESTION, 3)
    backtest = evaluate(
        ["recent", "tcte-qr", "live"], start="2024-07-01", until=synthetic.END, workspace=workspace
    )
    return Demo(imported.questions, imported.answers, routing, backtest)
