"""Every feature through Python, the command line and HTTP, on a small and a large real table.

    python benchmarks/features.py DATA/messages/usrp.parquet DATA/messages/rust-chat.parquet

Python and HTTP times are of a warm process; a command's time includes starting it.
"""

import itertools
import sys
import tempfile
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from timing import command, each_ms, quantile, service

import whoknows

BATCH, WINDOW = 1_000, timedelta(days=30)


class Feature(NamedTuple):
    """A Python call, which takes a run number; a command; and a request's method, path and body."""

    name: str
    call: Callable[[int], object] | None
    arguments: list[object] | None = None
    request: tuple[str, str, Callable[[], object]] | None = None


def get(path: str) -> tuple[str, str, Callable[[], object]]:
    return "GET", path, lambda: None


def features(table: Path, folder: Path) -> Iterator[Feature]:
    at = {"workspace": folder / "workspace"}
    yield Feature(
        "import",
        lambda n: whoknows.import_posts(table, workspace=folder / f"{n}"),
        ["import", table],
    )

    community, numbers = whoknows.Community(**at), itertools.count()
    questions = community.workspace.history().questions.sort("created_at")
    latest = questions.select("title", "body").drop_nulls().tail(BATCH).collect()
    latest.write_parquet(batch := folder / "batch.parquet")
    asked = latest.to_dicts()
    one, title = asked[-1], asked[-1]["title"]
    person, newest = community.route(**one)["id"][0], community.newest()
    window = {"start": f"{newest - WINDOW:%Y-%m-%d}", **at}
    since = ["--from", window["start"]]

    def post() -> dict[str, object]:
        return {
            "id": f"new{next(numbers)}",
            "author": person,
            "created_at": newest.isoformat(),
            **one,
        }

    yield Feature(
        "route",
        lambda _: community.route(**one),
        ["route", "--title", title, "--body", one["body"]],
        ("POST", "/v1/route", lambda: one),
    )
    yield Feature(
        f"route {BATCH:,}",
        lambda _: community.route_many(batch),
        ["route-many", batch],
        ("POST", "/v1/route/batch", lambda: {"questions": asked}),
    )
    words = " ".join(filter(str.isalnum, title.split()))
    yield Feature(
        "experts by words",
        lambda _: community.experts(text=words),
        ["experts", words],
        get(f"/v1/experts?text={words}"),
    )
    yield Feature(
        "feed", lambda _: community.feed(person), ["feed", person], get(f"/v1/people/{person}/feed")
    )
    yield Feature("backlog", lambda _: whoknows.backlog(**at), ["backlog"], get("/v1/backlog"))
    yield Feature("coverage", lambda _: whoknows.Community(**at).coverage(), None, get("/v1/tags"))
    yield Feature("overview", None, None, get("/v1/overview"))
    yield Feature("status", lambda _: whoknows.status(**at), ["status"], get("/v1/status"))
    yield Feature("evaluate a month", lambda _: whoknows.evaluate(**window), ["evaluate", *since])
    yield Feature("simulate a month", lambda _: whoknows.simulate(**window), ["simulate", *since])
    yield Feature("report on a month", None, ["report", *since, "--out", folder / "r.html"])
    yield Feature("topics", lambda _: whoknows.find_topics(**at), ["topics"])
    yield Feature(
        "backup", lambda n: whoknows.backup(folder / f"{n}.zip", **at), ["backup", folder / "b.zip"]
    )
    yield Feature(
        "store a post",
        lambda _: community.observe(whoknows.Question(**post())),
        None,
        ("POST", "/v1/posts", lambda: {"kind": "question", **post()}),
    )


def warm(call: Callable[[int], object]) -> float:
    """The median of many quick calls, the better of two slow ones, or one that is very slow."""
    first = each_ms(call, [0])[0]
    repeats = 0 if first > 3_000 else 1 if first > 100 else 30
    return min(first, quantile(each_ms(call, range(1, repeats + 1)))) if repeats else first


def shown(ms: float | None) -> str:
    return "" if ms is None else f"{ms / 1000:.1f} s" if ms >= 1000 else f"{ms:.{int(ms < 10)}f} ms"


def measure(table: Path) -> dict[str, list[float | None]]:
    rows, requests = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(scratch) / "workspace"
        for name, call, arguments, request in features(table, Path(scratch)):
            in_python = call and warm(call)
            rows[name] = [
                in_python,
                arguments and 1000 * command(*arguments, "-w", workspace)[0],
                None,
            ]
            requests[name] = request
        with service(workspace) as (web, _):
            for name, request in requests.items():
                rows[name][2] = request and warm(
                    lambda _, r=request: web.request(r[0], r[1], json=r[2]()).raise_for_status()
                )
    return rows


if __name__ == "__main__":
    tables = [Path(path) for path in sys.argv[1:]] or sys.exit(__doc__)
    measured = [measure(table) for table in tables]
    columns = [f"{way}, {table.stem}" for table in tables for way in ("Python", "CLI", "HTTP")]
    print(f"| Feature | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in measured[0]:
        print(f"| {name} | {' | '.join(shown(ms) for rows in measured for ms in rows[name])} |")
    print(f"\n`whoknows --help`: {min(command('--help')[0] for _ in range(3)):.2f} s")
