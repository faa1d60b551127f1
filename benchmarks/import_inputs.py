"""Synthetic communities written out as a dump or as Parquet tables, for the benchmarks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from whoknows.data import synthetic

POSTS_PER_QUESTION = 2.5
DAYS = 16 * 365  # Stack Overflow's age at this size
_BATCH = 50_000


def post_tables(posts: int, seed: int = 0) -> Iterator[pl.DataFrame]:
    """About `posts` synthetic posts with the dump's column names, a period at a time."""
    shared = {"Id": "id", "CreationDate": "created_at", "OwnerUserId": "author"}
    for part in synthetic.generate_parts(int(posts / POSTS_PER_QUESTION), days=DAYS, seed=seed):
        questions = part.questions.select(
            **shared,
            PostTypeId=1,
            AcceptedAnswerId="accepted_id",
            Title="title",
            Tags="<" + pl.col("tags").list.join("><") + ">",
        )
        answers = part.answers.select(**shared, PostTypeId=2, ParentId="question_id", Score="score")
        table = pl.concat([questions, answers], how="diagonal").with_columns(
            pl.col("^.*Id$").cast(pl.Int64), pl.col("CreationDate").dt.replace_time_zone(None)
        )
        if len(rows := table.sort("CreationDate").collect()):
            yield rows


def write_parquet_parts(folder: Path, posts: int, seed: int = 0) -> Path:
    """Write tables with titles and no bodies into a folder that `import` takes as it is."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, rows in enumerate(post_tables(posts, seed)):
        rows.write_parquet(folder / f"posts-{number:03}.parquet", compression_level=1)
    return folder


def write_posts_xml(path: Path, posts: int, seed: int = 0) -> Path:
    """Write a Posts.xml with HTML bodies: about 1.2 kB a post, as in real dumps."""
    random = np.random.default_rng(seed)
    paragraphs = _paragraphs(random)
    with path.open("wb") as file:
        file.write(b'<?xml version="1.0" encoding="utf-8"?>\n<posts>\n')
        for table in post_tables(posts, seed):
            for rows in table.iter_slices(_BATCH):
                picks = random.integers(len(paragraphs), size=(3, len(rows)))
                first, second, third = (paragraphs.gather(pick) for pick in picks)
                rows = rows.with_columns(
                    pl.col("CreationDate").dt.strftime("%Y-%m-%dT%H:%M:%S%.3f"),
                    Body=first + second + third,
                )
                attributes = [f' {name}="' + _escaped(name) + '"' for name in rows.columns]
                line = pl.concat_str(
                    pl.lit("  <row"), *attributes, pl.lit(" />"), ignore_nulls=True
                )
                rows.select(line).write_csv(file, include_header=False, quote_style="never")
        file.write(b"</posts>\n")
    return path


def _escaped(column: str) -> pl.Expr:
    references = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#xA;"}
    return pl.col(column).cast(pl.String).str.replace_many(references)


def _paragraphs(random: np.random.Generator) -> pl.Series:
    letters = np.array(list("etaoinshrdlcumwfgypb"))
    words = np.array(["".join(random.choice(letters, n)) for n in random.integers(2, 9, 5_000)])
    texts = (" ".join(words[row]) for row in random.zipf(1.3, (20_000, 45)) % len(words))
    return pl.Series([f"<p>{text[20:]} <code>{text[:20]} &amp; x</code></p>\n" for text in texts])
