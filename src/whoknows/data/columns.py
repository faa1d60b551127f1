"""The normal forms of `posts`, for a whole column at a time.

ASCII cells, which are nearly all, are done by Polars. The others go through the function that
defines the form, once for each distinct value.
"""

from collections.abc import Callable

import polars as pl

from whoknows.data import posts


def id_column(cells: pl.Series) -> pl.Series:
    """`posts.clean_id` of each cell."""
    if cells.dtype.is_integer():
        return cells.cast(pl.String)
    text = cells.cast(pl.String)
    # Only a bare whole number survives this cast, which is far quicker than any pattern.
    if text.cast(pl.Int64, strict=False).count() == text.count():
        return text
    if cells.dtype.is_float():
        return _each_distinct(cells.fill_nan(None), posts.clean_id)
    plain = text.str.strip_chars()
    if plain.str.contains(".", literal=True).any():
        plain = plain.str.replace(posts.WHOLE_NUMBER, "$1")
    return _beyond_ascii(text, plain, posts.clean_id).replace("", None)


def tag_column(cells: pl.Series) -> pl.Series:
    """`posts.clean_tags` of each cell, which is a list or one string."""
    if isinstance(cells.dtype, pl.List | pl.Array):
        tag = pl.element().map_batches(_one_tag_each, pl.String, is_elementwise=True)
        tags = cells.cast(pl.List(cells.dtype.inner)).list.eval(tag)
        tags = tags.cast(pl.List(pl.String)).list.filter(pl.element() != "")
    else:
        text = _one_tag_each(cells)
        if text.str.contains(r"^[\[{]|&[lg]t;").any():
            text = text.str.replace_many(["&lt;", "&gt;"], ["<", ">"])
            listed = text.str.replace_all(posts.LIST_MARKS, ",")
            text = listed.zip_with(text.str.contains(r"^[\[{]").fill_null(False), text)
        tags = text.str.extract_all(posts.LISTED_TAG)
    return tags.list.unique(maintain_order=True).fill_null([])


def name_keys(names: pl.Series) -> pl.Series:
    """`posts.name_key` of each cell."""
    plain = names.str.to_lowercase().str.replace_all(r"\s{2,}|[\t-\r]", " ").str.strip_chars()
    return _beyond_ascii(names, plain.str.strip_prefix("@"), posts.name_key)


def _one_tag_each(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return _each_distinct(cells.fill_nan(None), posts.clean_tag)
    text = cells.cast(pl.String)
    return _beyond_ascii(text, text.str.strip_chars().str.to_lowercase(), posts.clean_tag)


def _beyond_ascii(
    text: pl.Series, plain: pl.Series, form: Callable[[str], str | None]
) -> pl.Series:
    """`plain`, but for the cells of `text` that hold more than ASCII."""
    wide = (text.str.len_bytes() > text.str.len_chars()).arg_true()
    return plain.scatter(wide, _each_distinct(text.gather(wide), form)) if len(wide) else plain


def _each_distinct(cells: pl.Series, form: Callable[[str], str | None]) -> pl.Series:
    distinct = cells.drop_nulls().unique()
    formed = pl.Series([form(cell) for cell in distinct], dtype=pl.String)
    return cells.replace_strict(distinct, formed, default=None, return_dtype=pl.String)
