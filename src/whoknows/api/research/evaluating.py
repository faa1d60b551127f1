"""Backtesting routers on a workspace's own history, and handing the task to other tools."""

from pathlib import Path
from typing import Any

import polars as pl

from whoknows import parallel
from whoknows.data.times import TimeLike
from whoknows.errors import WhoknowsError
from whoknows.evaluation import task
from whoknows.evaluation.backtest import (
    Contender,
    Contenders,
    plan_trial,
    router_names,
    run_routers,
)
from whoknows.evaluation.comparison import compare
from whoknows.evaluation.protocols import PAPER_MIN_ANSWERS, Trial, one_of
from whoknows.evaluation.trec import run_file, write_run
from whoknows.progress import notice
from whoknows.report.tables import check_format, write_table
from whoknows.routers.base import PERIODS, Run
from whoknows.store.layout import check_output
from whoknows.store.workspace import Workspace


def evaluate(
    models: Contenders | None = None,
    *,
    start: TimeLike | None = None,
    until: TimeLike | None = None,
    protocol: str = "live",
    train_from: TimeLike | None = None,
    truth: str | None = None,
    refit: str | None = None,
    runs: Path | str | None = None,
    out: Path | str | None = None,
    cluster: str | None = None,
    workspace: Path | str = ".whoknows",
) -> pl.DataFrame:
    """Backtest routers on the questions asked in [start, until), with one row for each.

    A model is a name or `module:Class`, with any `:key=value` settings, a class, an instance or a
    run file. The defaults are live, recent, indegree and tcte-qr. `refit` is day, week or month.
    `runs` is a folder for `<model>.trec` files, and `out` a .csv, .md or .tex file for the table.
    `cluster` is the address of a Dask scheduler.
    """
    contenders, store = router_names(models), Workspace(workspace)
    files = [model for model in contenders.values() if isinstance(model, Path)]
    written = {}
    if runs is not None:
        folder = check_output(runs, folder=True)
        written = {
            name: check_output(run_file(folder, name), *files)
            for name, model in contenders.items()
            if not isinstance(model, Path)
        }
    if out is not None:
        check_format(check_output(out, *files))
    trial = plan_trial(store, start, until, protocol=protocol, train_from=train_from, truth=truth)
    # Run files are of use without labels: someone else may hold those.
    if not written or not trial.rows:
        trial.require_scored()
    results = backtested(store, trial, contenders, refit, cluster)
    for name, path in written.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_run(path, trial.timeline, results[name], name)
    if not len(trial.scored):
        notice(f"The runs are written, but no question {trial.dates} can be scored.")
    elif protocol == "paper":
        notice(
            f"The paper protocol keeps {trial.kept:.0%} of the solved questions: "
            f"those won by someone with {PAPER_MIN_ANSWERS} or more training answers."
        )
    table = compare(trial, results)
    if out is not None:
        write_table(table, out)
    return table


def export_task(
    out: Path | str,
    *,
    models: Contenders | None = None,
    start: TimeLike | None = None,
    until: TimeLike | None = None,
    protocol: str = "live",
    train_from: TimeLike | None = None,
    truth: str | None = None,
    workspace: Path | str = ".whoknows",
) -> dict[str, Any]:
    """Write the task that `evaluate` would set into the folder `out`, and describe it.

    The runs of any `models` are written too, without the people whom the truth takes out.
    """
    folder, store = check_output(out, folder=True), Workspace(workspace)
    if folder.exists() and any(folder.iterdir()) and not (folder / task.MANIFEST).exists():
        raise WhoknowsError(f"{folder} holds other files: export the task to a folder of its own.")
    contenders = {} if models is None else router_names(models)
    files = [model for model in contenders.values() if isinstance(model, Path)]
    for file in files:
        if file.resolve().parent == (folder / "runs").resolve():
            raise WhoknowsError(f"{file} is an input, and could be overwritten: move it elsewhere.")
    trial = plan_trial(store, start, until, protocol=protocol, train_from=train_from, truth=truth)
    trial.require_scored()
    manifest = task.write_task(folder, trial, backtested(store, trial, contenders))
    if manifest["restricted"]:
        notice(f"The text of {manifest['restricted']:,} restricted threads is left out.")
    return manifest


def backtested(
    workspace: Workspace,
    trial: Trial,
    contenders: dict[str, Contender],
    refit: str | None = None,
    cluster: str | None = None,
) -> dict[str, Run]:
    """Each contender's run. The user is told how the routers were trained."""
    if refit is not None:
        one_of("refit period", refit, tuple(PERIODS))
        if trial.protocol == "paper":
            raise WhoknowsError("The paper protocol never refits: leave out --refit.")
    with parallel.cluster(cluster):
        runs, notices = run_routers(workspace, trial, contenders, refit)
    for message in notices:
        notice(message)
    return runs
