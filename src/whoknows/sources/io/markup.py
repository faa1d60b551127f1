"""What a post says: its text without HTML, its own words without quotes, and whom it mentions."""

import io
import re
from collections.abc import Callable, Iterator
from html import unescape

import polars as pl
from selectolax.lexbor import LexborHTMLParser

# Text in which none of these occurs is plain or Markdown, where `List<String>` is no element.
_HTML = (
    r"(?i)</(?:p|pre|div|li|h\d|a|code|b|i|em|strong|span|td|blockquote|style|script)>"
    r"|<(?:p|br|hr)\s*/?>|<img\s"
)
# Markdown that shows HTML as code.
_MARKDOWN_CODE = r"^\s*[^<\s][^<]*`"
_BLOCK_END = r"(?i)(</(?:p|pre|div|li|h\d|td|th|blockquote)>|<[bh]r ?/?>)\n?"
_REFERENCES = {"&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"', "&#39;": "'"}
# Nearly all that a site's sanitiser writes. Such HTML is its text with tags between, which Polars
# takes out on every core. That halves the processor time of importing a dump.
_SIMPLE_HTML = (
    rf"^(?:[^<&\r\x00]|{'|'.join(_REFERENCES)}|</?(?:p|a|code|pre|li|ul|ol|strong|em|b|i|br|hr|img"
    r"""|h[1-6]|div|span|sup|sub|kbd)(?: [a-z-]+="[^"<>]*")* ?/?>)*$"""
)
_UNSEEN = ["style", "script", "template", "title"]
_QUOTED = "blockquote, aside.quote, .gmail_quote"
# The parser's time grows with the square of the nesting, so a huge post is parsed in pieces.
_TAGS_AT_ONCE = 5_000
_PIECE = re.compile(rf"(?:<[^<]*|[^<]+){{1,{_TAGS_AT_ONCE}}}")

_QUOTED_LINES = r"(?m)^ {0,3}>.*\n?"
# Text with none of these can quote in no other way, and Polars alone takes its quotes out.
_OTHER_QUOTES = r"```|~~~|wrote:|\[said\]|(?i:[\[{]/?quote|original message|sent:)"
_QUOTE_TAG = re.compile(r"(\[quote(?:[= ][^\]\n]{0,200})?\]|\[/quote\]|\{quote\})", re.I)
_FENCE = re.compile(r"\s*(`{3,}+|~{3,}+)([^`]*+)$")
_ATTRIBUTION = re.compile(r"^On (?=.{0,40}\d).{0,200}(?:\n.{0,100})?wrote:[ \r]*$\s*", re.M)
_EARLIER_MAIL = re.compile(r"^(?:-{2,9} ?Original Message ?-{2}|\*?From:.*\n\*?Sent:)", re.M | re.I)
_ZULIP_ATTRIBUTION = re.compile(r"@_\*\*[^*\n]{1,200}\*\* \[said\]\(\S+\):\s*$")

_MENTION = re.compile(
    r"(?s:```.*?(?:```|\Z))|`[^`\n]*`"  # code mentions nobody
    r"|(?<![\w/@.])@(?:\*\*([^*\n]{1,200})\*\*|(?!_\*\*)(\w(?:[\w.-]{0,126}\w)?)(?![\w/]))"
    r"|\[~([^\]\s]{1,128})\]"
)


def plain_text(markup: str | None, without: str = "") -> str | None:
    """The text of one post, less the elements that the CSS selector `without` matches.

    Quotes stay, and text that is not HTML is kept as it is.
    """
    if markup is None:
        return None
    return _visible_text(markup, without) if without or _is_html(markup) else markup.strip()


def own_text(text: str | None, html: bool = False) -> str | None:
    """A reply's plain text without what it quotes. `html` says that it is HTML for certain."""
    if text is None:
        return None
    return _unquoted_html(text) if html or _is_html(text) else _unquoted(text)


def mentioned_names(text: str | None) -> list[str]:
    """The names in `@ada`, `@**Ada Byron**` and `[~ada]`, each once, outside code."""
    names = ("".join(groups) for groups in _MENTION.findall(text or ""))
    return [name for name in dict.fromkeys(names) if name]


def html_to_text(cells: pl.Series) -> pl.Series:
    """`plain_text` for a column."""
    cells = cells.cast(pl.String)
    return _without_tags(cells, _are_html(cells), _visible_text).str.strip_chars()


def own_texts(cells: pl.Series) -> pl.Series:
    """`own_text` for a column."""
    cells = cells.cast(pl.String)
    is_html = _are_html(cells)
    is_intricate = cells.str.contains(_OTHER_QUOTES)
    plain = (~is_html & ~is_intricate & cells.str.contains(_QUOTED_LINES)).arg_true()
    cells = cells.clone().scatter(plain, cells.gather(plain).str.replace_all(_QUOTED_LINES, ""))
    cells = _apply(cells, ~is_html & is_intricate, _unquoted)
    return _without_tags(cells, is_html, _unquoted_html).str.strip_chars()


def mention_lists(cells: pl.Series) -> pl.Series:
    """`mentioned_names` for a column."""
    marked = cells.set(~cells.str.contains(r"@|\[~").fill_null(False), None)
    # Polars builds a column of strings far sooner than one of Python lists.
    joined = _apply(marked, marked.is_not_null(), lambda cell: "\n".join(mentioned_names(cell)))
    return joined.str.extract_all(".+").fill_null([])


def unescaped(cells: pl.Series) -> pl.Series:
    """Text with its character references, such as `&#39;`, replaced."""
    cells = cells.cast(pl.String)
    return _apply(cells, cells.str.contains("&", literal=True), unescape)


def _without_tags(cells: pl.Series, is_html: pl.Series, parse: Callable[[str], str]) -> pl.Series:
    if not is_html.any():
        return cells
    is_simple = is_html & cells.str.contains(_SIMPLE_HTML) & ~cells.str.contains("_quote")
    rows = is_simple.arg_true()
    spaced = cells.gather(rows).str.replace_all(_BLOCK_END, "$1\n")
    bare = spaced.str.replace_all(r"<pre(?:[ /][^>]*)?>\n|<[^>]*>", "").str.replace_many(
        _REFERENCES
    )
    return _apply(cells.clone().scatter(rows, bare), is_html & ~is_simple, parse)


def _apply(cells: pl.Series, chosen: pl.Series, function: Callable[[str], str]) -> pl.Series:
    rows = chosen.arg_true()
    if rows.is_empty():
        return cells
    changed = pl.Series(map(function, cells.gather(rows).to_list()), dtype=pl.String)
    return cells.clone().scatter(rows, changed)


def _is_html(text: str) -> bool:
    return bool(re.search(_HTML, text)) and not re.match(_MARKDOWN_CODE, text)


def _are_html(cells: pl.Series) -> pl.Series:
    has_tags = cells.str.contains(_HTML)
    return has_tags & ~cells.str.contains(_MARKDOWN_CODE) if has_tags.any() else has_tags


def _visible_text(markup: str, without: str = "") -> str:
    spaced = re.sub(_BLOCK_END, _with_line_end, markup)
    texts = []
    for piece in _PIECE.findall(spaced) if len(spaced) > _TAGS_AT_ONCE else [spaced]:
        page = LexborHTMLParser(piece)
        for element in page.css(without) if without else ():
            element.decompose(recursive=False)
        page.strip_tags(_UNSEEN)
        texts.append(page.body.text() if page.body else "")
    return "".join(texts).strip()


def _unquoted_html(markup: str) -> str:
    return _visible_text(markup, _QUOTED if "quote" in markup.lower() else "")


def _with_line_end(tag: re.Match[str]) -> str:
    return tag[1] + "\n"


def _unquoted(text: str) -> str:
    """Plain text or Markdown without quoted lines, quote blocks, or an earlier mail below it."""
    if earlier := _EARLIER_MAIL.search(text):
        text = text[: earlier.start()]
    if "wrote:" in text and (said := _ATTRIBUTION.search(text)):
        # Where the quote is not marked line by line, all that follows is quoted.
        rest = text[said.end() :]
        text = text[: said.start()] + (_ATTRIBUTION.sub("", rest) if rest.startswith(">") else "")
    return "".join(_own_lines("".join(_outside_quote_tags(text)))).strip()


def _outside_quote_tags(text: str) -> Iterator[str]:
    """The stretches outside BBCode's `[quote]`, which nests, and Jira's `{quote}`."""
    depth = 0
    for place, piece in enumerate(_QUOTE_TAG.split(text)):
        if place % 2:
            closes = piece[1] == "/" or (piece[0] == "{" and depth > 0)
            depth = max(depth - 1, 0) if closes else depth + 1
        elif not depth:
            yield piece


def _own_lines(text: str) -> Iterator[str]:
    """The lines outside quotes. Inside a fence of code, `>` is a prompt and not a quote."""
    fence, in_quote = "", False
    for line in io.StringIO(text, newline="\n"):
        marker = _FENCE.match(line)
        if fence:
            if not in_quote:
                yield line
            if marker and marker[1].startswith(fence) and not marker[2].strip():
                fence = ""
        elif marker:
            fence, in_quote = marker[1], marker[2].strip() == "quote"
            if not in_quote:
                yield line
        elif not (re.match(_QUOTED_LINES, line) or _ZULIP_ATTRIBUTION.match(line)):
            yield line
