"""A backtest of a workspace: the window, the routers as they stood before it, and their runs."""

from collections.abc import Sequence
from typing import Any

from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, TimeLike, micros
from whoknows.errors import WhoknowsError
from whoknows.evaluation.live_weights import live_before
from whoknows.evaluation.protocols import Trial, day, recent_start, require_training
from whoknows.evaluation.tuning import best_settings
from whoknows.progress import notice, progress
from whoknows.routers.base import Router, Run
from whoknows.routers.batch import BatchRouter
from whoknows.routers.registry import router_class
from whoknows.store.models import MANIFEST
from whoknows.store.workspace import Workspace

DEFAULT_MODELS = ("live", "recent", "indegree", "tcte-qr")


def router_names(models: str | Sequence[str] | None) -> list[str]:
    """The distinct names in a list, or in `a,b,c`, each checked. None means the defaults."""
    if models is None:
        return list(DEFAULT_MODELS)
    listed = models.split(",") if isinstance(models, str) else models
    names = list(dict.fromkeys(name.strip().lower() for name in listed if name.strip()))
    if not names:
        raise WhoknowsError("Name at least one model.")
    for name in names:
        router_class(name)
    return names


def plan_trial(
    workspace: Workspace,
    start: TimeLike | None = None,
    until: TimeLike | None = None,
    *,
    protocol: str = "live",
    train_from: TimeLike | None = None,
    truth: str = "accepted",
) -> Trial:
    """The trial for these dates. Where one is missing it picks a recent window, and says which."""
    first, last, since = (None if t is None else micros(t) for t in (start, until, train_from))
    require_training(since, first)
    timeline = Timeline.of(workspace.history(), since)
    if not len(timeline.asked_at):
        raise WhoknowsError("There are no questions to evaluate on.")
    if last is None:
        last = (max(int(timeline.asked_at.max()), first or 0) // DAY + 1) * DAY
    if first is None:
        first = recent_start(timeline, last, protocol, truth)
    trial = Trial(timeline, first, last, protocol, truth)
    if start is None or until is None:
        notice(f"Testing on the questions asked {trial.dates}.")
    return trial


def run_routers(
    workspace: Workspace, trial: Trial, names: Sequence[str]
) -> tuple[dict[str, Run], list[str]]:
    """Each named router's run, and notices about how the routers were trained."""
    runs, notices = {}, []
    with progress("Backtesting", len(names)) as advance:
        for name in names:
            router, said = _router_before(workspace, trial, name)
            runs[name] = trial.run(router)
            notices += said
            advance(1)
    return runs, notices


def _router_before(workspace: Workspace, trial: Trial, name: str) -> tuple[Router, list[str]]:
    """The workspace's router, having learnt nothing from the trial's window or later."""
    kind: Any = router_class(name)
    if name == "live":
        return live_before(workspace, trial.timeline, trial.start)
    folder = workspace.model_folder(name)
    if not issubclass(kind, BatchRouter) or not (folder / MANIFEST).exists():
        return kind(), []
    saved = kind.load(folder)
    if not saved.tuned or saved.trained[1] <= trial.start:
        return saved, []
    fixed = saved.settings.model_dump(exclude=set(saved.grid()))
    settings = best_settings(name, trial.timeline.before(trial.start), **fixed)
    return kind(**settings), [
        f"The saved {name} model was tuned on posts from after {day(trial.start)}, "
        "so it was tuned again on earlier ones."
    ]
