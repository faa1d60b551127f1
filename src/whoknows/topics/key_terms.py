"""Key terms, which stand in for tags in a community that has none."""

from dataclasses import replace

import polars as pl

from whoknows.data.history import History
from whoknows.data.posts import PUBLIC

#: A word, or a name such as gr-uhd, x310 or c++. A link or a mention is matched whole, and dropped.
_WORD = r"https?://\S+|@\S+|[\p{L}\p{N}](?:[\p{L}\p{M}\p{N}_]|[-.][\p{L}\p{N}])*\+*"
_NOT_A_TERM = r"^(https?:|@|[\p{N}.-]*$|.$)"
#: With no title, a question's subject is taken from this many characters of its text.
_OPENING = 200
_LEARNED_FROM, _READ_CHARACTERS, _READ_REPLIES = 10_000, 500, 3
_FEWEST_QUESTIONS, _TERMS_A_QUESTION = 3, 4
_LEAST_KEYNESS = 0.5
#: Labels are too few to go by if under this share of questions has any, or they all have the same.
_LEAST_LABELLED, _FEWEST_LABELS = 0.25, 2


def labelled(history: History) -> History:
    """A history as it is, or with key terms for tags if it `lacks_labels`."""
    return with_key_terms(history) if lacks_labels(history) else history


def lacks_labels(history: History) -> bool:
    """Whether the tags and categories say too little to tell one subject from another."""
    labels = pl.concat_list("tags", "category").list.drop_nulls()
    share, distinct = (
        history.questions.select("tags", "category")
        .tail(_LEARNED_FROM)
        .select(
            share=(labels.list.len() > 0).mean(),
            distinct=labels.explode().drop_nulls().n_unique(),
        )
        .collect()
        .row(0)
    )
    return share is not None and (share < _LEAST_LABELLED or distinct < _FEWEST_LABELS)


def with_key_terms(history: History) -> History:
    """A history in which each public question's tags are the key terms of its title."""
    public = history.questions.filter(pl.col("visibility") == PUBLIC)
    terms = (
        _words(public.select("id", text=_subject()))
        .join(keyness(public, history.answers).lazy(), on="term")
        .sort("keyness", "term", descending=[True, False])
        .group_by("id")
        .agg(tags=pl.col("term").head(_TERMS_A_QUESTION))
        .collect()
    )
    if terms.is_empty():
        return history
    tagged = history.questions.drop("tags", "category").join(terms.lazy(), on="id", how="left")
    return replace(history, questions=History.of(tagged).questions)


def keyness(questions: pl.LazyFrame, answers: pl.LazyFrame) -> pl.DataFrame:
    """The words that name subjects, judged on the latest threads.

    People repeat a subject's name when they discuss it, and do not repeat "problem" or "how".
    With r the share of the threads that have a word in their title whose discussion has it too,
    and b the share of all threads whose discussion has it (Church's adaptation):

        keyness = r * log(r / b)

    This needs no list of stop words, so it serves any language that has spaces. Where there are
    only titles, their commonest words outside an English stop list stand in.
    """
    latest = (
        questions.select("id", "created_at", "title", "body")
        .top_k(_LEARNED_FROM, by=["created_at", "id"])
        .collect()
        .lazy()
    )
    replies = (
        answers.select("created_at", "body", id="question_id")
        .join(latest, on="id", how="semi")
        .sort("created_at")
        .group_by("id")
        .head(_READ_REPLIES)
    )
    rest = (
        pl.when(pl.col("title").is_null())
        .then(pl.col("body").str.slice(_OPENING))
        .otherwise("body")
    )
    texts = pl.concat([latest.select("id", text=rest), replies.select("id", text="body")])
    discussed = _words(texts.with_columns(pl.col("text").str.head(_READ_CHARACTERS))).collect()
    threads = discussed["id"].n_unique()
    titled = _words(latest.select("id", text=_subject())).collect()
    if discussed.is_empty():
        return _frequent(titled)
    repeats = titled.join(discussed, on=["id", "term"]).group_by("term").len("repeats")
    # One more thread with no repeat keeps a word seen twice from looking like a sure thing.
    rate = pl.col("repeats") / (pl.col("titles") + 1)
    return (
        titled.group_by("term")
        .len("titles")
        .filter(pl.col("titles") >= _FEWEST_QUESTIONS)
        .join(repeats, on="term")
        .join(discussed.group_by("term").len("discussions"), on="term")
        .select("term", keyness=rate * (rate * threads / pl.col("discussions")).log())
        .filter(pl.col("keyness") >= _LEAST_KEYNESS)
    )


def _frequent(titled: pl.DataFrame) -> pl.DataFrame:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    counts = (
        titled.filter(~pl.col("term").is_in(ENGLISH_STOP_WORDS)).group_by("term").len("keyness")
    )
    return counts.filter(pl.col("keyness") >= _FEWEST_QUESTIONS)


def _subject() -> pl.Expr:
    return pl.coalesce("title", pl.col("body").str.head(_OPENING))


def _words(texts: pl.LazyFrame) -> pl.LazyFrame:
    """Each distinct `term` of each `id`."""
    words = pl.col("text").str.to_lowercase().str.extract_all(_WORD)
    terms = texts.select("id", term=words).explode("term")
    return terms.filter(~pl.col("term").str.contains(_NOT_A_TERM)).unique()
