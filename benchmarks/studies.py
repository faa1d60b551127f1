"""Whole commands on physics, start-up included: evaluate, train, topics, studies and report.

python benchmarks/studies.py DATA
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

BATCH = "random,indegree,zscore,recent,t-mf,tc-qr,tcte-qr,t-bger"
WINDOW = "--from 2017-07-01 --until 2018-01-01"
COMMANDS = (
    f"evaluate --models tcte-qr {WINDOW}",
    f"evaluate --models {BATCH} {WINDOW}",
    "topics",
    "studies",
    "report",
    "train --model tcte-qr",
)


def seconds(folder: str, *arguments: str) -> float:
    began = time.perf_counter()
    command = [sys.executable, "-m", "whoknows", *arguments]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def main(data: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        seconds(folder, "import", str(Path(data, "sites", "physics.parquet").resolve()))
        print("| Command | Seconds |\n|---|--:|")
        for command in COMMANDS:
            print(f"| `whoknows {command}` | {seconds(folder, *command.split()):.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
