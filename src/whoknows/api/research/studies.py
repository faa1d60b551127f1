"""The TCTE-QR paper's studies, on any workspace or with the paper's own dates."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from whoknows import parallel
from whoknows.data.times import TimeLike, micros
from whoknows.errors import WhoknowsError
from whoknows.evaluation.protocols import one_of
from whoknows.evaluation.tcte.published import SITES, beside_published, paper_site
from whoknows.evaluation.tcte.studies import TITLES, Studies, run_studies
from whoknows.evaluation.tcte.windows import PAPER_DATES, PAPER_LAST_QUARTER, plan_setup
from whoknows.report.tables import SUFFIXES, write_table
from whoknows.routers.tcte.factorisation import Solver
from whoknows.store.layout import check_output
from whoknows.store.workspace import Workspace


def studies(
    only: Sequence[str] = (),
    *,
    start: TimeLike | None = None,
    until: TimeLike | None = None,
    train_from: TimeLike | None = None,
    truth: str = "accepted",
    solver: str = "nmf",
    out: Path | str | None = None,
    cluster: str | None = None,
    workspace: Path | str = ".whoknows",
) -> Studies:
    """Run all of the paper's studies, or `only` some.

    By default the test quarter is the history's last, after up to four training years, and the
    solver is the authors'. `out` is a folder for each table as CSV, Markdown and LaTeX.
    """
    _check(out)
    dates = (train_from, start, until)
    return _written(_run(Workspace(workspace), only, dates, truth, solver, cluster), out)


def reproduce(
    dump: Path | str | None = None,
    *,
    site: str | None = None,
    only: Sequence[str] = (),
    solver: str = "nmf",
    out: Path | str | None = None,
    cluster: str | None = None,
    workspace: Path | str = ".whoknows",
) -> Studies:
    """Import `dump`, if given, and run the studies with the paper's own dates.

    For Super User, Server Fault and Ask Ubuntu each table gains `paper_` columns with the
    published figures. `site` names one of them where the dump does not.
    """
    _check(out)
    if site is not None and paper_site(site) is None:
        raise WhoknowsError(f"The paper has no site {site!r}: choose from {', '.join(SITES)}.")
    if dump is not None:
        from whoknows.api.operating.importing import import_posts

        import_posts(dump, workspace=workspace)
    store = Workspace(workspace)
    found = _run(store, only, PAPER_DATES, "accepted", solver, cluster, PAPER_LAST_QUARTER)
    if published := paper_site(site or store.site):
        for name, table in found.tables.items():
            found.tables[name] = beside_published(name, table, published)
    else:
        found.notes.append(
            f"The paper gives figures only for {', '.join(SITES)}: --site shows them."
        )
    return _written(found, out)


def _run(
    store: Workspace,
    only: Sequence[str],
    dates: Sequence[TimeLike | None],
    truth: str,
    solver: str,
    cluster: str | None,
    last_quarter: int | None = None,
) -> Studies:
    one_of("solver", solver, get_args(Solver))
    since, start, until = (None if time is None else micros(time) for time in dates)
    plan = plan_setup(
        store.history(), since, start, until, truth=truth, solver=solver, last_quarter=last_quarter
    )
    with parallel.cluster(cluster):
        return run_studies(plan, set([only] if isinstance(only, str) else only) or set(TITLES))


def _check(folder: Path | str | None) -> None:
    if folder is not None:
        check_output(folder, folder=True)


def _written(found: Studies, folder: Path | str | None) -> Studies:
    if folder is not None:
        for name, table in found.tables.items():
            for suffix in SUFFIXES:
                write_table(table, Path(folder) / f"{name}{suffix}")
    return found
