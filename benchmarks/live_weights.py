"""Trains the weights that ship with the live router, on the named benchmarks before their windows.

python benchmarks/live_weights.py DATA
"""

import logging
from pathlib import Path

from live_sites import site_parser, sites

from whoknows.routers.live.features.encoder import SHIPPED_MODEL
from whoknows.routers.live.ranker.network import SHIPPED
from whoknows.routers.live.training.fitting import Recipe, shared_weights

if __name__ == "__main__":
    parser = site_parser(__doc__)
    parser.add_argument("--out", type=Path, default=SHIPPED)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    sets = [site.training_set() for site in sites(options)]
    shared_weights(sets, Recipe(), SHIPPED_MODEL).save(options.out)
