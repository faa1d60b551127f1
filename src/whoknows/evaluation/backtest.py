"""A backtest of a workspace: the window, the routers as they stood before it, and their runs."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, TimeLike, micros
from whoknows.data.vocabulary import UNKNOWN
from whoknows.errors import WhoknowsError
from whoknows.evaluation import live_weights
from whoknows.evaluation.leaks import checked_run
from whoknows.evaluation.protocols import Trial, day, recent_start, require_training
from whoknows.evaluation.trec import read_run
from whoknows.evaluation.tuning import best_settings
from whoknows.progress import notice, progress
from whoknows.routers.base import Router, Run
from whoknows.routers.batch import BatchRouter
from whoknows.routers.registry import (
    RouterLike,
    create_router,
    is_built_in,
    registered_name,
    router_label,
)
from whoknows.specs import labelled, split_models
from whoknows.store.models import MANIFEST
from whoknows.store.workspace import Workspace

DEFAULT_MODELS = ("live", "recent", "indegree", "tcte-qr")

#: A router, or the path of a run file.
Contender = RouterLike | Path
#: One contender, several as `a,b,c` or in a list, or a dict of them by the names to show.
Contenders = Contender | Sequence[Contender] | Mapping[str, Contender]

_RUN_SUFFIXES = (".trec", ".run", ".txt", ".tsv")
#: A community that marks fewer of its answered questions than this is taken to mark none.
_LEAST_MARKED_SHARE = 0.01


def router_names(models: Contenders | None) -> dict[str, Contender]:
    """The contenders by the names that a table shows, each checked. None means the defaults."""
    if isinstance(models, Mapping) and "model" not in models:
        named = {str(name): _contender(model) for name, model in models.items()}
    else:
        listed = split_models(models) if isinstance(models, str) else models
        listed = DEFAULT_MODELS if listed is None else listed
        several = listed if isinstance(listed, Sequence) else [listed]
        named = labelled(map(_contender, several), _label)
    if not named:
        raise WhoknowsError("Name at least one model.")
    return named


def _label(model: Contender) -> str:
    return model.stem if isinstance(model, Path) else router_label(model)


def _contender(model: Contender) -> Contender:
    if isinstance(model, os.PathLike) or (isinstance(model, str) and _names_a_file(model)):
        if not (path := Path(model).expanduser()).is_file():
            raise WhoknowsError(f"There is no run file {path}.")
        return path
    create_router(model)
    return registered_name(model) or model


def _names_a_file(text: str) -> bool:
    looks_like_one = text.lower().endswith(_RUN_SUFFIXES) or Path(text).name != text
    return looks_like_one and ("=" not in text or Path(text).is_file())


def plan_trial(
    workspace: Workspace,
    start: TimeLike | None = None,
    until: TimeLike | None = None,
    *,
    protocol: str = "live",
    train_from: TimeLike | None = None,
    truth: str | None = None,
) -> Trial:
    """The trial for these dates. Where one is missing it picks a recent window, and says which.

    With no `truth` it counts accepted answers, or any helper where the window has none to count.
    """
    first, last, since = (None if t is None else micros(t) for t in (start, until, train_from))
    require_training(since, first)
    timeline = Timeline.of(workspace.history(), since)
    if not len(timeline.asked_at):
        raise WhoknowsError("There are no questions to evaluate on.")
    if last is None:
        last = (max(int(timeline.asked_at.max()), first or 0) // DAY + 1) * DAY
    kind = truth or _usual_truth(timeline)
    if first is None:
        first = recent_start(timeline, last, protocol, kind)
    trial = Trial(timeline, first, last, protocol, kind)
    if truth is None and not len(trial.winners.right) and len(trial.replies.right):
        trial = replace(trial, truth_kind="any")
    if truth is None and trial.truth_kind == "any":
        notice("Few or no questions here are marked as solved, so any reply counts (--truth any).")
    if start is None or until is None:
        notice(f"Testing on the questions asked {trial.dates}.")
    return trial


def _usual_truth(timeline: Timeline) -> str:
    marked = (timeline.accepted != UNKNOWN).sum()
    return "any" if marked < _LEAST_MARKED_SHARE * len(timeline.asked_at) else "accepted"


def run_routers(
    workspace: Workspace,
    trial: Trial,
    contenders: Mapping[str, Contender],
    refit: str | None = None,
) -> tuple[dict[str, Run], list[str]]:
    """Each contender's run, and notices about how the routers were trained.

    `refit` applies to each router that is refitted and was given no period of its own.
    """
    runs, notices = {}, []
    with progress("Backtesting", len(contenders)) as advance:
        for name, model in contenders.items():
            if isinstance(model, Path):
                runs[name], said = read_run(model, trial)
            else:
                router, said = _router_before(workspace, trial, model)
                if refit and router.refit and "refit" not in vars(router):
                    router = router.refitted(refit)
                runs[name] = _run(trial, router, name, said)
            notices += said
            advance(1)
    return runs, notices


def _run(trial: Trial, router: Router, name: str, notices: list[str]) -> Run:
    if is_built_in(router):
        return trial.run(router)
    run, saw_future = checked_run(trial, router)
    if saw_future:
        notices.append(
            f"{name} uses the future: its first rankings change when later posts are taken away. "
            "Its figures cannot be compared with the others."
        )
    elif saw_future is None:
        notices.append(
            f"{name} ranks the same history differently each time, so it could not be checked "
            "for use of the future. Seed its random numbers."
        )
    return replace(run, saw_future=saw_future)


def _router_before(
    workspace: Workspace, trial: Trial, model: RouterLike
) -> tuple[Router, list[str]]:
    """The router, with the workspace's settings for it, none of them chosen by the window."""
    name = registered_name(model)
    if name is not None and name in live_weights.ROUTERS:
        return live_weights.live_before(workspace, trial.timeline, trial.start, name)
    router = create_router(model)
    if not isinstance(router, BatchRouter):
        return router, []
    if name is not None and (workspace.model_folder(name) / MANIFEST).exists():
        router = router.load(workspace.model_folder(name))
    if not router.tuned or router.trained[1] <= trial.start:
        return router, []
    fixed = router.settings.model_dump(exclude=set(router.grid()))
    settings = best_settings(type(router), trial.timeline.before(trial.start), **fixed)
    return create_router(type(router), **settings), [
        f"The {router.name} model was tuned on posts from after {day(trial.start)}, "
        "so it was tuned again on earlier ones."
    ]
