"""XML and 7z import beside lxml and py7zr, in one run.

    python benchmarks/import_speed.py DATA [--megabytes 60]

The inputs are the real archive in DATA/dumps, and its posts repeated under new ids. The peer's
values are checked against the workspace's. Each time is the best of three, in a warm process.
"""

import argparse
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl
import py7zr
from lxml import etree

from whoknows.api.operating.importing import import_posts
from whoknows.store.workspace import Workspace

ARCHIVE = "dumps/solana.stackexchange.com.7z"
ATTRIBUTES = (
    *("Id", "PostTypeId", "ParentId", "AcceptedAnswerId", "OwnerUserId", "Score", "CreationDate"),
    *("ClosedDate", "Title", "Tags", "Body"),
)
PARSER = etree.HTMLParser()


def lxml_rows(path: Path) -> list[list[str | None]]:
    """The least that a reader does: parse, and take each row's attributes."""
    rows = []
    for _, row in etree.iterparse(path, tag="row"):
        rows.append([row.get(name) for name in ATTRIBUTES])
        row.clear()
    return rows


def lxml_text(markup: str | None, quotes: bool) -> str | None:
    """A body's text by a real parser, as `import` gives it."""
    page = etree.fromstring(markup, PARSER) if markup else None
    if page is None:
        return None
    if not quotes:
        etree.strip_elements(page, "blockquote", with_tail=False)
    return etree.tostring(page, method="text", encoding="unicode").strip() or None


def lxml_import(path: Path, out: Path) -> pl.DataFrame:
    """The same job as `import`: typed columns and plain text, stored as Parquet."""
    rows = lxml_rows(path)
    for row in rows:
        row[-1] = lxml_text(row[-1], quotes=row[1] == "1")
    posts = pl.DataFrame(rows, schema=dict.fromkeys(ATTRIBUTES, pl.String), orient="row")
    posts = posts.filter(pl.col("PostTypeId").is_in(["1", "2"])).with_columns(
        pl.col("CreationDate").str.to_datetime(time_unit="us", time_zone="UTC"),
        pl.col("Score").cast(pl.Int32),
        pl.col("Tags").str.extract_all("[^<>|]+"),
    )
    posts.write_parquet(out / "posts.parquet", compression_level=1)
    return posts


def py7zr_import(path: Path, out: Path) -> pl.DataFrame:
    """Unpack only Posts.xml, and import that."""
    with py7zr.SevenZipFile(path) as archive:
        archive.extract(out, ["Posts.xml"])
    return lxml_import(out / "Posts.xml", out)


def check_same_values(peer: pl.DataFrame, workspace: Path) -> None:
    """Bodies are compared without white space, which the two put between blocks differently."""
    history = Workspace(workspace).history()
    shared = {"id": "Id", "author": "OwnerUserId", "created_at": "CreationDate"}
    asked = {"title": "Title", "tags": "Tags", "accepted_id": "AcceptedAnswerId", "body": "Body"}
    answered = {"question_id": "ParentId", "score": "Score", "body": "Body"}
    for kind, ours, columns in (("1", history.questions, asked), ("2", history.answers, answered)):
        theirs = peer.lazy().filter(PostTypeId=kind).select(**shared, **columns)
        squeezed = pl.col("^(body|title)$").str.replace_all(r"\s", "")
        left, right = (
            frame.select(*shared, *columns).with_columns(squeezed).sort("id").collect()
            for frame in (ours, theirs)
        )
        assert left.equals(right), "the two imports differ"


def best_of_three(job: Callable[[Path], object], scratch: Path) -> tuple[float, object, Path]:
    """The shortest time of a job that writes into a fresh folder, its result, and the folder."""
    times = []
    for _ in range(3):
        out = Path(tempfile.mkdtemp(dir=scratch))
        start = time.perf_counter()
        result = job(out)
        times.append(time.perf_counter() - start)
    return min(times), result, out


def repeated(posts: Path, megabytes: int, out: Path) -> Path:
    """A larger Posts.xml with the same mix of text."""
    rows = b"\n".join(re.findall(rb"<row .*", posts.read_bytes())) + b"\n"
    with out.open("wb") as file:
        file.write(b"<posts>\n")
        for copy in range(100, 100 + max(megabytes * 10**6 // len(rows), 1)):
            file.write(re.sub(rb' (Id|ParentId|AcceptedAnswerId)="', rb' \1="%d' % copy, rows))
        file.write(b"</posts>\n")
    return out


def compare(label: str, path: Path, size: int, scratch: Path) -> None:
    """Print one input's rows of the table."""
    ours, _, workspace = best_of_three(lambda out: import_posts(path, workspace=out), scratch)
    peers = {"py7zr + lxml import": lambda out: py7zr_import(path, out)}
    if path.suffix == ".xml":
        peers = {
            "lxml import": lambda out: lxml_import(path, out),
            "lxml, parsing only": lambda _: lxml_rows(path),
        }
    for peer, job in peers.items():
        theirs, result, _ = best_of_three(job, scratch)
        if isinstance(result, pl.DataFrame):
            check_same_values(result, workspace)
        cells = (f"{size / 1e6:.0f}", f"{ours:.3f}", peer, f"{theirs:.3f}", f"{theirs / ours:.1f}x")
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--megabytes", type=int, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch, real = Path(folder), arguments.data / ARCHIVE
        with py7zr.SevenZipFile(real) as archive:
            archive.extract(scratch, ["Posts.xml"])
        small = scratch / "Posts.xml"
        large = repeated(small, arguments.megabytes, scratch / "repeated.xml")
        packed = scratch / "repeated.7z"
        with py7zr.SevenZipFile(packed, "w", filters=[{"id": py7zr.FILTER_BZIP2}]) as archive:
            archive.write(large, "Posts.xml")
        print("| Input | MB of posts | whoknows, s | Peer | Peer, s | Ratio |")
        print("|---|--:|--:|---|--:|--:|")
        compare("solana Posts.xml", small, small.stat().st_size, scratch)
        compare("repeated Posts.xml", large, large.stat().st_size, scratch)
        compare("solana.7z (whoknows also reads users, votes)", real, small.stat().st_size, scratch)
        compare("repeated.7z", packed, large.stat().st_size, scratch)


if __name__ == "__main__":
    main()
