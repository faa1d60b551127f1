"""Finding a table's columns by name, and reading their cells as ids, numbers, flags and tags.

Each function takes a column of any type. A blank cell becomes null, and a cell that cannot be
read raises `CellError`.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache

import polars as pl

from whoknows.data.columns import id_column, tag_column
from whoknows.data.posts import LIST_MARKS
from whoknows.errors import WhoknowsError

#: The names that each field goes by.
Names = Mapping[str, Sequence[str]]

# How databases, R, pandas and spreadsheets write a missing value.
_BLANKS = [
    *("", "NULL", "null", "NaN", "nan", "NaT", "NA", "N/A", "n/a", "#N/A", "<NA>", "None", r"\N")
]
_FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0"], False),
}

_NAMED = 50
_GROUP_MARK = r"[,'\u2019\s]"
_THOUSANDS = rf"[-+\u2212]?[1-9]\d?\d?(?:{_GROUP_MARK}\d{{3}})+"
_POINTS = r"\W?[1-9]\d?\d?(?:\.\d{3})+"
# Terminal colours, and control characters other than white space.
_UNPRINTABLE = r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f]"
_GROUPED = "could hold a decimal point or a thousands separator: write plain digits"


class CellError(WhoknowsError):
    """A cell that cannot be read. `row` counts from 0 in the column that was passed."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(f"Row {row + 1:,}: {problem}")
        self.row, self.problem = row, problem


@contextmanager
def located(name: object, rows_before: int = 0) -> Iterator[None]:
    """Put the table's name, and the row below its header, in any `CellError` of the block."""
    try:
        yield
    except CellError as error:
        row = rows_before + error.row + 1
        raise WhoknowsError(f"{name}, row {row:,}: {error.problem}") from None


@lru_cache(maxsize=1024)
def name_key(name: str) -> str:
    """One spelling for `OwnerUserId`, `owner_user_id` and `Owner User ID`."""
    return re.sub(r"[\W_]", "", name).casefold()


def find_columns(columns: Iterable[str], wanted: Names) -> dict[str, str]:
    """For each wanted field, the column that has the earliest of its names, if any has."""
    by_key = {name_key(column): column for column in reversed(list(columns))}
    return {
        field: matches[0]
        for field, names in wanted.items()
        if (matches := [by_key[key] for key in map(name_key, names) if key in by_key])
    }


def usage(content: str, columns: Sequence[str], used: Collection[str]) -> str:
    """What a table was read as, with the columns that were used and those that were not."""
    read, others = ([name for name in columns if (name in used) == side] for side in (True, False))
    more = f" and {len(others) - _NAMED:,} more" if len(others) > _NAMED else ""
    unused = f"; not used: {', '.join(others[:_NAMED])}{more}" if others else ""
    return f"{content}, from {', '.join(read)}{unused}"


def refuse(cells: pl.Series, bad: pl.Series, problem: str) -> None:
    """Raise `CellError` for the first cell where `bad` is true."""
    if bad.any():
        row = bad.arg_true()[0]
        value = cells.slice(row, 1)
        shown = value.to_list()[0] if cells.dtype.is_nested() else value.cast(pl.String)[0]
        raise CellError(row, f"{str(shown)[:60]!r} in the column {cells.name} {problem}.")


def clean_text(cells: pl.Series) -> pl.Series:
    """Trimmed text."""
    if cells.dtype.is_nested():
        refuse(cells, cells.is_not_null(), "is not a single value")
        return pl.Series(cells.name, dtype=pl.String).extend_constant(None, len(cells))
    return _trimmed(cells, [""])


def _trimmed(cells: pl.Series, blanks: list[str]) -> pl.Series:
    text = cells.cast(pl.String).str.strip_chars()
    blank = text.is_in(blanks) if len(blanks) > 1 else text == blanks[0]
    return text.set(blank.fill_null(False), None) if blank.any() else text


def clean_words(cells: pl.Series) -> pl.Series:
    """Trimmed and printable text, with accents composed and no-break spaces made ordinary."""
    if cells.dtype == pl.String:
        cells = cells.str.replace_all(_UNPRINTABLE, "")
    text = clean_text(cells)
    # Normalising is slow, and few cells hold more than ASCII.
    wide = (text.str.len_bytes() > text.str.len_chars()).arg_true()
    if wide.is_empty():
        return text
    composed = text.gather(wide).str.normalize("NFC").str.replace_all("\N{NO-BREAK SPACE}", " ")
    return text.scatter(wide, composed)


def clean_codes(cells: pl.Series) -> pl.Series:
    """Trimmed text, in which `NULL`, `NaN` and their like are blank."""
    return clean_text(cells) if cells.dtype.is_nested() else _trimmed(cells, _BLANKS)


def clean_ids(cells: pl.Series) -> pl.Series:
    """Ids in their one form, refusing those that a spreadsheet has rounded."""
    if cells.dtype.is_float():
        exact = 2 ** (24 if cells.dtype == pl.Float32 else 53)
        refuse(cells, cells.fill_nan(None).abs() > exact, "has lost digits: save ids as text")
        return id_column(cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0"))
    if cells.dtype.is_integer() or _are_digits(cells):
        return cells.cast(pl.String)
    text = clean_codes(cells)
    if text.str.contains(r"^\d[.,]\d+[eE]\+\d+$").any():
        text = _from_exponents(text)
    # A column of numbers may have been formatted as amounts.
    if text.str.contains(rf"^(?:-?\d{{1,3}}|{_THOUSANDS}|{_POINTS})$").all():
        refuse(text, text.str.contains(f"^{_POINTS}$"), _GROUPED)
        text = text.str.replace_all(_GROUP_MARK, "")
    elif text.str.contains(".000", literal=True).any():
        refuse(text, text.str.contains(r"^[1-9]\d?\d?\.000$"), _GROUPED)
    return id_column(text)


def _from_exponents(text: pl.Series) -> pl.Series:
    """`1207` for `1.207E+03`, which has all its digits as `1.2E+03` may not."""
    parts = text.str.extract_groups(r"^(\d)[.,](\d+)[eE]\+(\d{1,3})$").struct.unnest()
    first, decimals, power = parts.get_columns()
    places = power.cast(pl.UInt32)
    refuse(text, decimals.str.len_bytes() < places, "may have lost digits: save ids as text")
    return (first + decimals.str.head(places)).fill_null(text).alias(text.name)


def _are_digits(cells: pl.Series) -> bool:
    # Only a bare whole number survives this cast, which is far quicker than any pattern.
    return cells.dtype == pl.String and cells.cast(pl.Int64, strict=False).count() == cells.count()


def clean_numbers(cells: pl.Series) -> pl.Series:
    """Finite floats."""
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        numbers = cells.cast(pl.Float64).fill_nan(None)
    else:
        text = clean_codes(cells)
        numbers = text.cast(pl.Float64, strict=False)
        if numbers.null_count() > text.null_count():
            typed = text.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
            numbers = typed.cast(pl.Float64, strict=False)
        refuse(text, numbers.is_null() & text.is_not_null(), "is not a number")
    refuse(cells, ~numbers.is_finite(), "is not a finite number")
    return numbers


def clean_counts(cells: pl.Series) -> pl.Series:
    """Whole numbers, which may be written `1,250` or `1 250`. Fractions are rounded."""
    if cells.dtype == pl.String:
        if (plain := cells.cast(pl.Int32, strict=False)).count() == cells.count():
            return plain
        cells = clean_codes(cells)
        refuse(cells, cells.str.contains(f"^{_POINTS}$"), _GROUPED)
        grouped = cells.str.contains(f"^{_THOUSANDS}$")
        bare = cells.str.replace_all(_GROUP_MARK, "")
        cells = bare.zip_with(grouped.fill_null(False), cells)
    numbers = clean_numbers(cells).round()
    refuse(cells, numbers.abs() >= 2**31, "is too large")
    return numbers.cast(pl.Int32)


def clean_keywords(cells: pl.Series) -> pl.Series:
    """Words from a short list, such as `answer` for `Answer.` and `2` for `2.0`."""
    distinct = (text := cells if cells.dtype == pl.String else clean_codes(cells)).unique()
    words = clean_codes(distinct).str.normalize("NFKC").str.to_lowercase()
    words = words.str.replace(r"\.0*$", "")
    return text if words.equals(distinct) else text.replace_strict(distinct, words)


def clean_flags(cells: pl.Series) -> pl.Series:
    """Booleans, from true or false, yes or no, 1 or 0."""
    if cells.dtype == pl.Boolean:
        return cells
    text = clean_keywords(cells)
    flags = text.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
    refuse(cells, flags.is_null() & text.is_not_null(), "is neither true nor false")
    return flags


def clean_tag_lists(cells: pl.Series) -> pl.Series:
    """Lists of tags in their one form, from lists or from `<a><b>`, `|a|b|`, `a,b` or `["a"]`."""
    return tag_column(_plain_lists(cells, ("name", "tag", "slug")))


def clean_path_lists(cells: pl.Series) -> pl.Series:
    """Lists of paths, from lists or from `a,b`, `a;b`, `a|b`, `["a"]` or lines."""
    return _each_item(_split(_plain_lists(cells, ("path", "filename"))), clean_text)


def clean_id_lists(cells: pl.Series) -> pl.Series:
    """Lists of people's ids or handles, written as paths are, or as `@ada @bo`."""
    cells = _plain_lists(cells, ("id", "login", "username", "name"))
    if cells.dtype == pl.String:
        cells = cells.str.replace_all(r"\s@", ",")
    return _each_item(_split(cells), lambda ids: id_column(clean_text(ids).str.strip_prefix("@")))


def _split(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    listed = cells.str.replace_all(LIST_MARKS, ",")
    cells = listed.zip_with(cells.str.contains(r"^[\[{]").fill_null(False), cells)
    return cells.str.extract_all(r"[^|,;\n]+")


def _plain_lists(cells: pl.Series, keys: Sequence[str]) -> pl.Series:
    """Lists of plain values, or else text. Of an object, the first of `keys` is taken."""
    if isinstance(cells.dtype, pl.List | pl.Array):
        cells = cells.cast(pl.List(inner := cells.dtype.inner))
        if not inner.is_nested():
            return cells
        fields = [field.name for field in inner.fields] if isinstance(inner, pl.Struct) else []
        if key := next((key for key in keys if key in fields), None):
            return cells.list.eval(pl.element().struct.field(key))
    return clean_codes(cells)


def _each_item(lists: pl.Series, clean: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Lists with their items cleaned, each once. Most need nothing, which is soon seen."""
    lists = lists.cast(pl.List(pl.String)).fill_null([])
    items = lists.explode(empty_as_null=False).unique()
    several = lists.filter(lists.list.len() > 1)
    repeats = (several.list.n_unique() < several.list.len()).any()
    if (cleaned := clean(items)).equals(items) and not (items.has_nulls() or repeats):
        return lists
    lists = lists.list.eval(pl.element().replace(items, cleaned))
    return lists.list.drop_nulls().list.unique(maintain_order=True)
