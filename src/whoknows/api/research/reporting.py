"""The HTML report on a workspace."""

from dataclasses import replace
from pathlib import Path

from whoknows import parallel
from whoknows.data.times import TimeLike
from whoknows.errors import WhoknowsError
from whoknows.evaluation.backtest import Contenders, plan_trial, router_names, run_routers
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
    cluster: str | None = None,
    workspace: Path | str = ".whoknows",
) -> Path:
    """Backtest the first of `models` against the rest, write the report, and return its path.

    With no `truth` it counts accepted answers, or any reply where hardly any are marked.
    `studies` adds the TCTE-QR paper's.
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
        handoff = studied = None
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
        render_report(store.site, trial, runs, notices, studied, None, handoff), encoding="utf-8"
    )
    return path


def _has_handoffs(trial: Trial) -> bool:
    return bool(len(replace(trial, truth_kind="handoff").scored))
