"""The live router's MRR on each site's test window.

    python benchmarks/live_accuracy.py DATA [--retrain]

With --retrain it instead trains weights without each site, and without each group of features.
Those are single networks, to be compared with the row "one network".
"""

from dataclasses import replace

import numpy as np
from live_sites import WINDOWS, Site, site_parser, sites

from whoknows.data.history import History
from whoknows.data.timeline import Timeline
from whoknows.evaluation.comparison import compare
from whoknows.metrics.ranks import reciprocal_ranks
from whoknows.parallel import parallel_map
from whoknows.routers.base import RUN_DEPTH
from whoknows.routers.live.features.shortlist import replayed, shortlist
from whoknows.routers.live.ranker.network import SCORE, Network
from whoknows.routers.live.router import LiveRouter
from whoknows.routers.live.training.fitting import plain_weights
from whoknows.routers.registry import create_router

ABLATIONS = {
    "recent activity": ("activity",),
    "counts by tag": ("tags",),
    "similar questions": ("similar",),
    "tastes and peers": ("tastes",),
    "marks and scores": ("marks", "scores"),
    "time of day": ("clock",),
    "the asker": ("asker",),
}
LACKS = {"tags": ["tags", "category"], "text": ["title", "body"]}


def row(label: str, values: list[float], ratio: bool = True) -> None:
    gains = [v / w[2] for v, w in zip(values, WINDOWS.values(), strict=True) if w[2]]
    cells = [f"{value:.3f}" for value in values]
    print(
        "|",
        " | ".join([label, *cells, f"{np.exp(np.log(gains).mean()):.3f}" * ratio]),
        "|",
        flush=True,
    )


def figures(site: Site, router, without: list[str] = ()) -> dict:
    trial = site.trial
    if without:
        tables = (t.drop(without, strict=False) for t in trial.timeline.history.tables().values())
        trial = replace(trial, timeline=Timeline.of(History.of(*tables)))
    return compare(trial, {"model": trial.run(router)}).row(0, named=True)


def scorer(site: Site):
    """Replays the window once, for a function that gives the MRR of any weights on it."""
    trial, lists = site.trial, {}
    scored = set(trial.scored.tolist())
    for place, (engine, query) in enumerate(replayed(trial.timeline, None, trial.rows)):
        if place in scored:
            listed = shortlist(engine, None, query)
            lists[place] = listed.people, listed.inputs

    def mrr(network: Network) -> float:
        ranked = np.full((len(trial.rows), RUN_DEPTH), -1, np.int32)
        for place, (people, inputs) in lists.items():
            best = people[np.argsort(-network(inputs)[:, SCORE])][:RUN_DEPTH]
            ranked[place, : len(best)] = best
        return reciprocal_ranks(trial.truth.hits(ranked))[trial.scored].mean()

    return mrr


def as_shipped(every: list[Site]) -> None:
    for name in ("live", "recent", "tcte-qr"):
        measured = [figures(site, create_router(name)) for site in every]
        row(f"`{name}`", [each["mrr"] for each in measured])
        if name == "live":
            row("its calibration error", [each["ece@5"] for each in measured], ratio=False)
    row("with embeddings", [figures(site, site.embedding_router())["mrr"] for site in every])
    for label, columns in LACKS.items():
        row(f"given no {label}", [figures(site, LiveRouter(), columns)["mrr"] for site in every])


def retrained(every: list[Site]) -> None:
    lessons, scorers = [site.lesson() for site in every], [scorer(site) for site in every]
    blind = {"one network": ()} | {f"without {k}": groups for k, groups in ABLATIONS.items()}
    networks = parallel_map(lambda groups: plain_weights(lessons, without=groups), blind.values())
    for label, network in zip(blind, networks, strict=True):
        row(label, [mrr(network) for mrr in scorers])
    others = [[each for each in lessons if each is not own] for own in lessons]
    pairs = zip(scorers, parallel_map(plain_weights, others), strict=True)
    row("site left out", [mrr(network) for mrr, network in pairs])


if __name__ == "__main__":
    parser = site_parser(__doc__)
    parser.add_argument("--retrain", action="store_true")
    options = parser.parse_args()
    every = sites(options)
    print("| |", " | ".join(WINDOWS), "| Over TCTE-QR |\n|---|" + "--:|" * (len(every) + 1))
    (retrained if options.retrain else as_shipped)(every)
