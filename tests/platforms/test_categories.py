import polars as pl
import pytest

from whoknows.data.history import History
from whoknows.errors import WhoknowsError
from whoknows.platforms.categories import Category, named, propose


def proposed(categories, **threads):
    """`threads` gives each category's threads, solved threads and titles that ask."""
    rows = [
        {
            "category": name,
            "accepted_id": "a" if n < solved else None,
            "title": "Hi?"[: 2 + (n < q)],
        }
        for name, (total, solved, q) in threads.items()
        for n in range(total)
    ]
    history = History.of(pl.DataFrame(rows, infer_schema_length=None))
    listed = [Category(id=name, name=name, answerable=categories.get(name)) for name in threads]
    return set(propose(history, listed).filter("proposed")["category"])


def test_categories_that_solve_threads_are_proposed_but_not_announcements():
    threads = {"help": (100, 20, 0), "chat": (200, 1, 90), "news": (10, 5, 5), "new": (0, 0, 0)}

    assert proposed({}, **threads) == {"help"}


def test_without_any_solutions_the_titles_decide():
    assert proposed({}, help=(100, 0, 30), showcase=(100, 0, 2)) == {"help"}


def test_what_the_site_says_comes_first():
    assert proposed({"new": True, "old": False}, new=(0, 0, 0), old=(9, 9, 9)) == {"new"}


def test_a_name_must_mean_one_category():
    categories = [Category(id=str(n), name=f"{n}/team", slug="team") for n in (1, 2)]

    assert named(categories, [" 1/Team", "2"], "private") == categories
    with pytest.raises(WhoknowsError, match="Choose from: 1/team, 2/team"):
        named(categories, ["team"], "private")
