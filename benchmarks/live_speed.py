"""The live router on physics and rust-chat, beside implicit's ALS and bm25s.

    python benchmarks/live_speed.py DATA

The peers need: pip install implicit bm25s
ALS factorises tags by people. bm25s tokenises and indexes the text of every message.
"""

import argparse
import tempfile
import time
from pathlib import Path

import bm25s
import numpy as np
import polars as pl
from implicit.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits
from timing import command, each_ms, quantile

from whoknows.api.operating.importing import import_posts
from whoknows.data import synthetic
from whoknows.data.posts import Answer, Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import from_micros
from whoknows.evaluation.benchmarks import BENCHMARKS
from whoknows.routers.live.router import LiveRouter
from whoknows.store.workspace import Workspace

ROUTE = "route", "--title", "Why is the borrow checker blue?"


def served(timeline: Timeline, label: str) -> None:
    """Index all but the last 2,000 questions; then route each of those and observe its thread."""
    start = int(timeline.asked_at[-2000])
    earlier, history = timeline.before(start), timeline.history
    LiveRouter().fit(timeline.before(int(timeline.asked_at[100]))).route(Question(title="Warm up"))
    began = time.perf_counter()
    router = LiveRouter().fit(earlier)
    count = len(earlier.asked_at) + len(earlier.messages.at)
    each = 1e6 * (time.perf_counter() - began) / count
    print(f"| {label}: bulk load, text included | {each:.1f} µs a post |")
    size = sum(array.nbytes for array in router.saved()[1].values())
    print(f"| {label}: state | {size / count:.0f} MB a million posts |")
    posts = [
        kind(**row)
        for kind, table in ((Question, history.questions), (Answer, history.answers))
        for row in table.filter(pl.col("created_at") >= from_micros(start)).collect().to_dicts()
    ]
    router.warm_up()
    batch(router, [post for post in posts if isinstance(post, Question)], label)
    plain, explained, observed = [], [], []
    for number, post in enumerate(sorted(posts, key=lambda post: post.created_at)):
        if isinstance(post, Question):
            reasons = number % 2 == 0
            times = each_ms(lambda q, r=reasons: router.route(q, 5, reasons=r), [post])
            (explained if reasons else plain).extend(times)
        observed += each_ms(router.observe, [post])
    for name, times in {"rank": plain, "with reasons": explained, "`observe`": observed}.items():
        print(f"| {label}: {name} | {np.median(times):.3f} ms |", flush=True)


def batch(router: LiveRouter, questions: list[Question], label: str) -> None:
    router.route_many(questions, 5)
    alone = sum(each_ms(lambda question: router.route(question, 5), questions))
    together = each_ms(lambda asked: router.route_many(asked, 5), [questions])[0]
    rates = f"{1000 * len(questions) / alone:,.0f}; {1000 * len(questions) / together:,.0f}"
    print(f"| {label}: questions a second, one by one; by `route_many` | {rates} |")


def als(timeline: Timeline) -> None:
    ones, known = np.ones(len(timeline.tag_codes), np.float32), timeline.answerer >= 0
    tagged = sparse.csr_matrix((ones, timeline.tag_codes, timeline.tag_start))
    places = timeline.answer_question[known], timeline.answerer[known]
    answered = sparse.csr_matrix(
        (np.ones(known.sum()), places), (tagged.shape[0], len(timeline.people))
    )
    with threadpool_limits(1, "blas"):  # as implicit asks
        model = AlternatingLeastSquares(64, regularization=10, alpha=5, random_state=0)
        model.fit((tagged.T @ answered).tocsr().astype(np.float32), show_progress=False)
        calls = each_ms(lambda tag: model.recommend(tag, None, 5, False), range(500))
    print(f"| implicit ALS, 64 factors: one `recommend` | {np.median(calls):.3f} ms |")


def file_to_first_route(source: Path, workspace: Path) -> None:
    ours = command("import", source, "-w", workspace)[0] + command(*ROUTE, "-w", workspace)[0]
    text = pl.concat_str("title", "body", separator=" ", ignore_nulls=True)
    texts = pl.read_parquet(source).select(text).to_series().to_list()
    began = time.perf_counter()
    bm25s.BM25().index(bm25s.tokenize(texts, show_progress=False), show_progress=False)
    theirs = time.perf_counter() - began
    print(f"| rust-chat: `import` and first `route`; bm25s | {ours:.1f} s; {theirs:.1f} s |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--posts", type=int, default=0, help="also a synthetic site of this size")
    options = parser.parse_args()
    print("| | Median |\n|---|--:|")
    with tempfile.TemporaryDirectory() as folder:
        physics, chat = Path(folder) / "physics", Path(folder) / "chat"
        import_posts(BENCHMARKS["physics"].find_in(options.data), workspace=physics)
        served(timeline := Timeline.of(Workspace(physics).history()), "physics")
        als(timeline)
        cold = sorted(command(*ROUTE, "-w", physics)[0] for _ in range(4))
        print(f"| physics: `whoknows route` from a cold start | {quantile(cold):.2f} s |")
        file_to_first_route(BENCHMARKS["rust-chat"].find_in(options.data), chat)
        served(Timeline.of(Workspace(chat).history()), "rust-chat")
    if options.posts:
        history = synthetic.generate(int(options.posts / 2.5), days=16 * 365)
        served(Timeline.of(history), f"{options.posts:,} synthetic posts")


if __name__ == "__main__":
    main()
