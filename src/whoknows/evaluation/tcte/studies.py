"""The experiments of "Topic Community based Temporal Expertise for Question Routing"."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import polars as pl

from whoknows.data.timeline import Timeline
from whoknows.evaluation.comparison import SIGNIFICANCE, Measures, compare, measures, significance
from whoknows.evaluation.protocols import Trial, day, one_of
from whoknows.evaluation.tcte.windows import ENOUGH_QUARTERS, StudyPlan
from whoknows.metrics.significance import wilcoxon
from whoknows.parallel import parallel_map
from whoknows.progress import progress
from whoknows.routers.base import Run
from whoknows.routers.batch import answer_counts
from whoknows.routers.registry import create_router
from whoknows.routers.tcte.activity import activity
from whoknows.routers.tcte.router import TopicSettings, find_topics
from whoknows.topics.communities import ALGORITHMS
from whoknows.topics.graph import TagGraph
from whoknows.topics.robustness import perturbed_distances, rewired

TITLES = {
    "summary": "The training data (Table 1)",
    "routers": "Routers on the test quarter (Table 2)",
    "density": "Density of the activity matrix (Table 3)",
    "rewiring": "TCTE-QR on the real and the rewired tag graph (Table 4)",
    "baselines": "Routers without discounting, over the quarters (Table 5)",
    "robustness": "Variation of information under perturbation (Fig. 6)",
    "algorithms": "Community detection algorithms (Table 6)",
}
METRICS = ("mrr", "p@5", "p@10")
LEVELS, REPEATS = 20, 10

_FACTORISED = ("t-mf", "tc-qr", "tcte-qr")
_COMPARED = ("random", "indegree", "zscore", *_FACTORISED, "recent", "t-bger")
_REWIRED = " (rewired)"
_UNDISCOUNTED = ("indegree", "zscore", "t-mf", "tc-qr" + _REWIRED, "tc-qr")
_DISCOUNTED = ("tcte-qr", "tcte-qr" + _REWIRED)


@dataclass(frozen=True)
class Studies:
    """One table for each study that was run, and notes on the dates and what was left out."""

    tables: dict[str, pl.DataFrame]
    notes: list[str]


def run_studies(plan: StudyPlan, names: Collection[str] = tuple(TITLES)) -> Studies:
    """Run the named studies, in the paper's order."""
    for name in names:
        one_of("study", name, tuple(TITLES))
    bench, tables = _Bench(plan), {}
    with progress("Running the studies", len(names)) as advance:
        for name in filter(names.__contains__, TITLES):
            tables[name] = getattr(bench, name)()
            advance(1)
    return Studies({name: t for name, t in tables.items() if t is not None}, bench.notes)


class _Bench:
    """One method for each study. They share the quarters' runs, and the notes."""

    def __init__(self, plan: StudyPlan) -> None:
        self.plan, self.trial, self.training = plan, plan.trial, plan.training
        self.notes = [
            f"Training starts on {day(self.training.asked_at[0])[:10]}, and the test runs "
            f"{self.trial.dates}, with the {plan.solver.upper()} solver. The protocol keeps "
            f"{self.trial.kept:.0%} of the solved questions ({len(self.trial.scored):,})."
        ]

    def _run(self, trial: Trial, label: str, **settings: object) -> Run:
        name = label.removesuffix(_REWIRED)
        if name in _FACTORISED:
            settings["solver"] = self.plan.solver
        if name != label:
            settings["rewire"] = True
        return trial.run(create_router(name, **settings))

    @cached_property
    def _graph(self) -> TagGraph | None:
        graph = TagGraph.of(self.training)
        if len(graph.weights):
            return graph
        self.notes.append("No two tags share five questions, so the graph's studies are left out.")
        return None

    def summary(self) -> pl.DataFrame:
        counts = {
            "questions": len(self.training.asked_at),
            "answers": len(self.training.answered_at),
            "answerers": int(np.count_nonzero(answer_counts(self.training))),
            "tags": len(self.training.tags),
        }
        return pl.DataFrame({"what": list(counts), "count": list(counts.values())})

    def routers(self) -> pl.DataFrame:
        runs = parallel_map(lambda name: self._run(self.trial, name), _COMPARED)
        return _brief(compare(self.trial, dict(zip(_COMPARED, runs, strict=True))))

    def density(self) -> pl.DataFrame:
        tags = np.arange(len(self.training.tags), dtype=np.int32)
        topics = find_topics(self.training, TopicSettings())[1]
        return pl.DataFrame(
            {
                "matrix": ["people by tags", "people by topics"],
                "columns": [len(tags), len(topics)],
                "density": [_density(self.trial, self.training, s) for s in (tags, topics.of_tag)],
            }
        )

    @cached_property
    def _quarters(self) -> dict[str, list[Measures]]:
        """Each contender's measures in each quarter."""
        trials, notes = self.plan.quarters()
        self.notes += notes
        labels = (*_UNDISCOUNTED, *_DISCOUNTED)

        def measure(job: tuple[str, int]) -> Measures:
            label, trial = job[0], trials[job[1]]
            found = measures(trial, self._run(trial, label))
            return found | (_structure(trial, _REWIRED in label) if label in _DISCOUNTED else {})

        found = iter(parallel_map(measure, product(labels, range(len(trials)))))
        return {label: [next(found) for _ in trials] for label in labels}

    def _by_quarter(self, label: str, metric: str) -> np.ndarray:
        return np.array([quarter[metric].mean() for quarter in self._quarters[label]])

    def _by_question(self, label: str, metric: str) -> np.ndarray:
        return np.concatenate([quarter[metric] for quarter in self._quarters[label]])

    def rewiring(self) -> pl.DataFrame | None:
        if self._graph is None:
            return None
        rows = []
        for metric in ("modularity", "density", *METRICS):
            real, null = (self._by_quarter(label, metric) for label in _DISCOUNTED)
            pooled = [self._by_question(label, metric) for label in _DISCOUNTED]
            rows.append(
                {
                    "measure": metric,
                    "real": real.mean(),
                    "rewired": null.mean(),
                    "quarters": len(real),
                    "p_quarters": (p := wilcoxon(real, null)),
                    "p_questions": wilcoxon(*pooled) if metric in METRICS else None,
                    "significant": p < SIGNIFICANCE if len(real) >= ENOUGH_QUARTERS else None,
                }
            )
        return pl.DataFrame(rows)

    def baselines(self) -> pl.DataFrame | None:
        if self._graph is None:
            return None
        verdicts = significance({name: self._by_question(name, "mrr") for name in _UNDISCOUNTED})
        real = self._by_quarter("tc-qr", "mrr")
        rows = [
            {"model": name}
            | {metric: self._by_quarter(name, metric).mean() for metric in METRICS}
            | {
                "p_quarters": None
                if name == "tc-qr"
                else wilcoxon(real, self._by_quarter(name, "mrr")),
                "beats": verdicts[name]["beats"],
            }
            for name in _UNDISCOUNTED
        ]
        return pl.DataFrame(rows, schema_overrides={"beats": pl.List(pl.String)})

    def robustness(self) -> pl.DataFrame | None:
        if self._graph is None:
            return None
        graphs = {"real": self._graph, "null": rewired(self._graph)}

        def level(step: int) -> dict[str, float]:
            row, seeds = {"rewired": step / LEVELS}, range(step * REPEATS, (step + 1) * REPEATS)
            for name, graph in graphs.items():
                distances = np.array(perturbed_distances(graph, step / LEVELS, seeds))
                row |= {name: distances.mean(), f"{name}_sd": distances.std(ddof=1)}
            return row

        return pl.DataFrame(parallel_map(level, range(1, LEVELS + 1)))

    def algorithms(self) -> pl.DataFrame | None:
        if self._graph is None:
            return None

        def attempt(algorithm: str) -> tuple[Run, int, float]:
            graph, topics = find_topics(
                self.training, TopicSettings.model_validate({"algorithm": algorithm})
            )
            run = self._run(self.trial, "tcte-qr", algorithm=algorithm)
            return run, len(topics), graph.modularity(topics.of_tag[graph.tags])

        runs, counts, modularities = zip(*parallel_map(attempt, ALGORITHMS), strict=True)
        table = _brief(compare(self.trial, dict(zip(ALGORITHMS, runs, strict=True))))
        return table.select(
            pl.col("model").alias("algorithm"),
            pl.Series("topics", counts),
            pl.Series("modularity", modularities),
            pl.exclude("model"),
        )


def _brief(comparison: pl.DataFrame) -> pl.DataFrame:
    return comparison.select("model", *METRICS, "mrr_low", "mrr_high", "beats")


def _density(trial: Trial, training: Timeline, subject_of: np.ndarray) -> float:
    """The share of the candidates' cells that are known."""
    assert trial.candidates is not None
    matrix = activity(training, subject_of, eligible=trial.candidates)
    return matrix.nnz / max(int(trial.candidates.sum()) * matrix.shape[1], 1)


def _structure(trial: Trial, rewire: bool) -> Measures:
    training = trial.timeline.before(trial.start)
    graph, topics = find_topics(training, TopicSettings(rewire=rewire))
    return {
        "modularity": np.array([graph.modularity(topics.of_tag[graph.tags])]),
        "density": np.array([_density(trial, training, topics.of_tag)]),
    }
