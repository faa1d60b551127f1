"""Gradient boosted trees (the survey's section IV), by XGBoost."""

from typing import Annotated, Any, Literal

import numpy as np
import xgboost
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import expit, logit

from whoknows.parallel import cores
from whoknows.responders.base import Responder, Settings
from whoknows.responders.data.entities import Array
from whoknows.responders.data.log import Log, Pairs
from whoknows.responders.data.preferences import calibrated, fit_calibration
from whoknows.responders.features.inputs import Input, describe, describe_rows
from whoknows.responders.features.statistics import statistic_folds

_BINS = 64


class TreeOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    trees: PositiveInt = 200
    depth: Annotated[int, Field(ge=1, le=24)] = 6
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.07
    #: The lambda and the gamma of equation 19.
    regularisation: PositiveFloat = 20.0
    leaf_cost: NonNegativeFloat = 0.0
    column_share: Annotated[float, Field(gt=0, le=1)] = 0.4


def grow(
    columns: Array,
    labels: Array,
    start: Array,
    options: TreeOptions,
    seed: int,
    lists: Array | None = None,
) -> Array:
    """Return, as bytes, trees that improve on the log odds `start`. With `lists` they rank."""
    parameters: dict[str, Any] = {
        "objective": "binary:logistic",
        "max_depth": options.depth,
        "eta": options.learning_rate,
        "lambda": options.regularisation,
        "gamma": options.leaf_cost,
        "colsample_bytree": options.column_share,
        "subsample": 0.8,
        "min_child_weight": min(10, len(labels) / 2000),
        "base_score": 0.5,
        "max_bin": _BINS,
        "nthread": cores(),
        "seed": seed,
    }
    if lists is not None:
        order = np.argsort(lists, kind="stable")
        columns, labels, start, lists = columns[order], labels[order], start[order], lists[order]
        parameters |= {"objective": "rank:pairwise", "lambdarank_pair_method": "mean"}
    rows = xgboost.QuantileDMatrix(
        columns, labels, base_margin=start, qid=lists, max_bin=_BINS, nthread=cores()
    )
    return np.frombuffer(xgboost.train(parameters, rows, options.trees).save_raw(), np.uint8)


def tree_scores(trees: Array, columns: Array, start: Array) -> Array:
    """Return `start` plus the trees' leaves."""
    booster = xgboost.Booster({"nthread": cores()}, model_file=bytearray(trees))
    return booster.inplace_predict(columns, base_margin=start, predict_type="margin")


class TreeSettings(Settings, TreeOptions):
    task: Literal["classification", "ranking"] = "classification"
    inputs: Annotated[tuple[Input, ...], Field(min_length=1)] = (
        "rates",
        "structure",
        "side",
        "deepwalk",
        "svd",
        "nmf",
        "tsne",
    )


class Trees(Responder):
    """Trees on out-of-fold statistics, side features and vectors of the invitation graph."""

    settings_type = TreeSettings
    settings: TreeSettings

    @property
    def _ranking(self) -> bool:
        return self.settings.task == "ranking"

    def _fit(self, log: Log) -> None:
        fold = statistic_folds(log, self.seed)
        columns = describe_rows(self.settings.inputs, log, fold, self._ranking)
        lists = log.lists if self._ranking else None
        trees = grow(columns, log.label, self._start(columns), self.settings, self.seed, lists)
        self.arrays["trees"] = trees
        if self._ranking:
            self.arrays["calibration"] = fit_calibration(self._scores(columns), log.label)

    def _predict(self, pairs: Pairs) -> Array:
        scores = self._scores(describe(self.settings.inputs, self.log, pairs, self._ranking))
        return calibrated(scores, self.arrays["calibration"]) if self._ranking else expit(scores)

    def _start(self, columns: Array) -> Array:
        return np.full(len(columns), logit(self.log.rate))

    def _scores(self, columns: Array) -> Array:
        return tree_scores(self.arrays["trees"], columns, self._start(columns))
