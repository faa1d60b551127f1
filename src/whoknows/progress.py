"""Notices and progress. The library logs them; the command line shows them on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("whoknows")
log.addHandler(logging.NullHandler())

_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = 10.0


def notice(message: str) -> None:
    """Tell the user something that is not part of the result."""
    log.info("%s", message)


@contextmanager
def progress(task: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`. Work that ends within a second shows nothing.

    A terminal gets one line that is redrawn; a log gets a line every ten seconds.
    """
    redraw = sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
    done, due, drawn = 0.0, time.monotonic() + _QUIET_SECONDS, False

    def advance(amount: float) -> None:
        nonlocal done, due, drawn
        done += amount
        if time.monotonic() < due:
            return
        line = f"{task}: {min(done / total, 1):.0%}" if total else f"{task}: {done:,.0f}"
        if redraw:
            print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)
        else:
            notice(line)
        due, drawn = time.monotonic() + (0.1 if redraw else _SECONDS_BETWEEN_LINES), redraw

    try:
        yield advance
    finally:
        if drawn:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
