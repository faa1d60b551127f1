"""Telling one community's posts from another's, since their ids collide."""

from datetime import timedelta

import polars as pl

from whoknows.data.history import History
from whoknows.errors import WhoknowsError
from whoknows.store.importing.source import Source

_SAMPLE = 200_000
_ENOUGH_TAGS = 200
# Two stretches of one site share nearly all their tag uses, and two sites only a few.
_SHARED_TAGS = 0.3


def refuse_other_site(source: Source, site: str | None) -> None:
    """Refuse a source that names a site other than the workspace's."""
    if source.site and site and source.site != site:
        raise _another(source, f"it is from {source.site}, and this workspace holds {site}")


def refuse_mixed(pairs: pl.DataFrame, source: Source) -> None:
    """Refuse a source in which the rows that share an id are mostly different posts."""
    if example := _collision(pairs):
        raise WhoknowsError(
            f"{source.name}: different posts have the same id, such as {example!r}. "
            "A workspace holds one community."
        )


def refuse_other_posts(source: Source, incoming: History, stored: History) -> None:
    """Refuse posts that evidently come from another community than the stored ones."""
    pairs = pl.concat(
        stored.tables()[table]
        .select("id", "created_at", "author")
        .join(incoming.tables()[table].select("id", "created_at", "author").head(_SAMPLE), on="id")
        .collect(engine="streaming")
        for table in ("questions", "answers")
    )
    if example := _collision(pairs):
        raise _another(source, f"its ids, such as {example!r}, belong to other posts here")
    if pairs.is_empty():
        new, old = (
            history.questions.select(pl.col("tags")).head(_SAMPLE).collect()["tags"].explode()
            for history in (incoming, stored)
        )
        new, old = sorted((new.drop_nulls(), old.drop_nulls()), key=len)
        if len(new) >= _ENOUGH_TAGS and new.is_in(old.implode()).sum() < _SHARED_TAGS * len(new):
            raise _another(
                source,
                "it shares no posts and few tags with this workspace "
                "(to overrule that, import both with the same --site)",
            )


def _collision(pairs: pl.DataFrame) -> str | None:
    """One id of two different posts, if most pairs differ. Exports may round or shift times."""
    gap = (pl.col("created_at") - pl.col("created_at_right")).abs()
    same_author = pl.col("author").eq_missing(pl.col("author_right"))
    different = pairs.filter(
        (gap > timedelta(days=1)) | ((gap > timedelta(minutes=1)) & ~same_author)
    )
    return different["id"][0] if 2 * len(different) > len(pairs) else None


def _another(source: Source, evidence: str) -> WhoknowsError:
    return WhoknowsError(
        f"{source.name} holds another community's posts: {evidence}. "
        "Give it a workspace of its own with -w."
    )
