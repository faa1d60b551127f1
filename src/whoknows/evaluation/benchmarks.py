"""Named benchmarks: public communities, each with a fixed window and fixed truths."""

import hashlib
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from platform import python_version

import polars as pl

from whoknows.data.history import History
from whoknows.data.timeline import Timeline
from whoknows.data.times import micros
from whoknows.errors import WhoknowsError
from whoknows.evaluation.protocols import Trial, one_of
from whoknows.evaluation.task import visible_tables

_PACKAGES = ("whoknows", "numpy", "scipy", "polars", "numba")
_ROWS_AT_ONCE = 100_000
_SOLVED, _REPLIED = ("accepted",), ("any", "specialist")


@dataclass(frozen=True)
class Benchmark:
    """The questions asked in [start, until) in one community."""

    name: str
    origin: str  #: a Stack Exchange host, whose dump `import` can download, or a public archive
    start: str
    until: str
    truths: tuple[str, ...] = _SOLVED

    @property
    def site(self) -> str | None:
        """The host name, for a Stack Exchange site."""
        return self.origin if self.origin.endswith(".stackexchange.com") else None

    def find_in(self, folder: Path) -> Path:
        """The file or folder under `folder` that is named after this benchmark."""
        found = sorted(folder.rglob(f"{self.name}*"), key=lambda path: (len(path.parts), path))
        for path in found:
            if not path.name.removeprefix(self.name)[:1].isalnum():
                return path
        raise WhoknowsError(f"{folder} holds nothing named {self.name}: get it from {self.origin}.")

    def trials(self, history: History) -> list[Trial]:
        """One trial for each truth, the main one first."""
        timeline, window = Timeline.of(history), (micros(self.start), micros(self.until))
        return [Trial(timeline, *window, truth_kind=truth) for truth in self.truths]


def _site(name: str, start: str, until: str) -> Benchmark:
    return Benchmark(name, f"{name}.stackexchange.com", start, until)


def _archive(name: str, repository: str, start: str, until: str, *more: str) -> Benchmark:
    return Benchmark(name, f"github.com/{repository}", start, until, (*_REPLIED, *more))


BENCHMARKS = {
    benchmark.name: benchmark
    for benchmark in (
        _site("physics", "2017-07-01", "2018-01-01"),
        _site("history", "2021-01-01", "2023-01-01"),
        _site("ai", "2021-01-01", "2023-01-01"),
        _site("3dprinting", "2021-01-01", "2023-01-01"),
        _site("math", "2010-12-01", "2011-02-01"),
        _site("devops", "2019-07-01", "2020-10-01"),
        _archive("urho3d", "SirNate0/Urho3D-Discourse-Archive", "2019-01-01", "2021-01-01"),
        _archive(
            "bitcoin", "bitcoin-data/github-meta-backup", "2022-01-01", "2023-05-01", "handoff"
        ),
        _archive(
            "rust-chat", "Mark-Simulacrum/zulip_archive", "2021-02-01", "2021-07-01", "handoff"
        ),
        _archive("monday", "davidsimpsonapps/monday-community-archive", "2025-01-01", "2026-02-15"),
        _archive("titanium", "tidev/jira-archive", "2019-01-01", "2021-10-01"),
        _archive("usrp", "linux-mailinglist-archives", "2023-06-01", "2026-06-01"),
    )
}


def benchmark_named(name: str) -> Benchmark:
    """The benchmark with this name, in any letter case."""
    one_of("benchmark", name := name.strip().lower(), tuple(BENCHMARKS))
    return BENCHMARKS[name]


def fingerprint(trials: list[Trial]) -> str:
    """A digest of all that the figures rest on: the posts before the window's end, and the truths.

    It depends on neither the source's format nor the order of its rows.
    """
    digest, timeline = hashlib.sha256(), trials[0].timeline
    for name, table in visible_tables(timeline, trials[0].until).items():
        digest.update(name.encode())
        for part in table.sort(pl.col("^(visible_at|id|answer_id|value)$")).iter_slices(
            _ROWS_AT_ONCE
        ):
            times = pl.col(pl.Datetime).dt.epoch("us")
            digest.update(part.with_columns(times).write_ndjson().encode())
    for trial in trials:
        people = timeline.people.series().gather(trial.truth.person)
        digest.update(
            repr(sorted(zip(trial.truth.question.tolist(), people, strict=True))).encode()
        )
    return digest.hexdigest()[:16]


def versions() -> dict[str, str]:
    """The versions of Python and of the packages that compute the figures."""
    return {"python": python_version()} | {name: metadata.version(name) for name in _PACKAGES}
