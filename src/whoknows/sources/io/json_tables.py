"""JSON as tables: a list of rows, a row a line, or an object that wraps its rows."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.sources.io.documents import json_blocks, parsed

#: Objects and lists further down than this are in no field of any table, and are dropped.
MAX_DEPTH = 6
#: A table may have this many cells for each that is filled, once it has a million.
MAX_SPARSITY = 50
_FEW_CELLS = 1_000_000
_FLAT_COLUMNS = 100
_ROWS_AT_ONCE = 50_000
_OWN_ID = {"id", "qid", "question_id", "thread_id", "topic_id", "question", "title"}
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))

Row = dict[str, Any]


def json_batches(chunks: Iterable[bytes], name: object) -> Iterator[tuple[str, pl.DataFrame]]:
    """Batches of rows, each after the key that it was under where there are several."""
    is_lines, blocks = json_blocks(chunks, name)
    for block in blocks:
        if is_lines and (flat := _flat_lines(block[1])) is not None:
            yield "", flat
            continue
        tables: defaultdict[str, list[Row]] = defaultdict(list)
        for _, value in parsed(block, name):
            for key, rows in _tables(value, name):
                tables[key] += rows
        for key, rows in tables.items():
            for start in range(0, len(rows) or 1, _ROWS_AT_ONCE):
                if (frame := _frame(rows[start : start + _ROWS_AT_ONCE], 1)) is None:
                    raise WhoknowsError(f"{name} is no table: its rows hardly share any keys.")
                yield key, frame


def _flat_lines(block: bytes) -> pl.DataFrame | None:
    """Lines of plain values and lists, by Polars, which deep or wide ones would exhaust."""
    unescaped = block.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    quotes = marks == ord('"')
    brackets = marks[~quotes & ~np.logical_xor.accumulate(quotes)].tobytes()
    if brackets.replace(b"[]", b"").replace(b"{}", b""):
        return None
    try:
        schema = pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
        return pl.read_ndjson(block, schema=schema) if len(schema) <= _FLAT_COLUMNS else None
    except pl.exceptions.PolarsError:
        return None


def _tables(value: Any, name: object) -> Iterator[tuple[str, list[Row]]]:
    if isinstance(value, list) and value and all(isinstance(row, list) for row in value):
        value = {"columns": value[0], "rows": value[1:]}
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict):
            raise WhoknowsError(f"{name} is JSON, but does not hold an object for each row.")
        wrapped = _wrapped(item, 0, whole=item is value) or {"": [item]}
        yield from ((key if len(wrapped) > 1 else "", rows) for key, rows in wrapped.items())
    if value == []:
        yield "", []


def _wrapped(item: Row, depth: int, *, whole: bool) -> dict[str, list[Row]]:
    """The tables that an object wraps, by key. None, if it is itself a row."""
    names, cells = item.get("columns"), item.get("rows", item.get("data"))
    if isinstance(names, list) and _all(cells, list):
        names = [str(n.get("name") if isinstance(n, dict) else n) for n in names]
        return {"": [dict(zip(names, row, strict=False)) for row in cells or ()]}
    values = list(item.values())
    if whole and len(item) > 1:
        if _all(values, dict) and all(key.isdecimal() for key in chain(*values)):
            return {"": [{k: v.get(row) for k, v in item.items()} for row in values[0]]}
        if _all(values, dict) and len({tuple(row) for row in values}) == 1:
            return {"": [row if _has_id(row) else {"id": key} | row for key, row in item.items()]}
        if _all(values, list) and len(set(map(len, values))) == 1 and not _all(values[0], dict):
            return {"": [dict(zip(item, row, strict=True)) for row in zip(*values, strict=True)]}
    if _has_id(item) or depth > MAX_DEPTH:
        return {}
    tables = {}
    for key, inner in item.items():
        if _all(inner, dict):
            tables[key] = inner
        elif isinstance(inner, dict) and key != "schema":
            for rows in _wrapped(inner, depth + 1, whole=False).values():
                tables[key] = rows
    # A row of contacts, say, has no id, and its own values outnumber its lists.
    return tables if whole or len(item) <= 1 + 4 * len(tables) else {}


def _all(values: object, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)


def _has_id(item: Row) -> bool:
    return not _OWN_ID.isdisjoint(map(str.lower, item))


def _frame(rows: Sequence[Row], depth: int) -> pl.DataFrame | None:
    keys = Counter(chain.from_iterable(rows))
    if len(keys) * len(rows) > max(_FEW_CELLS // depth**4, MAX_SPARSITY * keys.total()):
        return None
    return pl.DataFrame([series_of(str(k), [row.get(k) for row in rows], depth) for k in keys])


def series_of(name: str, values: Sequence[Any], depth: int = 1) -> pl.Series:
    """A column from Python values of any mix of types."""
    name = name.encode(errors="replace").decode()
    values = [None if isinstance(v, float) and v != v else v for v in values]
    kinds = set(map(type, values)) - {type(None)}
    if depth > MAX_DEPTH and kinds & {dict, list}:
        return pl.Series(name, [None] * len(values))
    if kinds == {dict}:
        frame = _frame([value or {} for value in values], depth + 1)
        if frame is None or not frame.width:
            return pl.Series(name, [None] * len(values))
        return frame.to_struct(name)
    if kinds == {list}:
        return _lists(name, [value or [] for value in values], depth)
    if len(kinds) <= 1:
        try:
            return pl.Series(name, values)
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            pass
    return pl.Series(name, [None if v is None else _text(v) for v in values], pl.String)


def _lists(name: str, lists: list[list[Any]], depth: int) -> pl.Series:
    items = series_of("item", list(chain.from_iterable(lists)), depth + 1)
    row = pl.Series("row", np.repeat(np.arange(len(lists)), list(map(len, lists))))
    grouped = pl.DataFrame([row, items]).group_by("row").agg("item")
    every = pl.DataFrame({"row": np.arange(len(lists))})
    return every.join(grouped, on="row", how="left", maintain_order="left")["item"].alias(name)


def _text(value: object) -> str:
    if isinstance(value, dict | list | tuple | bool):
        try:
            value = json.dumps(value, default=str, ensure_ascii=False)
        except RecursionError:
            value = "..."
    return str(value).encode(errors="replace").decode()
