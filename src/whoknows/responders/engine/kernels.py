"""The engine's inner loops.

Every feature has a vector: its linear weight, then its factors. An entity's *state* is the sum of
its features' vectors, each times its value. A row joins one entity from each block, and its score
is the sum of their weights plus the dot products of their factors, taken two blocks at a time.
In a block whose features also interact with each other (`within`), those terms depend on the
entity alone and are folded into its weight.
"""

import math

import numpy as np

from whoknows.jit.cache import cached_njit
from whoknows.jit.simd import Width, element, load, root, store, total, with_element, zeros
from whoknows.responders.data.entities import Array

#: How much of their past Adam's two running means keep at each step.
MEAN_DECAY, SQUARE_DECAY = 0.8, 0.99

#: A float32 sum can be off by this much of its size, and by this much more for each term. Adding
#: that to a system's diagonal keeps it solvable when its components are nearly collinear.
ROUNDING, ROUNDING_PER_TERM = 5e-4, 6e-8

kernel = cached_njit(nogil=True, error_model="numpy", fastmath={"contract", "arcp"})


@kernel
def entity_states(
    starts: Array,
    features: Array,
    values: Array,
    within: bool,
    vectors: Array,
    entities: Array,
    states: Array,
    size: Width,
) -> None:
    """Compute the states of some of a block's entities from its CSR matrix."""
    for entity in entities:
        state, squares = zeros(size), zeros(size)
        for at in range(starts[entity], starts[entity + 1]):
            term = load(vectors, features[at], size) * values[at]
            state = state + term
            squares = squares + term * term
        if within:
            inner = total(with_element(state * state - squares, 0, 0)) / 2
            state = with_element(state, 0, element(state, 0) + inner)
        store(states, entity, state)


@kernel
def row_scores(members: Array, states: Array, scores: Array, size: Width) -> None:
    """Score each row. `members[row, block]` is the position of that entity's state."""
    for row in range(members.shape[0]):
        summed, products = zeros(size), zeros(size)
        for block in range(members.shape[1]):
            state = load(states, members[row, block], size)
            products = products + summed * state
            summed = summed + state
        scores[row] = total(with_element(products, 0, element(summed, 0)))


@kernel
def entity_gradients(
    members: Array, states: Array, row_gradients: Array, out: Array, size: Width
) -> None:
    """Add, for each entity, its rows' gradients times their scores' derivatives in its state."""
    for row in range(members.shape[0]):
        summed = zeros(size)
        for block in range(members.shape[1]):
            summed = summed + load(states, members[row, block], size)
        for block in range(members.shape[1]):
            entity = members[row, block]
            others = with_element(summed - load(states, entity, size), 0, 1)
            store(out, entity, load(out, entity, size) + others * row_gradients[row])


@kernel
def entity_systems(
    members: Array,
    block: int,
    states: Array,
    targets: Array,
    grams: Array,
    pulls: Array,
    size: Width,
) -> None:
    """Add up each entity's least-squares system in its own state, with the other blocks fixed.

    With h the derivative of a row's score, `grams` gets h h' and `pulls` gets h times the residual.
    """
    for row in range(members.shape[0]):
        summed, products = zeros(size), zeros(size)
        for place in range(members.shape[1]):
            state = load(states, members[row, place], size)
            products = products + summed * state
            summed = summed + state
        residual = targets[row] - total(with_element(products, 0, element(summed, 0)))
        entity = members[row, block]
        slope = with_element(summed - load(states, entity, size), 0, 1)
        store(pulls, entity, load(pulls, entity, size) + slope * residual)
        for a in range(len(size)):
            at = entity * len(size) + a
            store(grams, at, load(grams, at, size) + slope * element(slope, a))


@kernel
def sweep(
    starts: Array,
    entities: Array,
    values: Array,
    within: bool,
    groups: Array,
    precisions: Array,
    free: Array,
    step: np.float32,
    noise: Array,
    vectors: Array,
    states: Array,
    grams: Array,
    pulls: Array,
    system: Array,
    size: Width,
) -> None:
    """Redraw each feature's whole vector in turn, from a block's CSC matrix and entity systems.

    The vector moves `step` times the way to its conditional mean, plus `noise` shaped by its
    conditional covariance. So step 1 is a Gibbs draw with unit noise and ALS with none. The cost
    is one small matrix for each nonzero of the block, however many rows its entities have.
    """
    n = len(size)
    for feature in range(len(starts) - 1):
        group = groups[feature]
        old = load(vectors, feature, size)
        pull = zeros(size) - old * load(precisions, group, size)
        for a in range(n):
            store(system, a, with_element(zeros(size), a, precisions[group, a]))
        for at in range(starts[feature], starts[feature + 1]):
            entity, x = entities[at], values[at]
            own = load(pulls, entity, size)
            pull = pull + own * x
            for a in range(n):
                gram = load(grams, entity * n + a, size)
                store(system, a, load(system, a, size) + gram * (x * x))
            if within:
                # The entity's other features add their factors to every row's derivative.
                rest = with_element(load(states, entity, size) - old * x, 0, 0) * x
                first = load(grams, entity * n, size) * x
                mixed = first + rest * grams[entity * n, 0]
                pull = pull + rest * element(own, 0)
                for a in range(n):
                    extra = mixed * element(rest, a) + rest * element(first, a)
                    store(system, a, load(system, a, size) + extra)

        margin = np.float32(
            1 + ROUNDING + ROUNDING_PER_TERM * (starts[feature + 1] - starts[feature])
        )
        for a in range(n):
            row = load(system, a, size)
            store(system, a, with_element(row, a, element(row, a) * margin))
        # Gaussian elimination gives the LDL' factors. Row n keeps the reduced right-hand side.
        pull = pull * step
        for a in range(n):
            row = load(system, a, size)
            # No pivot is below the prior's precision, except by rounding.
            pivot = max(element(row, a), precisions[group, a])
            system[n, a] = element(pull, a) + math.sqrt(pivot) * noise[feature, a]
            system[n + 1, a] = np.float32(1) / pivot
            scaled = row * system[n + 1, a]
            pull = pull - scaled * element(pull, a)
            for b in range(a + 1, n):
                store(system, b, load(system, b, size) - scaled * system[a, b])
        change = zeros(size)
        for back in range(n):
            a = n - 1 - back
            solved = (system[n, a] - total(load(system, a, size) * change)) * system[n + 1, a]
            change = with_element(change, a, solved)
        change = change * load(free, group, size)
        store(vectors, feature, old + change)

        for at in range(starts[feature], starts[feature + 1]):
            entity, x = entities[at], values[at]
            state, moved = load(states, entity, size), change * x
            if within:
                inner = total(with_element((state - old * x) * moved, 0, 0))
                moved = with_element(moved, 0, element(moved, 0) + inner)
            store(states, entity, state + moved)
            own = load(pulls, entity, size)
            for a in range(n):
                own = own - load(grams, entity * n + a, size) * element(moved, a)
            store(pulls, entity, own)


@kernel
def stretch_system(shares: Array, grams: Array, pulls: Array, system: Array, size: Width) -> None:
    """Add up the least-squares system for stretching each component of the entities' `shares`.

    The last row of `system` gets the right-hand side.
    """
    n = len(size)
    for entity in range(len(shares)):
        share = load(shares, entity, size)
        store(system, n, load(system, n, size) + share * load(pulls, entity, size))
        for a in range(n):
            gram = load(grams, entity * n + a, size)
            store(system, a, load(system, a, size) + gram * share * element(share, a))


@kernel
def stretch(
    shares: Array, extra: Array, states: Array, grams: Array, pulls: Array, size: Width
) -> None:
    """Add `extra` times each entity's share to its state, and keep its system in step."""
    for entity in range(len(shares)):
        moved = load(shares, entity, size) * load(extra, 0, size)
        store(states, entity, load(states, entity, size) + moved)
        own = load(pulls, entity, size)
        for a in range(len(size)):
            own = own - load(grams, entity * len(size) + a, size) * element(moved, a)
        store(pulls, entity, own)


@kernel
def adam_step(
    starts: Array,
    entities: Array,
    values: Array,
    within: bool,
    groups: Array,
    penalties: Array,
    free: Array,
    rate: np.float32,
    states: Array,
    gradients: Array,
    vectors: Array,
    moments: Array,
    size: Width,
) -> None:
    """Carry the entities' gradients back to the features of a block, and take one Adam step."""
    for feature in range(len(starts) - 1):
        old = load(vectors, feature, size)
        gradient = old * load(penalties, groups[feature], size)
        for at in range(starts[feature], starts[feature + 1]):
            entity, x = entities[at], values[at]
            own = load(gradients, entity, size)
            if within:
                own = own + with_element(load(states, entity, size) - old * x, 0, 0) * element(
                    own, 0
                )
            gradient = gradient + own * x
        # The small constants keep an idle feature's numbers out of the slow subnormal range.
        gradient = gradient + 1e-9
        mean = load(moments, 2 * feature, size) * MEAN_DECAY + gradient * (1 - MEAN_DECAY)
        square = load(moments, 2 * feature + 1, size) * SQUARE_DECAY
        square = square + gradient * gradient * (1 - SQUARE_DECAY)
        store(moments, 2 * feature, mean)
        store(moments, 2 * feature + 1, square)
        move = mean / (root(square) + 1e-3) * load(free, groups[feature], size)
        store(vectors, feature, old - move * rate)


@cached_njit(nogil=True, error_model="numpy")
def redraw_latents(
    scores: Array,
    signs: Array,
    bounds: Array,
    carry: float,
    latents: Array,
    rng: np.random.Generator,
) -> None:
    """Redraw each latent from a unit normal around its score, on its sign's side of its bound.

    Where the score is on the allowed side, the move is an over-relaxed proposal, kept if it is
    allowed. Elsewhere most proposals would fail, so it is Robert's exact draw from the tail.
    """
    spread = math.sqrt(1 - carry * carry)
    for row in range(len(scores)):
        score, sign = scores[row], signs[row]
        least = sign * (bounds[row] - score)
        if least < 0:
            offset = carry * sign * (latents[row] - score) + spread * rng.standard_normal()
            if offset > least:
                latents[row] = score + sign * offset
        elif least < 1e6:
            rate = (least + math.sqrt(least * least + 4)) / 2
            offset = least + rng.standard_exponential() / rate
            while (offset - rate) ** 2 > 2 * rng.standard_exponential():
                offset = least + rng.standard_exponential() / rate
            latents[row] = score + sign * offset
