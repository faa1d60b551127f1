"""Finding people from a part of what they are called, as an operator types it."""

import polars as pl

from whoknows.data.history import conform
from whoknows.store.people.directory import Directory
from whoknows.store.workspace import Workspace

# Letters that people type as plain ones, but that Unicode does not take apart.
_PLAIN = dict(zip("øłđðħ\N{LATIN SMALL LETTER DOTLESS I}ς", "olddhiσ", strict=True))  # noqa: RUF001
_PLAIN |= {"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"}


def search_people(workspace: Workspace, text: str) -> pl.DataFrame:
    """Everyone whose handle, name or id holds each word of a text, in any order. A blank finds all.

    Case and accents do not matter, and an id that is a number must match whole. The columns are
    `id`, `handle`, `name`, `bot` and `answers`, which counts the threads of others that they
    replied in. Whoever has just this id or handle is first, and then those with most answers.
    """
    history, match = workspace.history(), Directory(workspace).match(text)
    ids = pl.concat([history.authors(), pl.Series(match.ids, dtype=pl.String)]).unique()
    unrecorded = ids.to_frame("id").lazy().join(history.people, on="id", how="anti")
    everyone = pl.concat([history.people, conform("people", unrecorded)])

    words = pl.select(_plain(pl.lit(text)).str.extract_all(r"[\w\p{So}]+")).item().to_list()
    worded_id = pl.when(pl.col("id").str.contains(r"[^0-9-]")).then("id")
    called = pl.concat_str("handle", "name", worded_id, separator=" ", ignore_nulls=True)
    holds = [pl.col("called").str.contains(word, literal=True) for word in words]
    meant = pl.col("id").is_in(match.ids)
    found = everyone.with_columns(called=_plain(called)).filter(
        meant | pl.all_horizontal(holds) if holds else meant | (not text.strip())
    )

    askers = history.questions.select(question_id="id", asker="author")
    answers = (
        history.answers.select("question_id", id="author")
        .join(found, on="id", how="semi")
        .join(askers, on="question_id", how="left")
        .filter(pl.col("id").ne_missing(pl.col("asker")))
        .group_by("id")
        .agg(answers=pl.col("question_id").n_unique())
    )
    return (
        found.drop("called")
        .join(answers, on="id", how="left")
        .with_columns(pl.col("answers").fill_null(0))
        .sort(meant & (match.by != "name"), "answers", "id", descending=[True, True, False])
        .collect()
    )


def _plain(text: pl.Expr) -> pl.Expr:
    """Text in lower case and without accents."""
    unmarked = text.str.normalize("NFKD").str.replace_all(r"[\u0300-\u036f]", "")
    return unmarked.str.to_lowercase().str.replace_many(_PLAIN)
