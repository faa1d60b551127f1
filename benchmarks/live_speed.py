"""The live router on physics beside implicit's ALS, and on a large synthetic community.

    python benchmarks/live_speed.py DATA

The peer needs: pip install implicit
ALS factorises tags by people, and scores a question by the sum of its tags' vectors.
"""

import argparse
import tempfile
import time
from itertools import pairwise
from pathlib import Path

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
from whoknows.data.times import DAY, from_micros, micros
from whoknows.evaluation.protocols import Trial
from whoknows.metrics.ranks import reciprocal_ranks
from whoknows.routers.live.router import LiveRouter
from whoknows.store.workspace import Workspace

MONTHS = [micros(f"2017-{month:02}-01") for month in range(7, 13)] + [micros("2018-01-01")]


def served(timeline: Timeline, label: str) -> float:
    """Replay all but the last 2,000 questions; then route each of those and observe its thread."""
    start = int(timeline.asked_at[-2000])
    earlier, history = timeline.before(start), timeline.history
    LiveRouter().fit(timeline.before(int(timeline.asked_at[100]))).route(Question(title="Warm up"))
    began = time.perf_counter()
    router = LiveRouter().fit(earlier)
    each = (time.perf_counter() - began) / (len(earlier.asked_at) + len(earlier.answered_at))
    posts = [
        kind(**row)
        for kind, table in ((Question, history.questions), (Answer, history.answers))
        for row in table.filter(pl.col("created_at") >= from_micros(start)).collect().to_dicts()
    ]
    plain, explained, observed = [], [], []
    for number, post in enumerate(sorted(posts, key=lambda post: post.created_at)):
        if isinstance(post, Question):  # each is routed once, so no cache is warm for it
            reasons = number % 2 == 0
            times = each_ms(lambda q, r=reasons: router.route(q, 5, reasons=r), [post])
            (explained if reasons else plain).extend(times)
        observed += each_ms(router.observe, [post])
    print(f"| {label}: bulk replay, text included | {1e6 * each:.1f} µs a post |")
    for name, times in {"rank": plain, "with reasons": explained, "`observe`": observed}.items():
        print(f"| {label}: {name} | {np.median(times):.3f} ms |")
    return float(np.median(plain))


def als(timeline: Timeline) -> None:
    """Refitted monthly on answers with a 60-day half-life."""
    trial, ranked, fits, calls = Trial(timeline, MONTHS[0], MONTHS[-1]), [], [], []
    ones = np.ones(len(timeline.tag_codes), np.float32)
    tagged = sparse.csr_matrix((ones, timeline.tag_codes, timeline.tag_start))
    for start, until in pairwise(MONTHS):
        past = timeline.before(start)
        known = past.answerer >= 0
        weights = 0.5 ** ((start - past.answered_at[known]) / (60 * DAY))
        places = past.answer_question[known], past.answerer[known]
        answered = sparse.csr_matrix((weights, places), (tagged.shape[0], len(timeline.people)))
        counts = (tagged.T @ answered).tocsr().astype(np.float32)
        model = AlternatingLeastSquares(64, regularization=10, alpha=5, random_state=0)
        began = time.perf_counter()
        model.fit(counts, show_progress=False)
        fits.append(time.perf_counter() - began)
        calls += each_ms(lambda tag, m=model: m.recommend(tag, None, 5, False), range(200))
        for row in timeline.window(start, until):
            scores = model.item_factors @ model.user_factors[tagged[row].indices].sum(axis=0)
            best = np.argpartition(-scores, 101)[:101]
            best = best[np.argsort(-scores[best])]
            ranked.append(best[best != timeline.asker[row]][:100])
    mrr = reciprocal_ranks(trial.truth.hits(np.array(ranked, np.int32)))[trial.scored].mean()
    print(f"| implicit ALS, 64 factors: one `recommend` | {np.median(calls):.3f} ms |")
    print(f"| implicit ALS: one refit; its MRR | {np.median(fits):.1f} s; {mrr:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--posts", type=int, default=6_000_000)
    options = parser.parse_args()
    print("| | Median |\n|---|--:|")
    with tempfile.TemporaryDirectory() as folder:
        import_posts(options.data / "sites" / "physics.parquet", workspace=folder)
        timeline = Timeline.of(Workspace(folder).history())
        small = served(timeline, "physics")
        with threadpool_limits(1, "blas"):  # as implicit asks
            als(timeline)
        window = "--from", "2017-07-01", "--until", "2018-01-01"
        seconds, _ = command("evaluate", "--models", "live", *window, "-w", folder)
        print(f"| physics: `whoknows evaluate`, six months | {seconds:.1f} s |")
        route = "route", "--title", "Why is the sky blue?", "--tags", "optics", "-w", folder
        cold = sorted(command(*route)[0] for _ in range(6))
        print(f"| physics: `whoknows route` from a cold start | {quantile(cold):.2f} s |")
    history = synthetic.generate(int(options.posts / 2.5), days=16 * 365)
    large = served(Timeline.of(history), f"{options.posts:,} synthetic posts")
    print(f"| ranking there, over physics | {large / small:.2f}x |")


if __name__ == "__main__":
    main()
