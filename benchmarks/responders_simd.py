"""What the vector type of `jit/simd.py` gains: `asvd-bi` on ByteCup, with it and with plain loops.

    python benchmarks/responders_simd.py DATA

The plain kernels do the same sums, know the width when they are compiled, and may reorder their
arithmetic, so Numba is free to vectorise them. Only the two costliest kernels are replaced, so the
ratio is a lower bound.
"""

import os

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"))

import sys
import time
from pathlib import Path

import numpy as np
from numba import njit

from whoknows.evaluation.invitations.comparison import Holdout
from whoknows.evaluation.invitations.splits import split
from whoknows.metrics.ndcg import bytecup_score
from whoknows.responders.engine import kernels
from whoknows.responders.engine.kernels import ROUNDING, ROUNDING_PER_TERM
from whoknows.responders.registry import create
from whoknows.sources.tables.invitations import read_invitations

ITERATIONS = 60
plain = njit(error_model="numpy", fastmath=True)


@plain
def entity_systems(members, block, states, targets, grams, pulls, size):
    n, slope = len(size), np.ones(len(size), np.float32)
    for row in range(len(members)):
        entity, other = np.uintp(members[row, block]), np.uintp(members[row, 1 - block])
        residual = targets[row] - states[entity, 0] - states[other, 0]
        for a in range(1, n):
            slope[a] = states[other, a]
            residual -= states[entity, a] * slope[a]
        for a in range(n):
            pulls[entity, a] += slope[a] * residual
            at = np.uintp(entity * n + a)
            for b in range(n):
                grams[at, b] += slope[a] * slope[b]


@plain
def sweep(
    starts, entities, values, within, groups, precisions, free, step, noise,
    vectors, states, grams, pulls, system, size,
):  # fmt: skip
    n = len(size)
    pull, change = np.empty(n, np.float32), np.empty(n, np.float32)
    flat, flat_grams = system.reshape(-1), grams.reshape(-1, n * n)
    for feature in range(len(starts) - 1):
        group = groups[feature]
        for cell in range(n * n):
            flat[cell] = 0
        for a in range(n):
            system[a, a] = precisions[group, a]
            pull[a] = -vectors[feature, a] * precisions[group, a]
        for at in range(starts[feature], starts[feature + 1]):
            entity, x = entities[at], values[at]
            for a in range(n):
                pull[a] += pulls[entity, a] * x
            for cell in range(n * n):
                flat[cell] += flat_grams[entity, cell] * (x * x)
        margin = 1 + ROUNDING + ROUNDING_PER_TERM * (starts[feature + 1] - starts[feature])
        for a in range(n):
            system[a, a] *= np.float32(margin)
            pull[a] *= step
        for a in range(n):
            pivot = max(system[a, a], precisions[group, a])
            system[n, a] = pull[a] + np.sqrt(pivot) * noise[feature, a]
            system[n + 1, a] = np.float32(1) / pivot
            for b in range(a + 1, n):
                factor = system[a, b] * system[n + 1, a]
                pull[b] -= factor * pull[a]
                for c in range(b, n):
                    system[b, c] -= factor * system[a, c]
        for a in range(n - 1, -1, -1):
            rest = system[n, a]
            for b in range(a + 1, n):
                rest -= system[a, b] * change[b]
            change[a] = rest * system[n + 1, a]
        for a in range(n):
            change[a] *= free[group, a]
            vectors[feature, a] += change[a]
        for at in range(starts[feature], starts[feature + 1]):
            entity, x = entities[at], values[at]
            for a in range(n):
                moved = np.float32(0)
                for b in range(n):
                    moved += flat_grams[entity, a * n + b] * change[b]
                states[entity, a] += change[a] * x
                pulls[entity, a] -= moved * x


def measure(holdout: Holdout) -> tuple[float, float]:
    create("asvd-bi", iterations=1).fit_log(holdout.log)  # compiles
    started = time.process_time()
    model = create("asvd-bi", iterations=ITERATIONS).fit_log(holdout.log)
    chances = model.predict_pairs(holdout.pairs)
    return time.process_time() - started, bytecup_score(holdout.lists, holdout.labels, chances)


def main(data: Path) -> None:
    holdout = Holdout.of(split(read_invitations(data / "bytecup"))[0])
    results = {"Vector type": measure(holdout)}
    kernels.entity_systems, kernels.sweep = entity_systems, sweep
    results["Plain loops"] = measure(holdout)
    print("| Kernels | ByteCup score | CPU seconds | Ratio |\n|---|--:|--:|--:|")
    for name, (seconds, score) in results.items():
        print(
            f"| {name} | {score:.4f} | {seconds:.1f} | {seconds / results['Vector type'][0]:.1f} |"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
