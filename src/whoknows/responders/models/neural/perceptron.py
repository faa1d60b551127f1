"""Team 2's network: one hidden layer of ReLUs with dropout, trained by Adam."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.special import expit, logit

from whoknows.responders.data.entities import Array
from whoknows.responders.data.log import Log, Pairs
from whoknows.responders.features.inputs import Input, describe, describe_rows, fit_scaling, scaled
from whoknows.responders.features.statistics import statistic_folds
from whoknows.responders.models.neural.training import (
    Batch,
    Neural,
    NeuralSettings,
    Weights,
    batch_shape,
    glorot,
    optax,
    shuffled,
)


class PerceptronSettings(NeuralSettings):
    inputs: Annotated[tuple[Input, ...], Field(min_length=1)] = (
        "rates",
        "structure",
        "side",
        "svd",
    )
    hidden: PositiveInt = 128
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.75
    learning_rate: PositiveFloat = 0.005


def _scores(weights: Weights, columns: Any, kept: Any = 1.0) -> Any:
    hidden = columns @ weights["hidden"] + weights["hidden_bias"]
    return (hidden * (hidden > 0) * kept) @ weights["output"] + weights["output_bias"]


class Perceptron(Neural):
    """A network on the same kinds of input as the trees."""

    settings_type = PerceptronSettings
    settings: PerceptronSettings

    def _fit(self, log: Log) -> None:
        settings, rng = self.settings, np.random.default_rng(self.seed)
        columns = describe_rows(settings.inputs, log, statistic_folds(log, self.seed))
        self.arrays["scaling"] = fit_scaling(columns)
        columns, shape = scaled(columns, self.arrays["scaling"]), batch_shape(len(log), 1024)
        weights = {
            "hidden": glorot(rng, columns.shape[1], settings.hidden),
            "hidden_bias": np.zeros(settings.hidden),
            "output": rng.normal(0, 0.01, settings.hidden),
            "output_bias": logit(log.rate),
        }

        def epoch() -> Iterator[Batch]:
            for rows in shuffled(len(log), shape, rng):
                kept = rng.random((len(rows), settings.hidden), np.float32) >= settings.dropout
                yield columns[rows], kept, log.label[rows]

        def loss(weights: Weights, columns: Any, kept: Any, labels: Any) -> Any:
            scores = _scores(weights, columns, kept / (1 - settings.dropout))
            return optax.sigmoid_binary_cross_entropy(scores, labels).mean()

        self._train(weights, loss, epoch, shape[0])

    def _predict(self, pairs: Pairs) -> Array:
        columns = describe(self.settings.inputs, self.log, pairs)
        return expit(_scores(self.arrays, scaled(columns, self.arrays["scaling"])))
