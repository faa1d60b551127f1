"""Time and peak memory of `whoknows import` on a synthetic community of any size.

python benchmarks/import_scale.py xml 4200000        # a 5 GB Posts.xml
python benchmarks/import_scale.py parquet 60000000   # Stack Overflow's size, titles only
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import import_inputs


def measure(source: Path, workspace: Path) -> str:
    """Import in a process of its own, and return table cells: seconds, CPU seconds, peak GB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "whoknows", "import", str(source), "-w", str(workspace)]
    process = subprocess.Popen(command, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The import failed.")
    peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    seconds = time.perf_counter() - start
    return f"{seconds:.1f} | {usage.ru_utime + usage.ru_stime:.1f} | {peak:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("format", choices=["xml", "parquet"])
    parser.add_argument("posts", type=int)
    parser.add_argument("--keep", type=Path, help="leave the input and the workspace here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        source, write = {
            "xml": (folder / "Posts.xml", import_inputs.write_posts_xml),
            "parquet": (folder / "parts", import_inputs.write_parquet_parts),
        }[arguments.format]
        if not source.exists():
            # A child inherits its parent's peak memory, so the parent must stay small.
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(write, (source, arguments.posts))
        size = sum(path.stat().st_size for path in [source, *source.glob("*")]) / 1e9
        print("| Input | Run | Seconds | CPU seconds | Peak GB |\n|---|---|--:|--:|--:|")
        for run in ("first", "repeat"):
            cells = measure(source, folder / "workspace")
            label = f"{arguments.posts:,} posts, {size:.2f} GB of {arguments.format}"
            print(f"| {label} | {run} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
