"""Rebuilds the weights that ship in the package, from the data before each site's test window.

    python benchmarks/live_weights.py DATA

It needs the `embeddings` extra.
"""

from pathlib import Path

from live_sites import site_parser, sites

from whoknows.routers.live.ranker.network import SHIPPED
from whoknows.routers.live.retrieval.encoder import SHIPPED_MODEL
from whoknows.routers.live.training.fitting import shared_weights

if __name__ == "__main__":
    parser = site_parser(__doc__)
    parser.add_argument("--out", type=Path, default=SHIPPED)
    options = parser.parse_args()
    lessons = [site.lesson() for site in sites(options)]
    shared_weights(lessons, SHIPPED_MODEL).save(options.out)
    print(f"Trained on {sum(len(each.examples[0]) for each in lessons):,} questions: {options.out}")
