"""From a public dump or archive to a table that others can reproduce."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from whoknows.api.operating.importing import import_posts
from whoknows.api.research.evaluating import backtested
from whoknows.errors import WhoknowsError
from whoknows.evaluation.backtest import Contenders, router_names
from whoknows.evaluation.benchmarks import BENCHMARKS, benchmark_named, fingerprint, versions
from whoknows.evaluation.comparison import compare
from whoknows.progress import notice
from whoknows.store.workspace import Workspace

DEFAULT_MODELS = ("live", "recent", "bm25", "bm25:half_life_days=120", "tcte-qr")


@dataclass(frozen=True)
class BenchmarkResult:
    """One table for each truth, and what is needed to tell whether another run is comparable."""

    name: str
    start: str
    until: str
    fingerprint: str
    versions: dict[str, str]
    tables: dict[str, pl.DataFrame]


def list_benchmarks() -> pl.DataFrame:
    """The named benchmarks, with their windows, truths and origins."""
    rows = [(b.name, b.start, b.until, list(b.truths), b.origin) for b in BENCHMARKS.values()]
    return pl.DataFrame(rows, ["name", "from", "until", "truths", "origin"], orient="row")


def benchmark(
    name: str,
    source: object = None,
    *,
    models: Contenders | None = None,
    refit: str | None = None,
    cluster: str | None = None,
) -> BenchmarkResult:
    """Import `source` afresh, and compare routers on the named benchmark's window.

    `source` is anything that `import_posts` takes. Without it, a Stack Exchange site's dump is
    downloaded. No saved model is used, so every router has its shipped settings.
    """
    chosen = benchmark_named(name)
    contenders = router_names(DEFAULT_MODELS if models is None else models)
    if source is None and chosen.site is None:
        raise WhoknowsError(f"Give the archive of {chosen.name}, which is at {chosen.origin}.")
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / "workspace"
        import_posts(chosen.site if source is None else source, workspace=path)
        store = Workspace(path)
        trials = chosen.trials(store.history())
        trials[0].require_scored()
        runs = backtested(store, trials[0], contenders, refit, cluster)
        tables = {trial.truth_kind: compare(trial, runs) for trial in trials if len(trial.scored)}
        for truth in set(chosen.truths) - set(tables):
            notice(f"No question has a right person under the truth {truth}.")
        digest = fingerprint(trials)
    return BenchmarkResult(chosen.name, chosen.start, chosen.until, digest, versions(), tables)
