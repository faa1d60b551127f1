"""What the readers of saved JSON share: finding the files, and storing their threads."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from whoknows.data.history import TIME, History
from whoknows.data.posts import Question
from whoknows.platforms.threads import Markup, Reply, Thread, posts_of
from whoknows.progress import progress
from whoknows.sources.io.documents import SUFFIXES, head, json_values
from whoknows.sources.io.streams import plain_name
from whoknows.store.importing.source import ExportContext, Source

#: How many files are looked at to recognise a folder: in each of its folders, and in all.
_SAMPLE_EACH, _SAMPLE = 20, 200
_LONG_START = 30_000


def json_files(path: Path, most_each: int | None = None) -> Iterator[Path]:
    """A JSON file, or those in and below a folder, in order of name."""
    if not path.is_dir():
        yield from [path] if plain_name(path).suffix in SUFFIXES else []
    for folder, inner, names in os.walk(path):
        inner[:] = sorted(name for name in inner if not name.startswith((".", "__MACOSX")))
        files = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        yield from islice((f for f in files if plain_name(f).suffix in SUFFIXES), most_each)


def holds(path: Path, fits: Callable[[bytes], object]) -> bool:
    """Whether the start of a file, or of some file in a folder, fits a layout."""
    return any(fits(head(file)) for file in islice(json_files(path, _SAMPLE_EACH), _SAMPLE))


def values(
    paths: Sequence[Path], fits: Callable[[bytes], object], source: Source, what: str
) -> Iterator[tuple[Path, str, Any]]:
    """Each value in the files that fit, with its file and place. The source notes which did."""
    files = [file for path in paths for file in json_files(path)]
    source.used |= dict.fromkeys(map(str, paths), what)
    with progress("Reading", len(files)) as advance:
        for file in files:
            start = head(file)
            # One long post can fill the start of a file, and push out the signs of its layout.
            if fits(start) or (len(start) > _LONG_START and str(file) not in source.used):
                yield from ((file, where, value) for where, value in json_values(file))
            elif not start and file.stat().st_size:
                list(json_values(file))  # It is damaged, and this says how.
            elif start.strip() != b"[]" and str(file) not in source.used:
                source.ignored[str(file)] = f"it holds no {what}"
            advance(1)


def fill(
    source: Source,
    context: ExportContext,
    threads: Sequence[Thread],
    loose: Mapping[str, list[Reply]] | None = None,
    markup: Markup = "html",
) -> Source:
    """Give a source its threads, and those `loose` replies whose question is stored already."""
    loose = dict(loose or {})
    stored = context.stored.questions.filter(pl.col("id").is_in(list(loose)))
    continued = [
        Thread(Question(id=key, created_at=at), None, loose.pop(key), markup=markup)
        for key, at in stored.select("id", "created_at").collect().iter_rows()
    ]
    source.skipped["reply to a missing question"] += sum(map(len, loose.values()))
    handles = context.stored.people.select(pl.col("handle").str.to_lowercase(), "id").drop_nulls()
    known = dict(handles.unique("handle", keep="none").collect().iter_rows())
    posts = posts_of([*threads, *continued], source.skipped, look_up=known.get)
    whole, partial = posts[: len(threads)], posts[len(threads) :]
    records = [record for one in whole for record in one]
    records += [record for one in partial for record in one if record is not one.question]
    if marks := [one.question.accepted_id for one in partial if one.question.accepted_id]:
        source.accepts = [pl.DataFrame({"answer_id": marks}).with_columns(at=pl.lit(None, TIME))]
    source.parts, source.must_hold_posts = [History.from_records(records)], True
    return source
