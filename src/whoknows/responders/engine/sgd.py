"""Stochastic gradient descent with Adam's step sizes.

A batch's gradient is gathered by entity before it is carried back to the features, so an implicit
set is walked once a batch and not once for each of its owner's rows.
"""

from collections.abc import Iterator

import numpy as np

from whoknows.jit.simd import width
from whoknows.responders.data.entities import Array
from whoknows.responders.engine import kernels
from whoknows.responders.engine.design import Design, Parameters, scores
from whoknows.responders.engine.objective import Objective
from whoknows.responders.engine.options import Options


def sgd(
    design: Design,
    objective: Objective,
    parameters: Parameters,
    penalties: Array,
    options: Options,
    rng: np.random.Generator,
) -> Iterator[None]:
    """Improve `parameters` by one epoch at each step. The learning rate falls linearly to zero."""
    batches = _deal(objective, options.batches, rng)
    vectors, size = parameters.vectors, width(options.width)
    shares = (penalties / len(batches)).astype(np.float32)
    moments = np.zeros((2 * len(vectors), len(size)), dtype=np.float32)
    gradients = np.empty_like(parameters.states)
    steps, step = options.iterations * len(batches), 0
    for _ in range(options.iterations):
        for turn in rng.permutation(len(batches)):
            batch, states = batches[turn], parameters.states
            row_gradients = batch.gradients(scores(batch.members, states) + parameters.intercept)
            remaining, step = 1 - step / steps, step + 1
            if parameters.biases:
                parameters.intercept -= (
                    remaining * float(row_gradients.mean()) / batch.curvature / 2
                )
            debias = np.sqrt(1 - kernels.SQUARE_DECAY**step) / (1 - kernels.MEAN_DECAY**step)
            gradients.fill(0)
            kernels.entity_gradients(batch.members, states, row_gradients, gradients, size)
            for block, own, features in design:
                kernels.adam_step(
                    *block.by_feature,
                    design.group_of[features],
                    shares,
                    parameters.free,
                    np.float32(options.learning_rate * remaining * debias),
                    states[own],
                    gradients[own],
                    vectors[features],
                    moments[2 * features.start : 2 * features.stop],
                    size,
                )
            parameters.states = design.states(vectors)
        yield


def _deal(objective: Objective, count: int, rng: np.random.Generator) -> list[Objective]:
    """Split the rows into batches. Ranking keeps each list whole, if there are enough lists."""
    distinct, unit = np.unique(objective.lists, return_inverse=True)
    if objective.task != "ranking" or len(distinct) < 8 * count:
        distinct = unit = np.arange(len(unit))
    batch = rng.permutation(len(distinct))[unit] % count
    return [objective.select(batch == number) for number in range(min(count, len(distinct)))]
