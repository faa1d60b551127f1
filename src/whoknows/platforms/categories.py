"""A site's categories: which may be read, and which hold questions."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import polars as pl

from whoknows.data.history import History
from whoknows.data.posts import PUBLIC
from whoknows.errors import WhoknowsError

#: A category that solves a smaller share of its threads than this did so by accident.
SOLVED_SHARE = 0.01
#: With no solutions to go by, the share of titles that must hold a question mark.
ASKING_SHARE = 0.15
_NOTICE_BOARDS = ("announce", "news", "release", "changelog")


@dataclass(frozen=True, slots=True, kw_only=True)
class Category:
    """One category. `name` is unique on its site, in lower case, and is what questions carry."""

    id: str
    name: str
    slug: str | None = None
    restricted: bool = False
    answerable: bool | None = None  #: whether the site lets threads here be solved, if it says

    @property
    def visibility(self) -> str:
        """The audience of this category's questions."""
        return f"category:{self.id}" if self.restricted else PUBLIC


def named(categories: Collection[Category], names: Iterable[str], setting: str) -> list[Category]:
    """The categories that a setting names: by name, else by id, else by a slug that is unique."""
    found = []
    for name in names:
        key = name.strip().lower()
        matches = (
            [category for category in categories if category.name == key]
            or [category for category in categories if category.id.lower() == key]
            or [category for category in categories if category.slug == key]
        )
        if len(matches) != 1:
            choices = ", ".join(sorted(category.name for category in matches or categories))
            raise WhoknowsError(
                f"`{setting}` under [site] names {name!r}, which is not one category that the "
                f"site shows to whoknows. Choose from: {choices or 'none'}."
            )
        found += matches
    return found


def propose(history: History, categories: Iterable[Category]) -> pl.DataFrame:
    """Each category's threads and solutions, whether to route it, and why."""
    totals = (
        history.questions.group_by("category")
        .agg(
            pl.len(),
            pl.col("accepted_id").count(),
            pl.col("title").str.contains(r"[?\x{FF1F}\x{061F}]").sum(),
        )
        .collect()
    )
    counts = {name: rest for name, *rest in totals.iter_rows()}
    any_solved = any(solved for _, solved, _ in counts.values())
    rows = []
    for category in categories:
        threads, solved, asking = counts.get(category.name, (0, 0, 0))
        verdict = _verdict(category, threads, solved if any_solved else None, asking)
        rows.append((category.name, threads, solved, *verdict))
    schema = {"category": str, "threads": int, "solved": int, "proposed": bool, "why": str}
    table = pl.DataFrame(rows, schema=schema, orient="row")
    return table.sort("threads", "category", descending=[True, False])


def _verdict(category: Category, threads: int, solved: int | None, asking: int) -> tuple[bool, str]:
    if category.answerable:
        return True, "set up for questions"
    if category.answerable is False:
        return False, "not set up for questions"
    if any(word in category.name for word in _NOTICE_BOARDS):
        return False, "its name suggests announcements"
    if not threads:
        return False, "no threads"
    if solved is None:
        return asking >= ASKING_SHARE * threads, f"{asking / threads:.0%} of titles ask something"
    return solved >= SOLVED_SHARE * threads, f"{solved / threads:.1%} of threads are solved"
