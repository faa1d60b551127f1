"""Import, first route, TCTE-QR, a month's backtest and the service, on synthetic communities.

    python benchmarks/scale.py 600000 6000000 60000000

They have Stack Overflow's proportions and span 16 years. The largest needs 25 GB of disk.
"""

import argparse
import multiprocessing
import shutil
import tempfile
import time
from pathlib import Path

import polars as pl
from import_inputs import write_parquet_parts
from timing import command, each_ms, quantile, service

QUESTION = ("--title", "Why does postgres slow down?", "--tags", "postgres,indexes")
MONTH = ("--from", "2024-12-01", "--until", "2025-01-01")
STEPS = {
    "first `route`, which builds `live`": ("route", *QUESTION),
    "later `route`": ("route", *QUESTION),
    "`route --model tcte-qr`": ("route", *QUESTION, "--model", "tcte-qr"),
    "a month's backtest of `tcte-qr`": ("evaluate", "--models", "tcte-qr", *MONTH),
    "a month's backtest of `live`": ("evaluate", "--models", "live", *MONTH),
}


def serve(parts: Path, workspace: Path):
    newest = pl.scan_parquet(max(parts.iterdir())).filter(pl.col("PostTypeId") == 1).tail(2000)
    asked = newest.select(title="Title", tags=pl.col("Tags").str.extract_all("[^<>]+"))
    began = time.perf_counter()
    with service(workspace) as (client, process):
        started = time.perf_counter() - began
        times = each_ms(
            lambda q: client.post("/v1/route", json=q).raise_for_status(),
            asked.collect().to_dicts(),
        )
        yield "restart of the service", f"{started:.1f} s, {process.memory_info().rss / 1e9:.1f} GB"
    yield (
        "`POST /v1/route`, median and p99",
        f"{quantile(times):.1f}, {quantile(times, 0.99):.1f} ms",
    )


def measure(posts: int, folder: Path, quick: bool):
    parts, workspace = folder / "parts", folder / "workspace"
    if not parts.exists():
        # A child inherits its parent's peak memory, so the parent must stay small.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(write_parquet_parts, (parts, posts))
    shutil.rmtree(workspace, ignore_errors=True)
    steps = list(({"`import`": ("import", parts)} | STEPS).items())
    for step, arguments in steps[:3] if quick else steps:
        yield step, "{:.1f} s, {:.1f} GB".format(*command(*arguments, "-w", workspace))
    yield from serve(parts, workspace)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=int, nargs="+")
    parser.add_argument("--keep", type=Path, help="leave the inputs and workspaces here")
    parser.add_argument("--quick", action="store_true", help="no TCTE-QR and no backtests")
    options = parser.parse_args()
    print("| Posts | Step | Measured |\n|--:|---|--:|")
    for posts in options.posts:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(options.keep or scratch) / str(posts)
            for step, figures in measure(posts, folder, options.quick):
                print(f"| {posts:,} | {step} | {figures} |", flush=True)
