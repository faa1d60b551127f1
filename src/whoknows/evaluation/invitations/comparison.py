"""Several responders measured on the same splits."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from whoknows.evaluation.invitations.splits import Split
from whoknows.metrics.ndcg import bytecup_scores, ndcg
from whoknows.metrics.pointwise import auc, log_loss, rmse
from whoknows.metrics.significance import wilcoxon
from whoknows.parallel import parallel_map
from whoknows.progress import notice
from whoknows.responders.cache import PredictionCache
from whoknows.responders.data.entities import Array
from whoknows.responders.data.log import Log, Pairs
from whoknows.responders.registry import create
from whoknows.specs import Spec

CUTOFFS = (5, 10)


@dataclass(frozen=True)
class Holdout:
    """A split, encoded once for all the models."""

    log: Log
    pairs: Pairs
    labels: Array

    @classmethod
    def of(cls, split: Split) -> "Holdout":
        """Encode a split. The held-out labels never reach the log."""
        log = Log.encode(split.train)
        return cls(log, log.ask(split.test, None, None), split.test["label"].to_numpy())

    @cached_property
    def lists(self) -> Array:
        """The list that each held-out row is ranked in."""
        return self.pairs.of(self.log.ranked_for)

    def measure(self, chances: Array, cutoffs: tuple[int, ...]) -> dict[str, float | None]:
        """Score predictions for the held-out rows."""
        lists, labels = self.lists, self.labels
        figures: dict[str, float | None] = {
            "bytecup": float(bytecup_scores(lists, labels, chances).mean()),
            **{f"ndcg@{k}": float(ndcg(lists, labels, chances, (k,)).mean()) for k in cutoffs},
        }
        if self.log.binary:
            return figures | {"auc": auc(labels, chances), "log_loss": log_loss(labels, chances)}
        low, high = self.log.scale
        return figures | {"rmse": rmse(labels, low + (high - low) * chances)}


def compare(
    holdouts: list[Holdout],
    models: Mapping[str, Spec],
    seed: int = 0,
    cache: PredictionCache | None = None,
    cutoffs: tuple[int, ...] = CUTOFFS,
) -> pl.DataFrame:
    """Return a row for each model: its mean figures over the holdouts, and its CPU seconds for one.

    `p_value` is a paired Wilcoxon test, over the lists, against the best ByteCup score. Work that
    the cache saved counts at what it first cost.
    """
    for spec in models.values():
        create(spec, seed)
    rows, by_list = [], []
    for name, spec in models.items():
        started, run = time.process_time(), partial(_run, spec, seed, cache)
        # A lone holdout stays outside the map, so that an ensemble's members can use it.
        results = parallel_map(run, holdouts) if len(holdouts) > 1 else [run(holdouts[0])]
        seconds = time.process_time() - started + sum(borrowed for _, borrowed in results)
        scored = [
            (holdout, chances) for holdout, (chances, _) in zip(holdouts, results, strict=True)
        ]
        figures = pl.DataFrame([holdout.measure(chances, cutoffs) for holdout, chances in scored])
        means = figures.cast(pl.Float64).mean().row(0, named=True)
        rows.append({"model": name, **means, "seconds": seconds / len(holdouts)})
        by_list.append(np.concatenate([bytecup_scores(t.lists, t.labels, c) for t, c in scored]))
        if len(models) > 1:
            notice(f"{name}: {means['bytecup']:.4f}")
    best = max(by_list, key=np.mean)
    p_values = [None if scores is best else wilcoxon(best, scores) for scores in by_list]
    return pl.DataFrame(rows).with_columns(p_value=pl.Series(p_values, dtype=pl.Float64))


def _run(
    spec: Spec, seed: int, cache: PredictionCache | None, holdout: Holdout
) -> tuple[Array, float]:
    model = create(spec, seed, cache).fit_log(holdout.log)
    return model.predict_pairs(holdout.pairs), model.all_borrowed_seconds
