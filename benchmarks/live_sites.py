"""The real communities that the live router is trained and measured on."""

import argparse
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from whoknows.api.operating.importing import import_posts
from whoknows.data.timeline import Timeline
from whoknows.data.times import micros
from whoknows.evaluation.protocols import Trial
from whoknows.routers.live.retrieval.embeddings import Meanings
from whoknows.routers.live.retrieval.encoder import SHIPPED_MODEL
from whoknows.routers.live.router import LiveRouter
from whoknows.routers.live.training.fitting import Lesson, lesson
from whoknows.store.models import MANIFEST, load_model, save_model
from whoknows.store.workspace import Workspace

#: Each test window, with the MRR of a reference TCTE-QR (Surprise, igraph) refitted monthly.
WINDOWS = {
    "physics": ("2017-07-01", "2018-01-01", 0.130),
    "history": ("2021-01-01", "2023-01-01", 0.220),
    "ai": ("2021-01-01", "2023-01-01", 0.298),
    "3dprinting": ("2021-01-01", "2023-01-01", 0.349),
    "math": ("2010-12-01", "2011-02-01", 0.182),
    "devops": ("2019-07-01", "2020-10-01", 0.154),
    "forum": ("2019-01-01", "2021-01-01", None),
}
EMBEDDED = ("physics", "devops")


@dataclass
class Site:
    name: str
    data: Path
    work: Path

    @cached_property
    def workspace(self) -> Workspace:
        forum = self.data / "forums" / "urho3d-topics.jsonl.gz"
        source = forum if self.name == "forum" else self.data / "sites" / f"{self.name}.parquet"
        import_posts(source, workspace=self.work / self.name)
        return Workspace(self.work / self.name)

    @cached_property
    def trial(self) -> Trial:
        start, until = map(micros, WINDOWS[self.name][:2])
        truth = "any" if self.name == "forum" else "accepted"
        return Trial(Timeline.of(self.workspace.history()), start, until, truth_kind=truth)

    @cached_property
    def meanings(self) -> Meanings | None:
        """The questions' embeddings. They take minutes, so they are kept in the work folder."""
        if self.name not in EMBEDDED:
            return None
        folder = self.workspace.path / "embedded"
        if not (folder / MANIFEST).exists():
            made = Meanings.of(SHIPPED_MODEL, self.trial.timeline)
            save_model(folder, {}, {"vectors": made.vectors, "digests": made.digests})
        return Meanings(SHIPPED_MODEL, **load_model(folder)[1])

    def embedding_router(self) -> LiveRouter:
        router = LiveRouter(embeddings=SHIPPED_MODEL if self.meanings else None)
        router.meanings = self.meanings
        return router

    def lesson(self) -> Lesson:
        """Examples from before the window, labelled by what was visible when it began."""
        name = "Urho3D forum" if self.name == "forum" else f"{self.name}.stackexchange.com"
        return lesson(name, self.trial.timeline.before(self.trial.start), self.meanings)


def site_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds sites/*.parquet and forums/")
    parser.add_argument("--work", type=Path, default=Path(".whoknows-benchmarks"))
    return parser


def sites(options: argparse.Namespace) -> list[Site]:
    return [Site(name, options.data, options.work) for name in WINDOWS]
