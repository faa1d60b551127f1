"""What to tell someone who has named a tag that the community never used."""

import difflib
from collections.abc import Sequence

import polars as pl

_SUGGESTIONS = 3


def did_you_mean(unknown: Sequence[str], known: pl.Series) -> list[str]:
    """One notice for each unknown tag. The first few come with their likely spellings."""
    notices = []
    for place, tag in enumerate(unknown):
        guesses = []
        if place < _SUGGESTIONS:
            # Comparing with all of a large site's tags would take a second, and typing seldom
            # goes wrong at both ends of a word.
            near = known.filter(known.str.starts_with(tag[:2]) | known.str.ends_with(tag[-3:]))
            guesses = difflib.get_close_matches(tag, near.to_list(), _SUGGESTIONS)
        hint = f" Did you mean {' or '.join(map(repr, guesses))}?" if guesses else ""
        notices.append(f"The tag {tag!r} is unknown here.{hint}")
    return notices
