"""The rows of a dump's XML file, as batches of text columns."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.sources.formats import xml_kernel as kernel
from whoknows.sources.io.encodings import as_utf8

MAX_ROW_BYTES = 32 << 20
#: Every batch costs some hundred Polars calls, whatever its size.
BATCH_BYTES = 8 << 20

_PROBLEMS = {
    kernel.MALFORMED: "the XML is corrupt, or is not <{root}> holding <row> elements",
    kernel.NESTED: "a <row> holds another element, and the limit on nesting is <{root}><row>",
    kernel.BAD_REFERENCE: "an & starts no reference, or an entity other than XML's own five",
    kernel.DOCTYPE: "a dump has no DOCTYPE, entity declaration or CDATA, and none is read",
}
_SHORTEST_ROW = len("<row/>")


def row_batches(
    chunks: Iterable[bytes],
    name: object,
    root: str,
    attributes: Sequence[str],
) -> Iterator[pl.DataFrame]:
    """The given attributes of each row, null where absent or empty.

    Characters that XML forbids are dropped.
    """
    root_name, names = (np.frombuffer(t.encode(), np.uint8) for t in (root, "".join(attributes)))
    bounds = np.cumsum([0, *map(len, attributes)])
    spans = np.empty((len(attributes), 2), np.int64)
    state, line, rest = kernel.BEFORE_ROOT, 1, b""
    cells: list[bytes] = []
    out = np.empty(0, np.uint8)
    for chunk in as_utf8(chunks, name):
        text = rest + chunk
        data = np.frombuffer(text, np.uint8)
        # No value grows when unescaped. Pages that are never written take no memory.
        if len(out) < (room := len(data) * (1 + len(attributes) // _SHORTEST_ROW) + 32):
            out = np.empty(2 * room, np.uint8)
        status, stop, state, size = kernel.scan(data, state, root_name, names, bounds, spans, out)
        line += int(np.count_nonzero(data[:stop] == ord("\n")))
        if status in _PROBLEMS:
            raise WhoknowsError(f"{name}, line {line:,}: {_PROBLEMS[status].format(root=root)}.")
        rest = text[stop:]
        if len(rest) > MAX_ROW_BYTES:
            raise WhoknowsError(
                f"{name}, line {line:,}: a row is over the limit of {MAX_ROW_BYTES >> 20} MB."
            )
        cells.append(out[:size].tobytes())
        if sum(map(len, cells)) >= BATCH_BYTES:
            yield _frame(b"".join(cells), attributes)
            cells.clear()
    if state == kernel.BEFORE_ROOT and not rest:
        raise WhoknowsError(f"{name} is empty.")
    if rest or state != kernel.AFTER_ROOT:
        raise WhoknowsError(f"{name} is cut short at line {line:,}: it does not end in </{root}>.")
    if any(cells):
        yield _frame(b"".join(cells), attributes)


def _frame(cells: bytes, attributes: Sequence[str]) -> pl.DataFrame:
    return pl.read_csv(
        cells,
        has_header=False,
        separator=chr(kernel.CELL_END),
        eol_char=chr(kernel.ROW_END),
        quote_char=None,
        schema=dict.fromkeys(attributes, pl.String),
    )
