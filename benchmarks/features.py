"""Every feature through Python, the command line and HTTP, on a small and a large synthetic input.

    python benchmarks/features.py [--peers DATA]

Python and HTTP times are of a warm process; a command's time includes starting it. With --peers
it then runs each benchmark that has a peer, on the real data; those name the packages they need.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from import_inputs import write_parquet_parts
from timing import command, each_ms, quantile, service

import whoknows

SIZES = (5_000, 300_000)
TITLE, TAGS = "Why does postgres slow down?", ["postgres", "indexes"]
BATCH = [{"title": f"{TITLE} {number}", "tags": TAGS} for number in range(100)]
WITH_PEERS = ("import_speed", "tcte", "live_speed", "responders_bytecup", "responders_movielens")


def invitation_log(path: Path, rows: int) -> Path:
    random = np.random.default_rng(0)
    question, person = (
        random.integers(rows // 30, size=rows),
        random.integers(rows // 10, size=rows),
    )
    label = random.random(rows) < np.where(question % 5 == person % 5, 0.5, 0.05)
    pl.DataFrame({"qid": question, "uid": person, "label": label.astype(int)}).write_csv(path)
    return path


def features(folder: Path, posts: int) -> Iterator[tuple]:
    """Each feature's name, Python call, command and request. Calls take a run number."""
    parts, at = write_parquet_parts(folder / "parts", posts), {"workspace": folder / "workspace"}
    log, batch = invitation_log(folder / "log.csv", posts // 3), folder / "batch.parquet"
    pl.DataFrame(BATCH).write_parquet(batch)
    yield (
        "import",
        lambda n: whoknows.import_posts(parts, workspace=folder / f"{n}"),
        ["import", parts],
        None,
    )

    community, numbers = whoknows.Community(**at), itertools.count()
    person, tags = community.experts(TAGS)["id"][0], ",".join(TAGS)
    route, post = (
        ["route", "--title", TITLE, "--tags", tags],
        {"created_at": "2025-01-01", **BATCH[0]},
    )
    yield (
        "route",
        lambda _: community.route(TITLE, tags=TAGS),
        route,
        lambda web: web.post("/v1/route", json=BATCH[0]),
    )
    yield (
        "route 100",
        lambda _: community.route_many(batch),
        ["route-many", batch],
        lambda web: web.post("/v1/route/batch", json={"questions": BATCH}),
    )
    yield (
        "experts",
        lambda _: community.experts(TAGS),
        ["experts", "--tags", tags],
        lambda web: web.get("/v1/experts", params={"tags": tags}),
    )
    yield (
        "feed",
        lambda _: community.feed(person),
        ["feed", person],
        lambda web: web.get(f"/v1/people/{person}/feed"),
    )
    yield "tag coverage", lambda _: community.coverage(), None, lambda web: web.get("/v1/tags")
    yield (
        "store a post",
        lambda n: community.observe(whoknows.Question(id=f"p{n}", **post)),
        None,
        lambda web: web.post(
            "/v1/posts", json={"id": f"h{next(numbers)}", "kind": "question", **post}
        ),
    )
    yield "status", lambda _: whoknows.status(**at), ["status"], lambda web: web.get("/v1/status")
    yield "evaluate", lambda _: whoknows.evaluate(**at), ["evaluate"], None
    yield "simulate", lambda _: whoknows.simulate(**at), ["simulate"], None
    yield "topics", lambda _: whoknows.find_topics(**at), ["topics"], None
    yield (
        "report",
        lambda _: whoknows.write_report(folder / "r.html", **at),
        ["report", "--out", folder / "r.html"],
        None,
    )
    yield "train", lambda _: whoknows.train(**at), ["train"], None
    yield (
        "backup",
        lambda n: whoknows.backup(folder / f"{n}.zip", **at),
        ["backup", folder / "b.zip"],
        None,
    )
    predict = ["invites", "predict", log, log, "--out", folder / "out.csv", "--no-cache"]
    yield (
        "invites predict",
        lambda _: whoknows.predict_invitations(log, log, cache=False),
        predict,
        None,
    )


def warm(call) -> float:
    """The median of many quick calls, or the better of two slow ones."""
    first = each_ms(call, [0])[0]
    return min(first, quantile(each_ms(call, range(1, 2 if first > 100 else 30))))


def shown(ms: float | None) -> str:
    return "" if ms is None else f"{ms / 1000:.1f} s" if ms >= 100 else f"{ms:.1f} ms"


def measure(posts: int) -> dict[str, list]:
    rows, requests = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(scratch) / "workspace"
        for name, call, arguments, request in features(Path(scratch), posts):
            rows[name] = [
                warm(call),
                arguments and 1000 * command(*arguments, "-w", workspace)[0],
                None,
            ]
            requests[name] = request
        with service(workspace) as (web, _):
            for name, request in requests.items():
                rows[name][2] = request and warm(lambda _, r=request: r(web).raise_for_status())
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, metavar="DATA")
    options = parser.parse_args()
    small, large = map(measure, SIZES)
    columns = [f"{way}, {posts:,}" for posts in SIZES for way in ("Python", "CLI", "HTTP")]
    print(f"| Feature | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in small:
        print(f"| {name} | {' | '.join(map(shown, small[name] + large[name]))} |")
    print(f"\n`whoknows --help`: {min(command('--help')[0] for _ in range(3)):.2f} s\n", flush=True)
    for name in WITH_PEERS if options.peers else ():
        subprocess.run(
            [sys.executable, Path(__file__).with_name(f"{name}.py"), options.peers], check=True
        )
