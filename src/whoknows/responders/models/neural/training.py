"""JAX, and the training loop that the neural models share."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from whoknows.errors import require
from whoknows.progress import progress
from whoknows.responders.base import Responder, Settings, diverged
from whoknows.responders.data.entities import Array

jax: Any = require("jax", "neural")
jnp: Any = require("jax.numpy", "neural")
optax: Any = require("optax", "neural")

Weights = dict[str, Any]
Batch = tuple[Array, ...]


class NeuralSettings(Settings):
    hidden: PositiveInt = 32
    epochs: PositiveInt = 10
    learning_rate: PositiveFloat = 0.01
    #: The L2 penalty, against the loss summed over all the rows.
    regularisation: NonNegativeFloat = 1.0


class Neural(Responder):
    """A responder whose weights are trained by Adam, and kept as NumPy arrays."""

    settings: NeuralSettings

    def _train(
        self,
        weights: Weights,
        loss: Callable[..., Any],
        epoch: Callable[[], Iterable[Batch]],
        steps_per_epoch: int,
    ) -> None:
        """Minimise `loss(weights, *batch)`, a mean over rows. Names in "bias" go unpenalised."""
        settings, rows = self.settings, len(self.log)
        steps = settings.epochs * steps_per_epoch
        adam = optax.adam(optax.cosine_decay_schedule(settings.learning_rate, steps))

        def penalised(weights: Weights, batch: Batch) -> Any:
            squares = sum(jnp.sum(w**2) for name, w in weights.items() if "bias" not in name)
            return loss(weights, *batch) + settings.regularisation / (2 * rows) * squares

        def step(weights: Weights, state: Any, batch: Batch) -> Any:
            value, gradients = jax.value_and_grad(penalised)(weights, batch)
            updates, state = adam.update(gradients, state)
            return optax.apply_updates(weights, updates), state, value

        weights = {name: jnp.asarray(np.asarray(w, np.float32)) for name, w in weights.items()}
        state, compiled = jax.jit(adam.init)(weights), jax.jit(step, donate_argnums=(0, 1))
        with progress(f"Training {self.name}", steps) as advance:
            for _ in range(settings.epochs):
                for batch in epoch():
                    weights, state, value = compiled(weights, state, batch)
                    if not np.isfinite(value):
                        raise diverged(self.name)
                    advance(1)
        self.arrays.update({name: np.asarray(w) for name, w in weights.items()})


def batch_shape(rows: int, largest: int) -> tuple[int, int]:
    """Return the number and size of batches. A small log still gets enough steps an epoch."""
    count = min(max(-(-rows // largest), 16), rows)
    return count, -(-rows // count)


def shuffled(rows: int, shape: tuple[int, int], rng: np.random.Generator) -> Array:
    """Return every row in batches of one size, so that the step compiles once. A few repeat."""
    return np.resize(rng.permutation(rows), shape)


def in_slices(compute: Callable[[slice], Any], rows: int, size: int = 8192) -> Array:
    """Join the results for consecutive slices of the rows, to bound memory."""
    slices: Iterator[slice] = (slice(start, start + size) for start in range(0, rows, size))
    return np.concatenate([np.asarray(compute(part)) for part in slices])


def glorot(rng: np.random.Generator, *shape: int) -> Array:
    """Return random weights scaled for a layer with the last two dimensions as its fan."""
    return rng.normal(0, np.sqrt(2 / sum(shape[-2:])), shape)
