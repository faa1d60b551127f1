"""Match-SRNN (the survey's section V-C): a question's text matched against a person's."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveInt
from scipy.special import expit, logit

from whoknows.errors import WhoknowsError
from whoknows.responders.data.entities import Array
from whoknows.responders.data.log import ROLES, Log, Pairs
from whoknows.responders.models.neural.training import (
    Batch,
    Neural,
    NeuralSettings,
    Weights,
    batch_shape,
    glorot,
    in_slices,
    jax,
    jnp,
    optax,
    shuffled,
)


class MatchSettings(NeuralSettings):
    text: Literal["words", "characters"] = "words"
    #: How many tokens of each text are read. Time grows with its square.
    length: Annotated[int, Field(ge=1, le=256)] = 8
    embedding: PositiveInt = 16
    #: The number of slices in the tensor layer.
    slices: PositiveInt = 4
    hidden: PositiveInt = 4
    epochs: PositiveInt = 2


def interactions(weights: Weights, first: Any, second: Any) -> Any:
    """The tensor layer, relu(u' T v + W [u; v] + b), as first by second by batch by slice."""
    u, v = weights["embeddings"][first], weights["embeddings"][second]
    bilinear = jnp.einsum("bicf,bjf->ijbc", jnp.einsum("bie,cef->bicf", u, weights["tensor"]), v)
    from_first = jnp.einsum("bie,ec->ibc", u, weights["linear"][0])[:, None]
    from_second = jnp.einsum("bje,ec->jbc", v, weights["linear"][1])[None]
    return jax.nn.relu(bilinear + from_first + from_second + weights["tensor_bias"])


def spatial_gru(weights: Weights, grid: Any) -> Any:
    """Return the state of every cell, each from the cells above, to the left and diagonally."""
    hidden = weights["candidate"].shape[1]

    def cell(left: Any, inputs: Any) -> Any:
        top, diagonal, signal = inputs
        earlier = jnp.concatenate([left, top, diagonal], axis=1)
        gates = jnp.concatenate([earlier, signal], axis=1) @ weights["gates"] + weights["gate_bias"]
        reset = jax.nn.sigmoid(gates[:, : 3 * hidden])
        update = jax.nn.softmax(gates[:, 3 * hidden :].reshape(-1, 4, hidden), axis=1)
        mixed = jnp.concatenate([reset * earlier, signal], axis=1)
        candidate = jnp.tanh(mixed @ weights["candidate"] + weights["candidate_bias"])
        state = jnp.sum(update * jnp.stack([left, top, diagonal, candidate], axis=1), axis=1)
        return state, state

    def line(above: Any, signals: Any) -> Any:
        edge = jnp.zeros_like(above[0])
        diagonals = jnp.concatenate([edge[None], above[:-1]])
        _, states = jax.lax.scan(cell, edge, (above, diagonals, signals))
        return states, states

    return jax.lax.scan(line, jnp.zeros((*grid.shape[1:3], hidden)), grid)[1]


def match_scores(weights: Weights, first: Any, second: Any) -> Any:
    """Score pairs of zero-padded texts from the state of the cell where both end."""
    states = spatial_gru(weights, interactions(weights, first, second))
    ends = [jnp.maximum(jnp.sum(text > 0, axis=1) - 1, 0) for text in (first, second)]
    return states[ends[0], ends[1], jnp.arange(len(first))] @ weights["score"] + weights["bias"]


_compiled_scores = jax.jit(match_scores)


class MatchSrnn(Neural):
    """A tensor layer over every two tokens, a spatial GRU over that grid, and a linear score."""

    settings_type = MatchSettings
    settings: MatchSettings

    def _texts(self, pairs: Pairs) -> list[Array]:
        kind, length = self.settings.text, self.settings.length
        return [pairs.entities[role].tokens[kind].padded(length)[pairs.of(role)] for role in ROLES]

    def _fit(self, log: Log) -> None:
        settings, rng = self.settings, np.random.default_rng(self.seed)
        tokens = len(log.entities["question"].tokens[settings.text].vocabulary)
        if not tokens:
            raise WhoknowsError(f"{self.name} needs a {settings.text} column in the side tables.")
        size, slices, hidden = settings.embedding, settings.slices, settings.hidden
        weights = {
            "embeddings": rng.normal(0, 0.1, (tokens + 1, size)),
            "tensor": glorot(rng, slices, size, size),
            "linear": glorot(rng, 2, size, slices),
            "tensor_bias": np.full(slices, 0.1),
            "gates": glorot(rng, 3 * hidden + slices, 7 * hidden),
            "gate_bias": np.zeros(7 * hidden),
            "candidate": glorot(rng, 3 * hidden + slices, hidden),
            "candidate_bias": np.zeros(hidden),
            "score": rng.normal(0, 1, hidden),
            "bias": logit(log.rate),
        }
        first, second = self._texts(log.pairs)
        shape = batch_shape(len(log), 512)

        def epoch() -> Iterator[Batch]:
            for rows in shuffled(len(log), shape, rng):
                yield first[rows], second[rows], log.label[rows]

        def loss(weights: Weights, first: Any, second: Any, labels: Any) -> Any:
            scores = match_scores(weights, first, second)
            return optax.sigmoid_binary_cross_entropy(scores, labels).mean()

        self._train(weights, loss, epoch, shape[0])

    def _predict(self, pairs: Pairs) -> Array:
        texts, size = self._texts(pairs), 1024

        def score(part: slice) -> Any:
            # Every slice is filled out to one shape, so that it compiles once.
            filled = (np.resize(text[part], (size, text.shape[1])) for text in texts)
            return np.asarray(_compiled_scores(self.arrays, *filled))[: len(texts[0][part])]

        return expit(in_slices(score, len(pairs), size))
