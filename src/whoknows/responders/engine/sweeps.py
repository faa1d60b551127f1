"""The two solvers that update one feature's whole vector at a time: ALS and Gibbs sampling."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from whoknows.jit.simd import width
from whoknows.responders.data.entities import Array
from whoknows.responders.engine import kernels
from whoknows.responders.engine.design import Block, Design, Parameters, scores
from whoknows.responders.engine.objective import Latents, Objective

#: The precision that pins a part of a vector which its group does not learn.
_PINNED = 1e10
#: Over-relaxation (Adler, 1981): a draw lands on the far side of its conditional mean, which
#: keeps the same distribution and crosses it in fewer sweeps.
_VECTOR_CARRY, _STRETCH_CARRY = -0.6, -0.8
_FIRST_SPREAD, _LEAST_SPREAD = 0.6, 1e-4
#: The scales of the half-normal priors on the spreads of weights and of factors.
_WEIGHT_SCALE, _FACTOR_SCALE = 1.0, 0.3


class _Sweeper:
    """The entities' least-squares systems, and the sweep over a block's features that uses them."""

    def __init__(self, design: Design, members: Array, parameters: Parameters) -> None:
        self.design, self.members, self.parameters = design, members, parameters
        entities, size = parameters.states.shape
        self.width = width(size)
        self.free = parameters.free
        self.grams = np.zeros((entities, size * size), dtype=np.float32)
        self.pulls = np.zeros((entities, size), dtype=np.float32)

    def systems(self, place: int) -> tuple[Array, Array, Array]:
        own = self.design.entity_spans[place]
        grams = self.grams[own].reshape(-1, len(self.width))
        return self.parameters.states[own], grams, self.pulls[own]

    def sweep(
        self, place: int, targets: Array, precisions: Array, step: float, noise: Array
    ) -> None:
        design, size = self.design, len(self.width)
        own, features = design.entity_spans[place], design.feature_spans[place]
        self.grams[own], self.pulls[own] = 0, 0
        kernels.entity_systems(
            self.members,
            place,
            self.parameters.states,
            targets - self.parameters.intercept,
            self.grams.reshape(-1, size),
            self.pulls,
            self.width,
        )
        kernels.sweep(
            *design.blocks[place].by_feature,
            design.group_of[features],
            np.where(self.free > 0, precisions, _PINNED).astype(np.float32),
            self.free,
            np.float32(step),
            noise[features],
            self.parameters.vectors[features],
            *self.systems(place),
            np.empty((size + 2, size), dtype=np.float32),
            self.width,
        )


def als(
    design: Design, objective: Objective, parameters: Parameters, penalties: Array
) -> Iterator[None]:
    """Improve `parameters` by one sweep at each step. The penalised loss never rises."""
    sweeper = _Sweeper(design, objective.members, parameters)
    silence = np.zeros_like(parameters.vectors)
    for _ in count():
        for place in range(len(design.blocks)):
            current = scores(objective.members, parameters.states) + parameters.intercept
            shortfall = -objective.gradients(current) / objective.curvature
            if parameters.biases:
                parameters.intercept += float(shortfall.mean())
            sweeper.sweep(place, current + shortfall, penalties / objective.curvature, 1, silence)
        yield


def gibbs(
    design: Design, objective: Objective, parameters: Parameters, rng: np.random.Generator
) -> Iterator[None]:
    """Move `parameters` to the next sample of the posterior at each step.

    Each component of each group is normal about zero, with a spread that has a half-normal prior.
    """
    sweeper = _Sweeper(design, objective.members, parameters)
    latents = Latents(objective, rng)
    priors = _Priors(sweeper, rng)
    noise = np.empty_like(parameters.vectors)
    for _ in count():
        current = scores(objective.members, parameters.states)
        latents.redraw(current + parameters.intercept)
        precision = latents.precision
        if parameters.biases:
            # A wide normal prior keeps the intercept finite when all the labels are alike.
            certainty = precision * len(current) + 0.1
            pull = precision * (latents.values - current).sum(dtype=np.float64)
            parameters.intercept = float(rng.normal(pull / certainty, certainty**-0.5))
        rng.standard_normal(dtype=np.float32, out=noise)
        noise *= np.float32(np.sqrt((1 - _VECTOR_CARRY**2) / precision))
        for place in range(len(design.blocks)):
            relative = priors.spreads**-2 / precision
            sweeper.sweep(place, latents.values, relative, 1 - _VECTOR_CARRY, noise)
            priors.redraw(place, precision)
        yield


class _Priors:
    """The spread of each component of each group.

    Drawn only from the group's vectors, a spread moves by about 1/sqrt(features) a sweep and takes
    thousands of sweeps to settle. So it is drawn a second time with the vectors stretching along
    with it, which asks the data directly (Yu and Meng's interweaving, 2011).
    """

    def __init__(self, sweeper: _Sweeper, rng: np.random.Generator) -> None:
        self.sweeper, self.rng = sweeper, rng
        self.spreads = np.full(sweeper.free.shape, _FIRST_SPREAD)
        self.usual = np.append(_WEIGHT_SCALE, np.full(len(sweeper.width) - 1, _FACTOR_SCALE))
        self.alone = [Block([group]) for group in sweeper.design.groups]

    def redraw(self, place: int, precision: float) -> None:
        design = self.sweeper.design
        for group in design.groups_of(place):
            vectors = self.sweeper.parameters.vectors[design.group_spans[group]]
            spread = self._given_vectors(vectors, self.spreads[group])
            spread *= self._stretch(place, group, vectors, spread, precision)
            self.spreads[group] = np.maximum(np.abs(spread), _LEAST_SPREAD)

    def _given_vectors(self, vectors: Array, spread: Array) -> Array:
        """A Metropolis step whose proposal is the exact draw under the prior 1/spread."""
        squares = np.einsum("ij,ij->j", vectors, vectors) + 1e-12
        new = np.sqrt(squares / self.rng.chisquare(len(vectors), len(spread)))
        log_odds = np.log(new / spread) - (new**2 - spread**2) / (2 * self.usual**2)
        return np.where(self.rng.exponential(size=len(spread)) > -log_odds, new, spread)

    def _stretch(
        self, place: int, group: int, vectors: Array, spread: Array, precision: float
    ) -> Array:
        sweeper, size = self.sweeper, len(spread)
        states, grams, pulls = sweeper.systems(place)
        shares = np.empty_like(states)
        kernels.entity_states(
            *self.alone[group].by_entity, vectors, np.arange(len(shares)), shares, sweeper.width
        )
        system = np.zeros((size + 1, size), dtype=np.float32)
        kernels.stretch_system(shares, grams, pulls, system, sweeper.width)
        if not np.isfinite(system).all():
            raise FloatingPointError
        free, restraint = sweeper.free[group] > 0, (spread / self.usual) ** 2
        # Where a block's features interact, a score is not linear in the stretch of a factor.
        free[1:] &= not sweeper.design.blocks[place].within
        data = precision * system[:size][np.ix_(free, free)].astype(np.float64)
        data += np.diag(
            data.diagonal() * (kernels.ROUNDING + kernels.ROUNDING_PER_TERM * len(shares))
        )
        scales, axes = np.linalg.eigh(data + np.diag(restraint[free]))
        scales = np.maximum(scales, _LEAST_SPREAD**2)
        pull = (1 - _STRETCH_CARRY) * (precision * system[size] - restraint)[free] @ axes
        jitter = np.sqrt((1 - _STRETCH_CARRY**2) * scales) * self.rng.standard_normal(len(scales))
        extra = np.zeros(size, dtype=np.float32)
        extra[free] = axes @ ((pull + jitter) / scales)
        kernels.stretch(shares, extra, states, grams, pulls, sweeper.width)
        vectors *= 1 + extra
        return 1 + extra
