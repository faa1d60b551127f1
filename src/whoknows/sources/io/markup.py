"""HTML as plain text."""

import html

import polars as pl

# Text in which none of these occurs is plain or Markdown, where `List<String>` is no element.
_HTML = (
    r"(?i)</(?:p|pre|div|li|h\d|a|code|b|i|em|strong|span|td|blockquote)>|<(?:p|br|hr)\s*/?>|<img\s"
)
_BLOCK_END = r"(</(?:p|pre|div|li|h\d|td|th|blockquote)>|<[bh]r ?/?>)([^\n])"
_ELEMENT = r"<[a-zA-Z/!][^>]*>"
# Removing these by name first leaves a tenth of the matches to the slower pattern.
_COMMON = [f"<{end}{name}>" for name in ("p", "code", "pre", "li", "strong") for end in ("", "/")]
_REFERENCE = r"&#?[0-9a-zA-Z]{1,32};"


def html_to_text(cells: pl.Series) -> pl.Series:
    """The text of each cell, without its elements. Text that is not HTML is kept as it is."""
    cells = cells.cast(pl.String)
    spaced = pl.first().str.replace_all(_BLOCK_END, "$1\n$2")
    bare = spaced.str.replace_many([*_COMMON, "</a>"], [""]).str.replace_all(_ELEMENT, "")
    text = unescape(cells.to_frame().select(bare).to_series())
    return text.zip_with(cells.str.contains(_HTML).fill_null(False), cells).str.strip_chars()


def plain_text(markup: str | None) -> str | None:
    """`html_to_text` for one post."""
    return html_to_text(pl.Series([markup], dtype=pl.String))[0]


def unescape(cells: pl.Series) -> pl.Series:
    """Replace character references such as `&amp;` with their characters, once."""
    found = cells.str.extract_all(_REFERENCE).explode().drop_nulls().unique().to_list()
    return cells.str.replace_many(found, list(map(html.unescape, found))) if found else cells
