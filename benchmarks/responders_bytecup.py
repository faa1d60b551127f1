"""How soon `asvd-bi` reaches myFM's score on ByteCup's standard split.

    python benchmarks/responders_bytecup.py DATA

Each contender runs in a fresh process on one thread, from tables in memory to predictions. myFM
has the same blocks and prior groups, and as many factors. The ratio at equal settings is that of
the two runs of 300 iterations.
"""

import os

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"))
os.environ["POLARS_MAX_THREADS"] = os.environ["WHOKNOWS_THREADS"] = "1"

import multiprocessing
import resource
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from whoknows.evaluation.invitations.splits import Split, split
from whoknows.metrics.ndcg import bytecup_score
from whoknows.responders.data.log import ROLES, Log
from whoknows.responders.features.side import IMPLICIT, feature_matrix
from whoknows.responders.registry import create
from whoknows.sources.tables.invitations import read_invitations

FACTORS = 7


def ours(iterations: int, part: Split) -> np.ndarray:
    return (
        create("asvd-bi", factors=FACTORS, iterations=iterations).fit(part.train).predict(part.test)
    )


def my_fm(part: Split) -> np.ndarray:
    from myfm import MyFMClassifier, RelationBlock

    log = Log.encode(part.train)
    pairs = log.ask(part.test, None, None)
    groups = {
        role: [feature_matrix(name, log, log.entities[role]) for name in (role, IMPLICIT[role])]
        for role in ROLES
    }
    blocks = {role: sparse.csr_matrix(sparse.hstack(groups[role]), dtype=float) for role in ROLES}
    train, test = (
        [RelationBlock(rows.of(role).tolist(), blocks[role]) for role in ROLES]
        for rows in (log.pairs, pairs)
    )
    sizes = [group.shape[1] for role in ROLES for group in groups[role]]
    model = MyFMClassifier(rank=FACTORS, random_seed=0)
    model.fit(None, log.label > 0, X_rel=train, group_shapes=sizes, n_iter=300, n_kept_samples=295)
    return model.predict_proba(None, test)


def measure(contender, folder: Path) -> tuple[float, float, float]:
    part = split(read_invitations(folder))[0]
    started = time.process_time()
    chances = contender(part)
    seconds = time.process_time() - started
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return bytecup_score(part.test["question"], part.test["label"], chances), seconds, megabytes


def main(data: Path) -> None:
    contenders = {
        "myFM, 300 iterations": my_fm,
        **{f"asvd-bi, {n} iterations": partial(ours, n) for n in (25, 50, 300)},
    }
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        pool.apply(measure, (partial(ours, 1), data / "bytecup"))  # compiles, the first time
        results = {n: pool.apply(measure, (c, data / "bytecup")) for n, c in contenders.items()}
    peer = results["myFM, 300 iterations"][1]
    print("| Model | ByteCup score | CPU seconds | Times faster | Peak MB |\n|---|--:|--:|--:|--:|")
    for name, (score, seconds, megabytes) in results.items():
        print(f"| {name} | {score:.4f} | {seconds:.1f} | {peer / seconds:.1f} | {megabytes:,.0f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
