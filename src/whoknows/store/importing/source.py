"""What a reader hands to `merging.merge`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol

import polars as pl

from whoknows.data.history import History
from whoknows.data.posts import Deletion


@dataclass
class Source:
    """One export of a community, in parts small enough to hold in memory.

    The other fields are read once `parts` has run out, so a generator can fill them in as it goes.
    """

    name: str
    parts: Iterable[History] = ()
    site: str | None = None
    #: True for an export of the whole site, so that a post missing from it has been deleted.
    complete: bool = False
    #: True for a file, where having no usable row is a mistake. A sync may find nothing new.
    must_hold_posts: bool = False
    #: The time of the latest activity that the source knows of, if later than its newest post.
    as_of: datetime | None = None
    #: How many rows the reader left out, by reason.
    skipped: Counter[str] = field(default_factory=Counter)
    #: Posts that the source marks as deleted.
    deleted: list[Deletion] = field(default_factory=list)
    #: Frames of `answer_id` and `at`: when answers were seen to be accepted, or null if undated.
    accepts: list[pl.DataFrame] = field(default_factory=list)
    #: Columns that the source does not have, as `(table, column)`. Stored values of these stand.
    lacks: set[tuple[str, str]] = field(default_factory=set)
    #: What each file or folder was read as, and why each of the others was passed over.
    used: dict[str, str] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)
    #: People's addresses, by their id and then by `email` or `slack`.
    contacts: dict[str, dict[str, str]] = field(default_factory=dict)
    #: True where importing is how new questions arrive, so that recent ones are dispatched.
    news: bool = False


@dataclass(frozen=True)
class ExportContext:
    """What a reader may know beside its files."""

    #: What the workspace holds already.
    stored: History = field(default_factory=History.of)
    site: str | None = None
    #: The private channels that the operator has named to be read.
    private: tuple[str, ...] = ()


class Export(Protocol):
    """A reader of one vendor's exports. A module with these two functions is one."""

    def recognises(self, path: Path) -> bool:
        """Whether the file or folder is such an export."""

    def read(self, paths: Sequence[Path], context: ExportContext) -> Source:
        """All the given paths that it recognised, as one source."""
