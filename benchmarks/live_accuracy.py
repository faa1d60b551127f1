"""The MRR of `live` and `handoff` on the named benchmarks, with the shipped weights.

    python benchmarks/live_accuracy.py DATA

`--ablate` instead trains one network without each group of features, on the first three quarters
of each site's examples, and gives its loss on the rest. That leaves the windows unseen.
"""

import numpy as np
from live_sites import Site, site_parser, sites

from whoknows.evaluation.comparison import compare
from whoknows.routers.live.features.encoder import SHIPPED_MODEL
from whoknows.routers.live.features.shortlist import GROUP_OF
from whoknows.routers.live.router import HandoffRouter, LiveRouter
from whoknows.routers.live.training.fitting import Recipe, TrainingSet, plain_weights
from whoknows.routers.live.training.optimiser import ranking_losses


def accuracy(site: Site) -> None:
    routers = {"live": LiveRouter()}
    if site.embeddings is not None:
        routers["with embeddings"] = LiveRouter(embeddings=SHIPPED_MODEL)
        routers["with embeddings"].embeddings = site.embeddings
    if "handoff" in site.benchmark.truths:
        routers["handoff"] = HandoffRouter()
    runs = {name: site.trials[0].run(router) for name, router in routers.items()}
    for trial in site.trials:
        for name, mrr in compare(trial, runs).select("model", "mrr").rows():
            print(
                f"| {site.benchmark.name} | {trial.truth_kind} | {name} | {mrr:.3f} |", flush=True
            )


def ablate(chosen: list[Site]) -> None:
    whole = [site.training_set().examples[0] for site in chosen]
    cuts = [len(examples) * 3 // 4 for examples in whole]
    earlier = TrainingSet([e.take(slice(cut)) for e, cut in zip(whole, cuts, strict=True)], {})
    later = [examples.take(slice(cut, None)) for examples, cut in zip(whole, cuts, strict=True)]
    print("| Without | Answers | Specialists | Hand-offs |\n|---|--:|--:|--:|")
    for group in ("nothing", *dict.fromkeys(GROUP_OF)):
        ranker = plain_weights([earlier], Recipe(), without=[group])
        losses = np.mean([ranking_losses([ranker], site) for site in later], axis=0)
        print(f"| {group} | {losses[0, 0]:.3f} | {losses[0, 1]:.3f} | {losses[1, 1]:.3f} |")


if __name__ == "__main__":
    parser = site_parser(__doc__)
    parser.add_argument("--ablate", action="store_true")
    options = parser.parse_args()
    if options.ablate:
        ablate(sites(options))
    else:
        print("| Site | Truth | Router | MRR |\n|---|---|---|--:|")
        for each in sites(options):
            accuracy(each)
