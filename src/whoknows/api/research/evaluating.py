"""Backtesting routers on a workspace's own history."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from whoknows import parallel
from whoknows.data.times import TimeLike
from whoknows.evaluation.backtest import plan_trial, router_names, run_routers
from whoknows.evaluation.comparison import compare
from whoknows.evaluation.protocols import PAPER_MIN_ANSWERS
from whoknows.evaluation.trec import write_run
from whoknows.progress import notice
from whoknows.report.tables import check_format, write_table
from whoknows.store.workspace import Workspace


def evaluate(
    models: str | Sequence[str] | None = None,
    *,
    start: TimeLike | None = None,
    until: TimeLike | None = None,
    protocol: str = "live",
    train_from: TimeLike | None = None,
    truth: str = "accepted",
    runs: Path | str | None = None,
    out: Path | str | None = None,
    cluster: str | None = None,
    workspace: Path | str = ".whoknows",
) -> pl.DataFrame:
    """Backtest routers on the questions asked in [start, until), with one row for each.

    The default models are live, recent, indegree and tcte-qr.
    `runs` is a folder for `<model>.trec` files, and `out` a .csv, .md or .tex file for the table.
    `cluster` is the address of a Dask scheduler.
    """
    names, store = router_names(models), Workspace(workspace)
    if out is not None:
        check_format(Path(out))
    trial = plan_trial(store, start, until, protocol=protocol, train_from=train_from, truth=truth)
    # Run files are of use without labels: someone else may hold those.
    if runs is None or not trial.rows:
        trial.require_scored()
    if runs is not None:
        Path(runs).mkdir(parents=True, exist_ok=True)
    with parallel.cluster(cluster):
        results, notices = run_routers(store, trial, names)
    for message in notices:
        notice(message)
    if runs is not None:
        for name, run in results.items():
            write_run(Path(runs) / f"{name}.trec", trial.timeline, run, name)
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
