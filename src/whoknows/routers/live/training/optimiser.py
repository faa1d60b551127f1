"""Fits the network with Adam: a softmax over each shortlist, and a logistic loss beside it."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from whoknows.errors import WhoknowsError
from whoknows.progress import progress
from whoknows.routers.live.ranker.network import ANSWERS, SCORE, Network, probability
from whoknows.routers.live.training.examples import Examples

_AT_ONCE = 128


@dataclass(frozen=True)
class Schedule:
    """How long and how hard to train."""

    steps: int = 8_000
    batch: int = 64
    rate: float = 3e-3
    weight_decay: float = 0.05
    #: The share of a question's inputs that are held at their means, drawn anew each time.
    dropout: float = 0.03
    #: The weight of the logistic loss.
    answering: float = 0.2
    #: A site is drawn in proportion to its number of examples to this power.
    site_power: float = 0.6


def untrained(sites: Sequence[Examples], hidden: Sequence[int], seed: int = 0) -> Network:
    """A random network, with its inputs scaled to these examples."""
    random = np.random.default_rng(seed)
    thinned = [slice(None, None, len(site) // 2000 + 1) for site in sites]
    rows = np.concatenate(
        [
            site.inputs[some][site.stands_for[some] > 0]
            for site, some in zip(sites, thinned, strict=True)
        ]
    )
    least, greatest = np.quantile(rows, [1e-4, 1 - 1e-4], axis=0)
    spread = rows.mean(axis=0, dtype=float), rows.std(axis=0, dtype=float) + 0.1
    sizes = [rows.shape[1], *hidden, 2]
    weights = [
        random.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in pairwise(sizes)
    ]
    biases = [np.zeros(size, np.float32) for size in sizes[1:]]
    biases[-1][ANSWERS] = -5.0
    return Network(weights, biases, np.array([least, *spread, greatest], np.float32))


def gradients(
    network: Network, batch: Examples, schedule: Schedule
) -> tuple[float, list[np.ndarray]]:
    """The mean loss of a batch, and its gradient for each of the weights and then the biases."""
    layers = network.activations(
        network.standardise(batch.inputs.reshape(-1, batch.inputs.shape[-1]))
    )
    outputs = layers[-1].reshape(*batch.merit.shape, 2)
    shares, total, scores = _softmax(outputs, batch)
    target = batch.merit
    odds, answering = outputs[..., ANSWERS], schedule.answering * batch.stands_for
    loss = (target * (np.log(total) - scores)).sum()
    loss += (answering * (np.logaddexp(0, odds) - odds * batch.answered)).sum()

    slope = np.empty_like(outputs)
    slope[..., SCORE] = shares / total * target.sum(axis=1, keepdims=True) - target
    slope[..., ANSWERS] = answering * (probability(odds) - batch.answered)
    slope = slope.reshape(-1, 2) / len(batch)
    of_weights, of_biases = [], []
    for depth in reversed(range(len(network.weights))):
        of_weights.append(layers[depth].T @ slope)
        of_biases.append(np.ones(len(slope), slope.dtype) @ slope)
        if depth:
            slope = slope @ network.weights[depth].T
            slope *= layers[depth] > 0
    return float(loss) / len(batch), [*of_weights[::-1], *of_biases[::-1]]


def learn(start: Network, sites: Sequence[Examples], schedule: Schedule, seed: int = 0) -> Network:
    """Train a copy of a network on the examples of one or more sites."""
    network, random = deepcopy(start), np.random.default_rng(seed)
    parameters = [*network.weights, *network.biases]
    means, squares = ([np.zeros_like(p) for p in parameters] for _ in range(2))
    shares = np.array([len(site) for site in sites]) ** schedule.site_power
    with progress("Training", schedule.steps) as advance:
        for step in range(1, schedule.steps + 1):
            counts = random.multinomial(schedule.batch, shares / shares.sum())
            batch = _batch(sites, counts, random)
            questions, columns = np.nonzero(
                random.random(batch.inputs[:, 0].shape) < schedule.dropout
            )
            batch.inputs[questions, :, columns] = network.inputs[1, columns, None]
            loss, slopes = gradients(network, batch, schedule)
            if not np.isfinite(loss):
                raise WhoknowsError("Training diverged.")
            # A short warm-up, and then a straight line down to nothing.
            rate = schedule.rate * min(20 * step / schedule.steps, 1 - (step - 1) / schedule.steps)
            for value, slope, mean, square in zip(parameters, slopes, means, squares, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope * slope - square)
                unbiased = np.sqrt(square / (1 - 0.99**step)) * (1 - 0.9**step)
                value -= rate * mean / (unbiased + 1e-8)
            for weight in network.weights:
                weight *= 1 - rate * schedule.weight_decay
                # Weights of dead units shrink into subnormal numbers, which are very slow.
                weight[np.abs(weight) < 1e-12] = 0
            advance(1)
    return network


def taught_by(teachers: Sequence[Network], site: Examples) -> Examples:
    """The same questions, labelled by the teachers' average instead of by what happened.

    One network trained on these ranks like the whole committee, at the cost of one.
    """
    outputs = np.zeros((*site.merit.shape, 2), np.float32)
    for start in range(0, len(site), _AT_ONCE):
        inputs = site.inputs[start : start + _AT_ONCE]
        each = [teacher(inputs.reshape(-1, inputs.shape[-1])) for teacher in teachers]
        outputs[start : start + _AT_ONCE] = np.mean(each, axis=0).reshape(len(inputs), -1, 2)
    shares, total, _ = _softmax(outputs, site)
    return replace(site, answered=probability(outputs[..., ANSWERS]), merit=shares / total / 2)


def _softmax(outputs: np.ndarray, batch: Examples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each person's weighted exponential, each list's total of them, and the shifted scores."""
    scores = outputs[..., SCORE] - outputs[..., SCORE].max(axis=1, keepdims=True)
    shares = np.exp(scores) * batch.stands_for
    return shares, shares.sum(axis=1, keepdims=True) + 1e-30, scores


def _batch(sites: Sequence[Examples], counts: np.ndarray, random: np.random.Generator) -> Examples:
    drawn = zip(sites, counts, strict=True)
    return Examples.joined(
        [site.take(random.integers(len(site), size=n)) for site, n in drawn if n]
    )
