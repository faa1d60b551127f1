import json

import pytest

from whoknows.errors import WhoknowsError
from whoknows.sources.io import documents
from whoknows.sources.io.tabular import read_tables

ROWS = [{"id": 1, "title": "a"}, {"id": 2, "title": "b"}]
CELLS = [[1, "a"], [2, "b"]]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "document",
    [
        ROWS,
        {"items": ROWS, "has_more": False, "errors": []},
        {"data": {"search": {"nodes": ROWS}}},
        {"columns": ["id", "title"], "rows": CELLS, "success": True},
        {"columns": ["id", "title"], "index": [0, 1], "data": CELLS},
        {"schema": {"fields": [{"name": "id"}]}, "data": ROWS},
        {"id": {"0": 1, "1": 2}, "title": {"0": "a", "1": "b"}},
        {"0": ROWS[0], "1": ROWS[1]},
        {"id": [1, 2], "title": ["a", "b"]},
        [["id", "title"], *CELLS],
        [{"items": ROWS[:1]}, {"items": ROWS[1:]}],
    ],
)
def test_rows_in_any_wrapping(document, indent, files):
    [table] = read_tables(files.write("t.json", json.dumps(document, indent=indent))).values()
    assert table.to_dicts() == ROWS


@pytest.mark.parametrize("indent", [None, 1])
def test_pages_saved_one_after_another(indent, files):
    pages = "\n".join(json.dumps({"items": [row]}, indent=indent) for row in ROWS)
    assert read_tables(files.write("t.jsonl", pages))[""].to_dicts() == ROWS


def test_values_come_with_their_place(files):
    path = files.write("t.json", '{"a": 1}\n\n[2, 3]\n')
    assert [(where.split(" of ")[0], value) for where, value in documents.json_values(path)] == [
        ("line 1", {"a": 1}),
        ("item 1", 2),
        ("item 2", 3),
    ]
    assert documents.head(path.with_name("none.json")) == b""


def test_valid_json_is_not_called_invalid(files):
    with pytest.raises(WhoknowsError, match="is JSON, but does not hold an object for each row"):
        read_tables(files.write("t.json", [1, 2]))


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_a_deep_value_costs_nothing(opening, closing, files):
    def read(depth):
        line = f'{{"id": 1, "deep": {opening * depth}1{closing * depth}}}\n'
        return read_tables(files.write("t.jsonl", line * 2))[""]

    assert read(800)["id"].to_list() == [1, 1]
    with pytest.raises(WhoknowsError, match="line 1: too deep"):
        read(100_000)


def test_rows_that_share_no_keys_are_refused(files):
    lines = "".join(f'{{"k{n}": 1}}\n' for n in range(3000))
    with pytest.raises(WhoknowsError, match="hardly share any keys"):
        read_tables(files.write("t.jsonl", lines))
