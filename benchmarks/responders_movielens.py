"""SVD and SVD++ beside Surprise's on MovieLens, holding out every fifth rating.

    python benchmarks/responders_movielens.py DATA

Times are CPU seconds on one thread, from a table in memory to predictions. Surprise runs with
its defaults, and whoknows with the same numbers of factors and epochs.
"""

import os

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"))
os.environ["POLARS_MAX_THREADS"] = "1"

import sys
import time
from pathlib import Path

import numpy as np
import surprise

from whoknows.evaluation.invitations.splits import Split, split
from whoknows.metrics.pointwise import rmse
from whoknows.responders.registry import create
from whoknows.sources.tables.invitations import read_invitations

PEERS = {
    "svd": surprise.SVD(random_state=0),
    "svd++": surprise.SVDpp(random_state=0, cache_ratings=True),
}


def theirs(model, part: Split) -> tuple[float, float]:
    table = part.train.rows.select("person", "question", "label").to_pandas()
    wanted = part.test.select("person", "question").rows()
    started = time.process_time()
    ratings = surprise.Dataset.load_from_df(table, surprise.Reader(rating_scale=(0.5, 5)))
    model.fit(ratings.build_full_trainset())
    predictions = np.array([model.predict(*pair).est for pair in wanted])
    return time.process_time() - started, rmse(part.test["label"], predictions)


def ours(name: str, part: Split, **settings) -> tuple[float, float]:
    create(name, **settings | {"iterations": 1}).fit(part.train).predict(part.test)  # compiles
    started = time.process_time()
    predictions = create(name, **settings).fit(part.train).predict(part.test)
    return time.process_time() - started, rmse(part.test["label"], predictions)


def main(data: Path) -> None:
    part = split(read_invitations(data / "movielens"))[0]
    # Surprise cannot use unlabelled pairs, so neither side gets them.
    part = Split(part.train.build(part.train.rows, ranked_for="person"), part.test)
    print("| Model | Factors | RMSE | CPU seconds | Times faster |\n|---|--:|--:|--:|--:|")
    for name, peer in PEERS.items():
        rows = [(f"Surprise {type(peer).__name__}", peer.n_factors, *theirs(peer, part))]
        equal = {"factors": peer.n_factors, "iterations": peer.n_epochs}
        rows.append((name, peer.n_factors, *ours(name, part, **equal)))
        for label, factors, seconds, error in rows:
            ratio = rows[0][2] / seconds
            print(f"| {label} | {factors} | {error:.4f} | {seconds:.2f} | {ratio:.1f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
