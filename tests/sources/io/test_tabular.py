import bz2
import csv
import gzip
import io
import lzma
import random

import pandas as pd
import polars as pl
import pytest

from whoknows.errors import WhoknowsError
from whoknows.sources.io import streams
from whoknows.sources.io.tabular import read_tables

TABLE = pl.DataFrame({"id": ["007", "8"], "title": ['a, "b"\nc', "é"], "tags": ["|x|y|", None]})
CSV = TABLE.write_csv()


def read_table(source):
    [table] = read_tables(source).values()
    return table


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.rstrip(),
        "\ufeff" + CSV,
        TABLE.write_csv(separator=";"),
        TABLE.write_csv(separator="\t", line_terminator="\r\n"),
        "Our posts\n\n" + CSV + "\n,,\n  \n",
        "Exported,2024,\nsep=,\n" + CSV,
        'id, title, tags\n007, "a, ""b""\nc", |x|y|\n8, é,\n',
    ],
)
def test_csv_as_people_save_it(text, tmp_path):
    (tmp_path / "t.CSV").write_bytes(text.encode())
    assert read_table(tmp_path / "t.CSV").equals(TABLE)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "parquet", "feather", "xlsx"])
def test_each_format_compressed_or_not(suffix, tmp_path):
    path = tmp_path / f"t [1].{suffix}"
    writer = {"jsonl": "ndjson", "feather": "ipc", "xlsx": "excel"}.get(suffix, suffix)
    getattr(TABLE, f"write_{writer}")(path)
    assert read_table(path).equals(TABLE)
    for ending, codec in {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": streams.zstd}.items():
        packed = tmp_path / f"{path.name}.{ending}"
        packed.write_bytes(codec.compress(path.read_bytes()))
        assert read_table(packed).equals(TABLE)


def test_data_frames():
    mixed = pd.DataFrame({"id": [1.0, None], "tags": [["a"], "b,c"]})
    assert read_table(mixed).rows() == [(1.0, '["a"]'), (None, "b,c")]
    assert read_table(TABLE.lazy()).equals(TABLE)


def test_random_cells_survive_any_chunking(tmp_path, monkeypatch):
    chance = random.Random(3)
    for _ in range(30):
        monkeypatch.setattr(streams, "CHUNK_BYTES", chance.randrange(60, 200))
        cells = ["1" + "".join(chance.choices('a,;"\n é', k=6)) for _ in range(60)]
        rows = [("1", "2", "3"), *zip(cells[::3], cells[1::3], cells[2::3], strict=True)]
        csv.writer(text := io.StringIO()).writerows([("a", "b", "c"), *rows])
        (tmp_path / "t.csv").write_bytes(text.getvalue().encode())
        assert read_table(tmp_path / "t.csv").rows() == rows


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"a,b,c\n1,2,3\n4,5", "line 3: .*cut short"),
        ("t.csv", b'a,b\n1,2\n3,"x\ny', "line 3: .*cut short"),
        ("t.csv", b"a,b\n1,2\n1,2\n3,4,5\n", "line 4: .*3 cells"),
        ("t.csv", b"\xef\xbb\xbfa,b\n1,\xe9\n", "line 2: .*UTF-8"),
        ("t.jsonl", b'{"a": 1}\n{"a": ', "line 2: .*not valid JSON"),
        ("t.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-12], "cut short or corrupt near byte"),
        ("t.parquet", b"PAR1 and no more", "corrupt"),
        ("t.xlsx", b"PK and no more", "corrupt"),
    ],
)
def test_damage_names_the_file_and_place(name, data, cause, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(WhoknowsError, match=f"{name}.*{cause}"):
        read_table(tmp_path / name)


def test_expansion_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "EXPANSION_ALLOWANCE", 1000)
    (tmp_path / "t.csv.bz2").write_bytes(bz2.compress(b"a,b\n" * 50_000))
    with pytest.raises(WhoknowsError, match="more than 500 times"):
        read_table(tmp_path / "t.csv.bz2")


@pytest.mark.parametrize("form", [pl.first(), pl.struct("body"), pl.first().cast(pl.Categorical)])
def test_one_long_text_in_many_rows_is_refused(form, tmp_path):
    table = pl.DataFrame({"body": ["x" * 500_000]}).select(form)[[0] * 400]
    table.write_parquet(tmp_path / "t.parquet", statistics=False)
    with pytest.raises(WhoknowsError, match="expands to more than"):
        read_table(tmp_path / "t.parquet")
