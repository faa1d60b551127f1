"""Invitation logs and pair lists from any table, or from a ByteCup or MovieLens folder."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from whoknows.data.invitations import PAIR, Invitations, Role, as_side_table
from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.sources.formats import bytecup, movielens
from whoknows.sources.io.tabular import Table, table_name
from whoknows.sources.tables import columns
from whoknows.sources.tables.single import read_table
from whoknows.sources.tables.times import clean_times

#: A column with one of these names holds yes or no, so any other number in it is a slip.
_OUTCOME_NAMES = ("label", "answered", "accepted", "responded")
_NAMES: dict[str, Sequence[str]] = {
    "question": ("question_id", "qid", "question", "item_id", "item", "movie_id"),
    "person": ("person_id", "uid", "user_id", "expert_id", "person", "user", "expert", "invitee"),
    "label": (*_OUTCOME_NAMES, "rating", "grade", "target", "y"),
    "time": ("time", "invited_at", "timestamp", "created_at", "date"),
}
_SIDE_NAMES: dict[str, Sequence[str]] = {
    "tags": ("tags", "tag", "genres", "category"),
    "words": ("words", "word_ids"),
    "characters": ("characters", "character_ids"),
    "text": ("text", "title", "description", "about", "bio"),
    "upvotes": ("upvotes", "upvote_num"),
    "answers": ("answers", "answer_count", "ans_num"),
    "top_answers": ("top_answers", "top_ans_num"),
}


def read_invitations(
    source: Table | Invitations,
    questions: Table | None = None,
    people: Table | None = None,
    times: bool = False,
) -> Invitations:
    """Read a log. Side tables that are given replace a folder's own. `times` reads those too."""
    if isinstance(source, Invitations):
        invitations = source
    elif isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
        invitations = _read_folder(Path(source).expanduser())
    else:
        invitations = _read_rows(source, times)
    if questions is not None:
        invitations = replace(invitations, questions=read_side_table(questions, "question"))
    if people is not None:
        invitations = replace(invitations, people=read_side_table(people, "person"))
    for role, side in zip(PAIR, (invitations.questions, invitations.people), strict=True):
        if len(side) and not invitations.rows[role].is_in(side[role].implode()).any():
            notice(f"No id in the {role} table occurs in the invitations.")
    return invitations


def read_pairs(source: Table, known: Invitations | None = None) -> pl.DataFrame:
    """Read `question` and `person`, in order. Any other column, labels included, is ignored.

    A file with no header is accepted when its first line names a `known` question or person.
    """
    table, found = read_table(source, _NAMES)
    if known is not None and not found.keys() & set(PAIR):
        bare = _without_header(source, PAIR)
        if bare is not None and any(bare[role][0] in known.rows[role] for role in PAIR):
            return bare
    return _ids(table, _required(table, source, found, PAIR), source, PAIR)


def read_side_table(source: Table, role: Role) -> pl.DataFrame:
    """Read a table of questions or people: an id, and any of tags, text and columns of numbers."""
    table, found = read_table(source, {role: (*_NAMES[role], "id"), **_SIDE_NAMES})
    side = _ids(table, _required(table, source, found, (role,)), source, (role,))
    with columns.located(table_name(source)):
        if "text" in found:
            text = columns.clean_text(table[found["text"]]).str.to_lowercase()
            words, characters = text.str.extract_all(r"\w+"), text.str.extract_all(r"\w")
            side = side.with_columns(words=words, characters=characters)
        for field, name in found.items():
            cells = table[name].alias(field)
            if field == "tags":
                side = side.with_columns(columns.clean_tag_lists(cells))
            elif field in ("words", "characters"):
                listed = cells.dtype.is_nested()
                tokens = cells if listed else columns.clean_text(cells).str.extract_all(r"[^/\s]+")
                side = side.with_columns(tokens)
            elif field not in (role, "text"):
                side = side.with_columns(columns.clean_numbers(table[name]).alias(field))
        others = table.drop(found.values())
        numeric = [columns.clean_numbers(cells) for cells in others if _mostly_numbers(cells)]
    return as_side_table(side.with_columns(numeric), role)


def _read_folder(folder: Path) -> Invitations:
    if (folder / bytecup.INVITATIONS).exists():
        return bytecup.read_bytecup(folder)
    for name in movielens.RATINGS:
        if (folder / name).exists():
            return movielens.read_movielens(folder / name)
    raise WhoknowsError(
        f"{folder} has neither ByteCup's {bytecup.INVITATIONS} nor MovieLens's ratings; "
        "for a table of invitations, name its file."
    )


def _read_rows(source: Table, times: bool) -> Invitations:
    (table, found), wanted = read_table(source, _NAMES), (*PAIR, "label")
    if not found.keys() & set(wanted):
        bare = _without_header(source, wanted)
        if bare is not None and bare["label"].is_in(["0", "1"]).all():
            return Invitations.build(bare)
    rows = _ids(table, _required(table, source, found, wanted), source, PAIR)
    with columns.located(table_name(source)):
        rows = rows.with_columns(label=_labels(table[found["label"]]))
        if times and "time" in found:
            cells = table[found["time"]]
            read = columns.clean_numbers if _mostly_numbers(cells) else clean_times
            rows = rows.with_columns(time=read(cells))
    # An invitation whose outcome is blank is still open.
    waiting = rows["label"].is_null()
    if waiting.any():
        notice(f"{waiting.sum():,} invitations have no label, and count as still open.")
    # In a table of ratings it is each person's items that are ranked.
    rated = columns.name_key(found["label"]) == "rating"
    return Invitations.build(
        rows.filter(~waiting),
        unlabelled=rows.filter(waiting),
        ranked_for="person" if rated else "question",
    )


def _labels(cells: pl.Series) -> pl.Series:
    if not _mostly_numbers(cells):
        return columns.clean_flags(cells)
    labels = columns.clean_numbers(cells)
    if (labels.abs() == 1).all():
        return labels > 0
    if columns.name_key(cells.name) in _OUTCOME_NAMES:
        problem = "is neither 0 nor 1; a column of ratings is called rating or grade"
        columns.refuse(cells, ~labels.is_in([0.0, 1.0]), problem)
    return labels


def _without_header(source: Table, fields: tuple[str, ...]) -> pl.DataFrame | None:
    """Read a file laid out as ByteCup's are, or return None if it is not."""
    if not isinstance(source, str | os.PathLike):
        return None
    try:
        return bytecup.read_fields(Path(source).expanduser(), fields)
    except WhoknowsError:
        return None


def _required(
    table: pl.DataFrame, source: Table, found: Mapping[str, str], fields: tuple[str, ...]
) -> Mapping[str, str]:
    for field in fields:
        if field not in found:
            raise WhoknowsError(
                f"{table_name(source)} has no {field} column. Call it one of "
                f"{', '.join(_NAMES[field])}; its columns are {', '.join(table.columns[:20])}."
            )
    return found


def _ids(
    table: pl.DataFrame, found: Mapping[str, str], source: Table, roles: tuple[str, ...]
) -> pl.DataFrame:
    ids = {}
    with columns.located(table_name(source)):
        for role in roles:
            ids[role] = columns.clean_ids(table[found[role]])
            if ids[role].has_nulls():
                raise columns.CellError(
                    ids[role].is_null().arg_true()[0], f"{found[role]} is blank."
                )
    return pl.DataFrame(ids)


def _mostly_numbers(cells: pl.Series) -> bool:
    """Say whether a column is meant to hold numbers, so that a stray cell in it is an error."""
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric() or cells.dtype == pl.Boolean
    text = columns.clean_text(cells).drop_nulls()
    return 2 * text.cast(pl.Float64, strict=False).count() > len(text)
