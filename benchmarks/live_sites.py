"""The public communities that the live router is trained and measured on."""

import argparse
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from whoknows.api.operating.importing import import_posts
from whoknows.evaluation.benchmarks import BENCHMARKS, Benchmark
from whoknows.evaluation.protocols import Trial
from whoknows.routers.live.features.embeddings import Embeddings
from whoknows.routers.live.features.encoder import SHIPPED_MODEL
from whoknows.routers.live.training.fitting import TrainingSet, training_set
from whoknows.store.models import MANIFEST, load_model, save_model
from whoknows.store.workspace import Workspace

#: The sites whose questions are embedded, to train the features that embeddings give.
EMBEDDED = ("devops", "usrp")


@dataclass
class Site:
    benchmark: Benchmark
    data: Path | None
    work: Path

    @cached_property
    def trials(self) -> list[Trial]:
        """One for each truth. Without `data`, a Stack Exchange dump is downloaded."""
        benchmark, folder = self.benchmark, self.work / self.benchmark.name
        source = benchmark.find_in(self.data) if self.data else benchmark.site
        if source is None:
            raise SystemExit(f"Give a folder that holds {benchmark.name}, from {benchmark.origin}.")
        import_posts(source, workspace=folder)
        return benchmark.trials(Workspace(folder).history())

    @cached_property
    def embeddings(self) -> Embeddings | None:
        """The questions' embeddings. They take minutes, so they are kept in the work folder."""
        if self.benchmark.name not in EMBEDDED:
            return None
        folder = self.work / f"{self.benchmark.name}-embeddings"
        if not (folder / MANIFEST).exists():
            made = Embeddings.of(SHIPPED_MODEL, self.trials[0].timeline)
            save_model(folder, {}, {"vectors": made.vectors, "digests": made.digests})
        return Embeddings(SHIPPED_MODEL, **load_model(folder)[1])

    def training_set(self) -> TrainingSet:
        """Examples from before the window, labelled by what was visible when it began."""
        trial, name = self.trials[0], self.benchmark.site or self.benchmark.name
        return training_set(name, trial.timeline.before(trial.start), self.embeddings)


def site_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, nargs="?", help="holds a file for each benchmark")
    parser.add_argument("--sites", default=",".join(BENCHMARKS), help="some of the benchmarks")
    parser.add_argument("--work", type=Path, default=Path(".whoknows-benchmarks"))
    return parser


def sites(options: argparse.Namespace) -> list[Site]:
    options.work.mkdir(parents=True, exist_ok=True)
    return [Site(BENCHMARKS[name], options.data, options.work) for name in options.sites.split(",")]
