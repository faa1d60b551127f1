"""Import a saved Discourse forum, sync it from a faulty local stand-in, and compare the two.

    python -m benchmarks.forum_sync DATA

The stand-in throttles, drops connections, cuts replies short and answers 502. The first `connect`
is killed with SIGKILL while it lists topics, and the second is interrupted while it fetches them.
"""

import gzip
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.standins.discourse import CHUNK, MISSING
from tests.standins.server import StandIn
from whoknows.store.workspace import Workspace

FAULTS = {"drop": 41, "cut": 97, "error": 211, "throttle": 997}
#: Saved topics lack the first two, and a sync knows only the handles that it has met so far.
UNLIKE = ("url", "visibility", "mentions")


class SavedForum(StandIn):
    def __init__(self, file):
        super().__init__()
        with gzip.open(file) as lines:
            self.topics = {topic["id"]: topic for topic in map(json.loads, lines)}
        self.latest = sorted(self.topics.values(), key=lambda t: t["last_posted_at"], reverse=True)
        self.faults, self.signals, self.process = Counter(), {}, None
        self.fault = self._fault

    def _fault(self, _):
        number = len(self.requests)
        if number in self.signals:
            self.process.send_signal(self.signals[number])
        fault = next((name for name, every in FAULTS.items() if number % every == 0), None)
        self.faults[fault] += 1
        if fault == "throttle":
            self.closed_until = time.time() + 1
            return self.throttle(1)
        return fault

    def answer(self, request):
        if request.path == "/site.json":
            ids = {topic["category_id"] for topic in self.latest}
            return 200, {"categories": [{"id": n, "name": f"category-{n}"} for n in ids]}
        if request.path == "/latest.json":
            end = 100 * (int(request.get("page", 0)) + 1)
            fields = ("id", "created_at", "last_posted_at", "category_id", "posts_count")
            topics = [{name: t[name] for name in fields} for t in self.latest[end - 100 : end]]
            more = "/latest" if end < len(self.latest) else None
            return 200, {"topic_list": {"topics": topics, "more_topics_url": more}}
        if not (match := re.fullmatch(r"/t/(\d+)(/posts)?\.json", request.path)):
            return MISSING
        topic = self.topics[int(match[1])]
        stream, wanted = topic["post_stream"], request.query.get("post_ids[]")
        if wanted:
            posts = [post for post in stream["posts"] if str(post["id"]) in wanted]
            return 200, {"post_stream": {"posts": posts}}
        return 200, topic | {"post_stream": stream | {"posts": stream["posts"][:CHUNK]}}


def main(data):
    file = Path(data) / "forums" / "urho3d-topics.jsonl.gz"
    forum = SavedForum(file)
    forum.signals = {30: signal.SIGKILL, 2500: signal.SIGINT}
    environment = {k: v for k, v in os.environ.items() if k != "WHOKNOWS_SITE_TOKEN"}
    print("| Command | Exit | Seconds | Requests |\n|---|--:|--:|--:|")

    def run(command, *arguments):
        start, before = time.perf_counter(), len(forum.requests)
        line = [sys.executable, "-m", "whoknows", command, *map(str, arguments)]
        forum.process = subprocess.Popen(line, stdout=sys.stderr, env=environment)
        status, requests = forum.process.wait(), len(forum.requests) - before
        print(f"| `{command}` | {status} | {time.perf_counter() - start:.1f} | {requests:,} |")

    with tempfile.TemporaryDirectory() as folder:
        imported, synced = Path(folder, "imported"), Path(folder, "synced")
        run("import", file, "-w", imported)
        for _ in range(3):
            run("connect", forum.url, "-w", synced)
        run("sync", "-w", synced)
        ours, theirs = (Workspace(path).history().tables() for path in (synced, imported))
        print("\n| Table | Rows | Same |\n|---|--:|---|")
        for table in ("questions", "answers", "people"):
            a, b = (
                t[table].drop(UNLIKE, strict=False).sort("id").collect() for t in (ours, theirs)
            )
            print(f"| {table} | {len(a):,} | {a.equals(b)} |")
    faults = ", ".join(f"{forum.faults[name]} {name}" for name in FAULTS)
    print(f"\nFaults: {faults}. Requests during a throttle: {len(forum.early)}.")


if __name__ == "__main__":
    main(sys.argv[1])
