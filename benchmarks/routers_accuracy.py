"""The baselines' MRR on the named benchmarks, with each one's fingerprint.

    python benchmarks/routers_accuracy.py DATA [NAME ...]

DATA holds each benchmark's dump or archive under its name. The daily refits take most of the time.
"""

import sys
from pathlib import Path

from whoknows.api.research.benchmarking import benchmark
from whoknows.evaluation.benchmarks import BENCHMARKS

MODELS = ["recent", "bm25", "bm25:half_life_days=120", "tcte-qr"]
ON_STACK_EXCHANGE = ["tcte-qr:refit=week", "tcte-qr:refit=day"]
ON_STACK_EXCHANGE += ["indegree", "zscore", "t-mf", "tc-qr", "t-bger"]


def main(data: Path, names: list[str]) -> None:
    print(
        f"| Benchmark | Fingerprint | Truth | Scored | {' | '.join(MODELS + ON_STACK_EXCHANGE)} |"
    )
    for chosen in (BENCHMARKS[name] for name in names or BENCHMARKS):
        models = MODELS + ON_STACK_EXCHANGE if chosen.site else MODELS
        result = benchmark(chosen.name, chosen.find_in(data), models=models)
        for truth, table in result.tables.items():
            cells = [chosen.name, f"`{result.fingerprint}`", truth, f"{table['questions'][0]:,}"]
            cells += [f"{mrr:.3f}".lstrip("0") for mrr in table["mrr"]]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
