"""AutoRec and CF-NADE: networks that complete one person's, or one question's, row of labels.

A row of the label matrix is almost all unknown, so it is held as a list of its known cells, and
the layers gather only the weights of those cells.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy.special import expit, logit, softmax

from whoknows.data.invitations import Role
from whoknows.responders.data.entities import Array, incidence, take
from whoknows.responders.data.log import OTHER, Log, Pairs
from whoknows.responders.models.neural.training import (
    Batch,
    Neural,
    NeuralSettings,
    Weights,
    in_slices,
    jax,
    jnp,
    optax,
)

_BATCHES = 8
#: Ratings with more distinct values than this are rounded to this many levels.
_MOST_LEVELS = 11


class CompletionSettings(NeuralSettings):
    #: Whose row of labels the network reads and completes.
    by: Role = "person"
    epochs: PositiveInt = 20
    regularisation: NonNegativeFloat = 3.0


class _Completion(Neural):
    settings: CompletionSettings

    @abstractmethod
    def _start(self, columns: int, rng: np.random.Generator) -> Weights:
        """Return the first weights."""

    @abstractmethod
    def _conceal(self, owners: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return each cell's weight as an input and as a target, for one step."""

    @abstractmethod
    def _loss(self, weights: Weights, *batch: Any, rows: int) -> Any:
        """Return the loss of a batch of owners, columns, labels, input and target weights."""

    def _fit(self, log: Log) -> None:
        by, rng = self.settings.by, np.random.default_rng(self.seed)
        _, owner = np.unique(log.pairs.of(by), return_inverse=True)
        columns = log.pairs.of(OTHER[by])
        # Owners are dealt out from the busiest down, so that the batches are of similar size.
        place = np.argsort(np.argsort(-np.bincount(owner), kind="stable"))[owner]
        parts = [np.flatnonzero(place % _BATCHES == part) for part in range(_BATCHES)]
        parts = [part for part in parts if len(part)]
        longest, rows = max(map(len, parts)), int(place.max()) // _BATCHES + 1

        def epoch() -> Iterator[Batch]:
            for turn in rng.permutation(len(parts)):
                cells = parts[turn]
                owners = (place[cells] // _BATCHES).astype(np.int32)
                shown, target = (w.astype(np.float32) for w in self._conceal(owners, rng))
                batch = owners, columns[cells], log.label[cells], shown, target
                yield tuple(np.pad(values, (0, longest - len(cells))) for values in batch)

        def loss(weights: Weights, *batch: Any) -> Any:
            return self._loss(weights, *batch, rows=rows) * len(parts) / len(log)

        self._train(self._start(len(log.entities[OTHER[by]]), rng), loss, epoch, len(parts))


class AutoRecSettings(CompletionSettings):
    #: The share of a row's labels that is hidden from the encoder at each step.
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.25


class AutoRec(_Completion):
    """AutoRec (the survey's section V-A): sigmoid(W sigmoid(V r + mu) + b), scored on known cells.

    Labels enter centred on their mean, so an ignored invitation differs from none. With dropout
    only the hidden cells are scored, which stops the network from copying its input.
    """

    settings_type = AutoRecSettings
    settings: AutoRecSettings

    def _start(self, columns: int, rng: np.random.Generator) -> Weights:
        hidden = self.settings.hidden
        return {
            "encoder": rng.normal(0, 0.03, (columns, hidden)),
            "decoder": rng.normal(0, 0.03, (columns, hidden)),
            # The penalty pulls each column's weights to these shared ones, and not to zero.
            "encoder_bias": rng.normal(0, 0.3, hidden),
            "decoder_bias": rng.normal(0, 0.3, hidden),
            "hidden_bias": np.zeros(hidden),
            "offsets": np.zeros(columns),
            "output_bias": logit(self.log.rate),
        }

    def _conceal(self, owners: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        dropout = self.settings.dropout
        hidden = rng.random(len(owners)) < dropout
        return ~hidden / (1 - dropout), hidden / dropout if dropout else ~hidden

    def _loss(self, weights: Weights, *batch: Any, rows: int) -> Any:
        owners, columns, labels, shown, target = batch
        inputs = (shown * (labels - self.log.rate))[:, None]
        encoded = (weights["encoder"][columns] + weights["encoder_bias"]) * inputs
        hidden = jax.nn.sigmoid(jax.ops.segment_sum(encoded, owners, rows) + weights["hidden_bias"])
        decoder = weights["decoder"][columns] + weights["decoder_bias"]
        scores = jnp.sum(decoder * (hidden[owners] - 0.5), axis=1) + weights["offsets"][columns]
        return target @ optax.sigmoid_binary_cross_entropy(scores + weights["output_bias"], labels)

    def _predict(self, pairs: Pairs) -> Array:
        weights, by = self.arrays, self.settings.by
        inputs = self.log.matrix(by, self.log.label - self.log.rate)
        encoded = inputs @ (weights["encoder"] + weights["encoder_bias"])

        def complete(part: slice) -> Array:
            owners, columns = pairs.of(by)[part], pairs.of(OTHER[by])[part]
            hidden = expit(take(encoded, owners) + weights["hidden_bias"])
            decoder = take(weights["decoder"], columns) + weights["decoder_bias"]
            scores = np.sum(decoder * (hidden - 0.5), axis=1) + take(weights["offsets"], columns)
            return expit(scores + weights["output_bias"])

        return in_slices(complete, len(pairs))


class CfNade(_Completion):
    """CF-NADE (the survey's section V-B): each label given those before it, in a random order.

    A step draws an order and a cut for each row, and predicts all that follows the cut from all
    that precedes it. A label's level shares the weights of the levels below it, in both layers,
    and the cost is the ordinal one, which for two levels is the plain likelihood.
    """

    settings_type = CompletionSettings

    @property
    def _levels(self) -> Array:
        levels = np.unique(np.append(self.log.label, [0, 1]))
        return levels if len(levels) <= _MOST_LEVELS else np.linspace(0, 1, _MOST_LEVELS)

    def _level_of(self, labels: Any) -> Any:
        return abs(labels[:, None] - self._levels).argmin(axis=1)

    def _start(self, columns: int, rng: np.random.Generator) -> Weights:
        levels, hidden = len(self._levels), self.settings.hidden
        shares = np.bincount(self._level_of(self.log.label), minlength=levels) + 1
        return {
            "encoder": rng.normal(0, 0.02, (columns, levels, hidden)),
            "decoder": rng.normal(0, 0.02, (columns, levels - 1, hidden)),
            "encoder_bias": rng.normal(0, 0.03, (levels, hidden)),
            "decoder_bias": rng.normal(0, 0.1, (levels - 1, hidden)),
            "hidden_bias": np.zeros(hidden),
            "offsets": np.zeros((columns, levels - 1)),
            "output_bias": np.diff(np.log(shares)),
        }

    def _conceal(self, owners: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        sizes = np.bincount(owners)
        order = np.argsort(owners + rng.random(len(owners)))
        position = np.argsort(order) - (np.cumsum(sizes) - sizes)[owners]
        cut = rng.integers(np.maximum(sizes, 1))[owners]
        return position < cut, (position >= cut) * sizes[owners] / (sizes[owners] - cut)

    def _loss(self, weights: Weights, *batch: Any, rows: int) -> Any:
        owners, columns, labels, shown, target = batch
        level = self._level_of(labels)
        encoded = (weights["encoder"] + weights["encoder_bias"]).cumsum(axis=1)[columns, level]
        summed = jax.ops.segment_sum(encoded * shown[:, None], owners, rows)
        hidden = jnp.tanh(summed + weights["hidden_bias"])[owners]
        decoder = weights["decoder"][columns] + weights["decoder_bias"]
        rises = jnp.sum(decoder * hidden[:, None], axis=2) + weights["offsets"][columns]
        scores = jnp.pad(rises + weights["output_bias"], ((0, 0), (1, 0))).cumsum(axis=1)
        # The true level should beat all those below it, the next one down likewise, and so upwards.
        downwards = jax.lax.cumlogsumexp(scores, axis=1) - scores
        upwards = jax.lax.cumlogsumexp(scores, axis=1, reverse=True) - scores
        steps = np.arange(scores.shape[1])
        cost = downwards * (steps <= level[:, None]) + upwards * (steps >= level[:, None])
        return target @ cost.sum(axis=1)

    def _predict(self, pairs: Pairs) -> Array:
        weights, by, log, levels = self.arrays, self.settings.by, self.log, self._levels
        table = (weights["encoder"] + weights["encoder_bias"]).cumsum(axis=1)
        table = table.reshape(-1, table.shape[2])
        cells = log.pairs.of(OTHER[by]) * len(levels) + self._level_of(log.label)
        encoded = incidence(log.pairs.of(by), cells, (len(log.entities[by]), len(table))) @ table

        def complete(part: slice) -> Array:
            owners, columns = pairs.of(by)[part], pairs.of(OTHER[by])[part]
            hidden = np.tanh(take(encoded, owners) + weights["hidden_bias"])
            decoder = take(weights["decoder"], columns) + weights["decoder_bias"]
            rises = np.sum(decoder * hidden[:, None], axis=2) + take(weights["offsets"], columns)
            scores = np.pad(rises + weights["output_bias"], ((0, 0), (1, 0))).cumsum(axis=1)
            return softmax(scores, axis=1) @ levels

        return in_slices(complete, len(pairs))
