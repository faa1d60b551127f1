"""Fits the ranker with AdamW: a softmax over each shortlist, and a logistic loss beside it.

For each score s, for everyone and again for the specialists, and for each log odds z:

    loss = -sum(merit * log(exp(s) / sum(sample_weight * exp(s))))
           + odds_weight * sum(sample_weight * (log(1 + exp(z)) - outcome * z))
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from whoknows.errors import WhoknowsError
from whoknows.progress import progress
from whoknows.routers.live.ranker.network import ANSWER_ODDS, OUTPUTS, Ranker, probability
from whoknows.routers.live.training.examples import EVERYONE, UNIT, Examples

#: Adam's memory of the gradient and of its square.
_BETA_1, _BETA_2 = 0.9, 0.99
_WARM_UP_SHARE, _FIRST_LOG_ODDS = 0.05, -5.0
_AT_ONCE, _SCALING_QUESTIONS = 128, 1_000


@dataclass(frozen=True)
class Schedule:
    """How long and how hard to train."""

    steps: int = 10_000
    batch: int = 64
    rate: float = 3e-3
    weight_decay: float = 0.1
    #: The share of a question's inputs that are held at their means, drawn anew each time.
    dropout: float = 0.05
    #: The weight of each softmax: for answers and then hand-offs, of everyone and of specialists.
    score_weights: tuple[tuple[float, float], ...] = ((1.0, 0.35), (0.15, 0.3))
    odds_weight: float = 0.15
    #: A site is drawn in proportion to its number of examples to this power.
    site_power: float = 0.6


def untrained(sites: Sequence[Examples], hidden: Sequence[int], seed: int = 0) -> Ranker:
    """A random network, with its inputs scaled to these examples."""
    random = np.random.default_rng(seed)
    thinned = (site.take(slice(None, None, len(site) // _SCALING_QUESTIONS + 1)) for site in sites)
    rows = np.concatenate([some.inputs[some.sample_weight[:, EVERYONE] > 0] for some in thinned])
    mean, spread = rows.mean(axis=0), rows[:: len(rows) // 50_000 + 1].std(axis=0) + 0.1 / UNIT
    ranges = UNIT * np.array([rows.min(axis=0), mean, spread, rows.max(axis=0)], np.float32)
    sizes = [rows.shape[1], *hidden, OUTPUTS]
    weights = [
        random.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in pairwise(sizes)
    ]
    biases = [np.zeros(size, np.float32) for size in sizes[1:]]
    biases[-1][ANSWER_ODDS:] = _FIRST_LOG_ODDS
    return Ranker(weights, biases, ranges)


def gradients(
    ranker: Ranker, standard: np.ndarray, batch: Examples, schedule: Schedule
) -> tuple[float, list[np.ndarray]]:
    """The mean loss of a batch, and its gradient for each of the weights and then the biases."""
    layers = ranker.activations(standard.reshape(-1, standard.shape[-1]))
    outputs = _by_question(layers[-1], len(batch))
    shares, log_shares = _softmax(outputs, batch)
    merits = batch.merits * np.array(schedule.score_weights, np.float32)[..., None]
    odds = outputs[:, ANSWER_ODDS:]
    weight = schedule.odds_weight * batch.sample_weight[:, None, EVERYONE]
    softplus = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds)))
    loss = (weight * (softplus - odds * batch.outcomes)).sum() - (merits * log_shares).sum()

    of_scores = (shares * merits.sum(axis=-1, keepdims=True) - merits).sum(axis=2)
    of_outputs = np.concatenate([of_scores, weight * (probability(odds) - batch.outcomes)], axis=1)
    gradient = of_outputs.transpose(0, 2, 1).reshape(-1, OUTPUTS) / len(batch)
    of_weights, of_biases = [], []
    for depth in reversed(range(len(ranker.weights))):
        of_weights.append(layers[depth].T @ gradient)
        of_biases.append(np.ones(len(gradient), gradient.dtype) @ gradient)
        if depth:
            gradient = gradient @ ranker.weights[depth].T
            gradient *= layers[depth] > 0
    return float(loss) / len(batch), [*of_weights[::-1], *of_biases[::-1]]


def learn(start: Ranker, sites: Sequence[Examples], schedule: Schedule, seed: int = 0) -> Ranker:
    """Train a copy of a ranker on the examples of one or more sites."""
    ranker, random = deepcopy(start), np.random.default_rng(seed)
    parameters = [*ranker.weights, *ranker.biases]
    means, squares = ([np.zeros_like(p) for p in parameters] for _ in range(2))
    shares = np.array([len(site) for site in sites]) ** schedule.site_power
    with progress("Training", schedule.steps) as advance:
        for step in range(1, schedule.steps + 1):
            batch = _batch(sites, random.multinomial(schedule.batch, shares / shares.sum()), random)
            shape = batch.inputs.shape
            standard = ranker.standardise(batch.inputs.reshape(-1, shape[-1]), UNIT).reshape(shape)
            questions, columns = np.nonzero(random.random(shape[::2]) < schedule.dropout)
            standard[questions, :, columns] = 0
            loss, found = gradients(ranker, standard, batch, schedule)
            if not np.isfinite(loss):
                raise WhoknowsError("Training diverged.")
            # A short warm-up, and then a straight line down to nothing.
            done = step / schedule.steps
            rate = schedule.rate * min(done / _WARM_UP_SHARE, 1 - done + 1 / schedule.steps)
            unbiased = rate * (1 - _BETA_2**step) ** 0.5 / (1 - _BETA_1**step)
            for value, gradient, mean, square in zip(
                parameters, found, means, squares, strict=True
            ):
                mean += (1 - _BETA_1) * (gradient - mean)
                square += (1 - _BETA_2) * (gradient * gradient - square)
                value -= unbiased * mean / (np.sqrt(square) + 1e-8)
            for weight in ranker.weights:
                weight *= 1 - rate * schedule.weight_decay
            # What belongs to dead units shrinks into subnormal numbers, which are very slow.
            for values in (*ranker.weights, *means, *squares) if step % 50 == 0 else ():
                values[np.abs(values) < 1e-20] = 0
            advance(1)
    return ranker


def predicted(rankers: Sequence[Ranker], site: Examples) -> np.ndarray:
    """The rankers' mean outputs: by question, output and person."""
    outputs = np.zeros((len(site), OUTPUTS, site.inputs.shape[1]), np.float32)
    for start in range(0, len(site), _AT_ONCE):
        inputs = site.inputs[start : start + _AT_ONCE]
        each = [ranker(inputs.reshape(-1, inputs.shape[-1]), UNIT) for ranker in rankers]
        outputs[start : start + _AT_ONCE] = _by_question(np.mean(each, axis=0), len(inputs))
    return outputs


def ranking_losses(rankers: Sequence[Ranker], site: Examples) -> np.ndarray:
    """The cross-entropy of each score, for everyone and for the specialists."""
    log_shares = _softmax(predicted(rankers, site), site)[1]
    return -(site.merits * log_shares).sum(axis=(0, 3)) / (site.merits.sum(axis=(0, 3)) + 1e-9)


def distil(teachers: Sequence[Ranker], site: Examples) -> Examples:
    """The same questions, labelled by the teachers' average instead of by what happened.

    One network trained on these ranks like the whole committee, at the cost of one.
    """
    outputs = predicted(teachers, site)
    merits = _softmax(outputs, site)[0] * site.merits.sum(axis=-1, keepdims=True).mean(axis=0)
    return replace(site, merits=merits, outcomes=probability(outputs[:, ANSWER_ODDS:]))


def _by_question(outputs: np.ndarray, questions: int) -> np.ndarray:
    return np.ascontiguousarray(outputs.reshape(questions, -1, OUTPUTS).transpose(0, 2, 1))


def _softmax(outputs: np.ndarray, batch: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Shaped like the merits: the share of all whom each person represents, and one's log share."""
    scores = outputs[:, :ANSWER_ODDS, None]
    scores = scores - scores.max(axis=-1, keepdims=True)
    weighted = np.exp(scores) * batch.sample_weight[:, None]
    total = weighted.sum(axis=-1, keepdims=True) + 1e-30
    return weighted / total, scores - np.log(total)


def _batch(sites: Sequence[Examples], counts: np.ndarray, random: np.random.Generator) -> Examples:
    drawn = zip(sites, counts, strict=True)
    return Examples.joined(
        [site.take(random.integers(len(site), size=n)) for site, n in drawn if n]
    )
