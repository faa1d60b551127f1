"""TCTE-QR, fitted and ranking one quarter of physics, beside the paper's own stack.

    python benchmarks/tcte.py DATA --peer-python PEER/bin/python

The peer needs: pip install pandas pyarrow cdlib scikit-surprise
Both sides start from posts in memory, run on one thread, and end with each question's top 100.
Surprise's `predict` is timed on every tenth question and scaled up, since all take a minute.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from whoknows.api.operating.importing import import_posts
from whoknows.data.history import History
from whoknows.data.timeline import Timeline
from whoknows.data.times import micros
from whoknows.evaluation.comparison import measures
from whoknows.evaluation.protocols import Trial
from whoknows.routers.registry import create_router
from whoknows.store.workspace import Workspace

START, UNTIL = "2017-10-01", "2018-01-01"
PEER = Path(__file__).with_name("tcte_peer.py")


def ours(history: History, solver: str) -> tuple[float, float]:
    """The best of three times, since the first also loads compiled code, and the MRR."""
    times = []
    for _ in range(3):
        began = time.process_time()
        trial = Trial(Timeline.of(history), micros(START), micros(UNTIL), "paper")
        run = trial.run(create_router("tcte-qr", solver=solver))
        times.append(time.process_time() - began)
    return min(times), measures(trial, run)["mrr"].mean()


def peer(python: str, *arguments: object) -> dict:
    command = [python, PEER, *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python", default=sys.executable)
    options = parser.parse_args()
    posts = options.data / "sites" / "physics.parquet"

    with tempfile.TemporaryDirectory() as folder:
        import_posts(posts, workspace=folder)
        tables = Workspace(folder).history().tables().values()
        history = History(*(table.collect().lazy() for table in tables))
        rows = {f"whoknows, {s.upper()}": ours(history, s) for s in ("als", "nmf")}
        rows |= peer(options.peer_python, posts, START, UNTIL)
        print("| Stack | CPU seconds | MRR | Times whoknows's default |\n|---|--:|--:|--:|")
        for name, (seconds, mrr) in rows.items():
            shown = "" if mrr is None else f"{mrr:.3f}"
            print(
                f"| {name} | {seconds:.3f} | {shown} | {seconds / rows['whoknows, ALS'][0]:.1f} |"
            )


if __name__ == "__main__":
    if "POLARS_MAX_THREADS" not in os.environ:
        # Thread counts are read when the libraries load, so start again with them set.
        names = (
            "POLARS_MAX_THREADS",
            "OMP_NUM_THREADS",
            "OPENBLAS_NUM_THREADS",
            "WHOKNOWS_THREADS",
        )
        one_thread = os.environ | dict.fromkeys(names, "1")
        sys.exit(subprocess.run([sys.executable, *sys.argv], env=one_thread).returncode)
    main()
