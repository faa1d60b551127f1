"""Scoring runs, and comparing routers on the same questions."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whoknows.data.vocabulary import UNKNOWN
from whoknows.evaluation.protocols import Trial
from whoknows.metrics import ranks
from whoknows.metrics.significance import bootstrap_interval, wilcoxon, wilson_interval
from whoknows.routers.base import Run

#: The p-value under which a difference is called significant, as in the TCTE-QR paper.
SIGNIFICANCE = 0.01
CUTOFFS = (1, 3, 5, 10)
#: What each figure of `compare` means, for a reader who is no researcher.
MEANINGS = {
    "questions": "How many questions had a right person to find.",
    "mrr": "The average of 1 / the place of the first right person: 1 is always first, 0 never.",
    "p@1": "The share of questions whose first suggestion was a right person.",
    **{
        f"p@{k}": f"The share of questions with a right person among the first {k}."
        for k in CUTOFFS[1:]
    },
    "ndcg@10": "How near the first ten came to the best possible order, from 0 to 1.",
    "coverage": "Of the people who answered, the share who were ever among the first ten.",
    "ece@5": "How far the stated chances were from what happened, on average. Lower is better.",
    "kept": "The share of the questions with a right person that were scored.",
    "saw_future": "Whether a router from another package was found to use later posts.",
}

Measures = dict[str, NDArray[np.float64]]


def measures(trial: Trial, run: Run) -> Measures:
    """Each metric's value for each scored question."""
    hits = trial.truth.hits(run.people)[trial.scored]
    right = np.bincount(trial.truth.question)[trial.scored]
    return {
        "mrr": ranks.reciprocal_ranks(hits),
        **{f"p@{k}": ranks.found_within(hits, k) for k in CUTOFFS},
        "ndcg@10": ranks.hit_ndcg(hits, right, 10),
    }


def compare(trial: Trial, runs: Mapping[str, Run]) -> pl.DataFrame:
    """One row a router: means with 95% intervals, and paired tests on the reciprocal ranks.

    `p_value` compares a router with the best one, and `beats` lists those that it is
    significantly better than.
    """
    if not len(trial.scored):
        blank = dict.fromkeys(["mrr", *(f"p@{k}" for k in CUTOFFS)])
        return pl.DataFrame([{"model": name, "questions": 0, **blank} for name in runs])
    measured = {name: measures(trial, run) for name, run in runs.items()}
    verdicts = significance({name: values["mrr"] for name, values in measured.items()})
    rows = []
    for name, values in measured.items():
        row: dict[str, object] = {"model": name, "questions": len(trial.scored)}
        row |= {metric: float(series.mean()) for metric, series in values.items()}
        row["coverage"] = ranks.coverage(runs[name].people[:, :10], trial.replies.person)
        row |= {"ece@5": _calibration(trial, runs[name]), "kept": trial.kept}
        for metric, series in values.items():
            interval = wilson_interval if metric.startswith("p@") else bootstrap_interval
            row[f"{metric}_low"], row[f"{metric}_high"] = interval(series)
        rows.append(row | verdicts[name] | {"saw_future": runs[name].saw_future})
    types = {"ece@5": pl.Float64(), "p_value": pl.Float64(), "beats": pl.List(pl.String)}
    types["saw_future"] = pl.Boolean()
    return pl.DataFrame(rows, schema_overrides=types)


def significance(values: Mapping[str, NDArray[np.float64]]) -> dict[str, dict[str, object]]:
    """Each contender's `p_value` against the best, and whom it `beats`, from paired values."""
    best_first = sorted(values, key=lambda name: -values[name].mean())
    wins = {
        (a, b)
        for a, b in combinations(best_first, 2)
        if wilcoxon(values[a], values[b], higher=True) < SIGNIFICANCE
    }
    best = best_first[0]
    return {
        name: {
            "p_value": None if name == best else wilcoxon(values[best], values[name]),
            "beats": [other for other in values if (name, other) in wins],
        }
        for name in values
    }


def _calibration(trial: Trial, run: Run) -> float | None:
    """The calibration error of every question's top five against who answered it."""
    if run.probabilities is None:
        return None
    top = run.people[:, :5]
    listed = top != UNKNOWN
    return ranks.calibration_error(
        trial.replies.hits(top)[listed], run.probabilities[:, :5][listed]
    )
