"""What the readers of Slack's and Zulip's exports share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from whoknows.data.history import History
from whoknows.platforms.threads import Thread, history_of, posts_of

#: How many messages are held as objects before they become a part of the import.
PART_MESSAGES = 50_000
#: How far below the given folder an export is looked for.
_DEEPEST = 3


def folders_in(path: Path, depth: int = _DEEPEST) -> Iterator[Path]:
    """A folder and those below it, as where an export lies inside a checkout or a download."""
    yield path
    if depth:
        for inner in sorted(path.iterdir()):
            if inner.is_dir() and inner.name not in (".git", "__MACOSX"):
                yield from folders_in(inner, depth - 1)


def in_parts(threads: Iterable[Thread], skipped: Counter[str]) -> Iterator[History]:
    """The tables of some threads, a part at a time."""
    held: list[Thread] = []
    messages = 0
    for thread in threads:
        held.append(thread)
        messages += 1 + len(thread.replies)
        if messages >= PART_MESSAGES:
            yield history_of(posts_of(held, skipped))
            held, messages = [], 0
    yield history_of(posts_of(held, skipped))
