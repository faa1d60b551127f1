"""The willingness responder in synthetic communities, against the same ones without it.

python -m benchmarks.dispatch_town [SEEDS]
"""

import logging
import sys
import tempfile

from tests.dispatch.town import ALIKE, UNEVEN, Town

DAYS = 60


def live(chances, seed, learn=True):
    with tempfile.TemporaryDirectory() as folder:
        return Town(folder, chances, seed, learn).live(DAYS)


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    print("| People | Seed | Switched on | On at the end | Answered, without it | With it |")
    print("|---|--:|--:|---|--:|--:|")
    for name, chances in (("uneven", UNEVEN), ("alike", ALIKE)):
        for seed in range(int(sys.argv[1]) if sys.argv[1:] else 2):
            result = live(chances, seed)
            never = result.switched_on is None
            without = result if never else live(chances, seed, learn=False)
            print(
                f"| {name} | {seed} | {'never' if never else f'day {result.switched_on}'} "
                f"| {'yes' if result.on_at_the_end else 'no'} "
                f"| {without.answer_rate:.1%} | {result.answer_rate:.1%} |",
                flush=True,
            )
