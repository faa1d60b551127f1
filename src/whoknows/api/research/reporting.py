"""The HTML report on a workspace."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from whoknows import parallel
from whoknows.api.operating.simulating import simulate_in_full
from whoknows.data.times import TimeLike, from_micros
from whoknows.dispatch.settings.file import read_settings
from whoknows.dispatch.settings.schema import Policy
from whoknows.errors import WhoknowsError
from whoknows.evaluation.backtest import (
    Contender,
    Contenders,
    plan_trial,
    router_names,
    run_routers,
)
from whoknows.evaluation.protocols import Trial
from whoknows.evaluation.tcte.studies import run_studies
from whoknows.evaluation.tcte.windows import plan_setup
from whoknows.progress import notice
from whoknows.report.page import render_report
from whoknows.store.layout import check_output
from whoknows.store.workspace import Workspace

_FEWEST_SOLVED = 30


def write_report(
    out: Path | str = "report.html",
    *,
    models: Contenders | None = None,
    start: TimeLike | None = None,
    until: TimeLike | None = None,
    truth: str | None = None,
    studies: bool = False,
    simulate: bool = True,
    cluster: str | None = None,
    workspace: Path | str = ".whoknows",
) -> Path:
    """Backtest the first of `models` against the rest, write the report, and return its path.

    With no `truth` it counts accepted answers, or any reply where hardly any are marked.
    `studies` adds the TCTE-QR paper's. `simulate` plays the workspace's policy over the window,
    which takes most of the time.
    """
    names, store, path = router_names(models), Workspace(workspace), check_output(out)
    trial, notices = plan_trial(store, start, until, truth=truth), []
    if truth is None and len(trial.scored) < _FEWEST_SOLVED:
        replied = replace(trial, truth_kind="any")
        if len(replied.scored) > 2 * len(trial.scored):
            trial = replied
            notices.append("Few questions here are marked as solved, so any reply counts.")
    trial.require_scored()
    path.parent.mkdir(parents=True, exist_ok=True)
    with parallel.cluster(cluster):
        runs, said = run_routers(store, trial, names)
        notices += said
        handoff = studied = policy = None
        if simulate:
            try:
                policy = _policy_figures(store, trial, next(iter(names.values())))
            except WhoknowsError as error:
                notices.append(f"What the policy would send is left out. {error}")
        if "live" in names and "handoff" not in names and _has_handoffs(trial):
            handoff = run_routers(store, trial, {"handoff": "handoff"})[0]["handoff"]
        if studies:
            try:
                studied = run_studies(plan_setup(store.history(), truth=trial.truth_kind))
            except WhoknowsError as error:
                notices.append(f"The studies are left out. {error}")
    for message in notices:
        notice(message)
    path.write_text(
        render_report(store.site, trial, runs, notices, studied, policy, handoff), encoding="utf-8"
    )
    return path


def _has_handoffs(trial: Trial) -> bool:
    return bool(len(replace(trial, truth_kind="handoff").scored))


def _policy_figures(workspace: Workspace, trial: Trial, model: Contender) -> dict[str, Any]:
    start, until = from_micros(trial.start), from_micros(trial.until)
    simulated = simulate_in_full(
        [model], start=start, until=until, thresholds=(), plain=False, workspace=workspace.path
    )
    busiest = simulated.people.sort(
        -(pl.col("invitations") + pl.col("digests")).cast(pl.Int64), "person"
    )
    return simulated.rows.row(0, named=True) | {
        "people": busiest.to_dicts(),
        "is_default": read_settings(workspace.path).policy.model_dump() == Policy().model_dump(),
    }
