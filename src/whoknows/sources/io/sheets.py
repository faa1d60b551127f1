"""A workbook's sheets as tables of text."""

import io
import re
import zipfile
from collections.abc import Iterator

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.sources.io import streams
from whoknows.sources.io.csv_tables import HEADER_ROWS, column_names, find_header

#: A sheet is loaded as one rectangle. Past this many cells, a tenth of it must be filled.
FEW_CELLS = 5_000_000
_CELL_BYTES = 32


def sheet_tables(content: bytes, name: object) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each sheet that holds a table, which a sheet of notes does not, after its name."""
    import fastexcel

    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            _check_size(zipfile.ZipFile(io.BytesIO(content)), len(content), name)
        book = fastexcel.read_excel(content)
        sheets = {
            title: book.load_sheet(title, header_row=None, dtypes="string").to_polars()
            for title in book.sheet_names
        }
    except (fastexcel.FastExcelError, *streams.DAMAGE) as error:
        raise streams.unreadable(name, error) from error
    least = min(2, max((cells.width for cells in sheets.values()), default=0))
    if not least:
        raise WhoknowsError(f"{name} is empty.")
    tables = {title: cells for title, cells in sheets.items() if cells.width >= least}
    for title, cells in tables.items():
        header = find_header(cells.head(HEADER_ROWS).rows())
        cells.columns = column_names(cells.row(header))
        yield title if len(tables) > 1 else "", cells.slice(header + 1)


def _check_size(book: zipfile.ZipFile, packed: int, name: object) -> None:
    """Refuse a small file that would fill the memory: by a far cell, or by one text in many."""
    streams.check_expansion(name, packed, sum(member.file_size for member in book.infolist()))
    parts = {n: pl.Series([book.read(n).decode(errors="ignore")]) for n in book.namelist()}
    shared = [xml for part, xml in parts.items() if "sharedstrings" in part.lower()]
    lengths = _matches(shared[0], r"(?s)<(\w+:)?si\b.*?(</(\w+:)?si>)") if shared else pl.Series()
    lengths, text_bytes = lengths.cast(pl.String).str.len_bytes(), 0
    for xml in parts.values():
        places = _matches(xml, r"""<(\w+:)?(c|row)\s[^>]*?\br=["'][A-Z]*\d+["'][^>]*>""")
        places = places.filter(~places.str.ends_with("/>")).str.extract(r"""\br=["'](\w+)""")
        rows = places.str.extract(r"(\d+)").cast(pl.Float64).to_numpy().max(initial=0)
        width = max(map(_column_number, places.str.extract("([A-Z]*)").unique()), default=0)
        if rows * width > max(FEW_CELLS, 10 * len(places)):
            raise WhoknowsError(
                f"{name} has a cell far outside its table, which makes it {rows:,.0f} rows by "
                f"{width:,} columns. Delete that cell, or save the table as CSV."
            )
        used = _matches(xml, r"""\bt=["']s["'][^>]*>\s*<(\w+:)?v>\d{1,9}""")
        numbers = used.str.extract(r"(\d+)$").cast(pl.UInt32)
        text_bytes += int(lengths.gather(numbers.filter(numbers < len(lengths))).cast(int).sum())
    if "content.xml" in parts:
        text_bytes += _repeated_bytes(parts["content.xml"][0])
    streams.check_expansion(name, packed, text_bytes)


def _repeated_bytes(xml: str) -> int:
    """About how large an OpenDocument file is with its repeated rows and cells written out."""
    size = 0
    for sheet in xml.split("<table:table ")[1:]:
        height = width = 0
        for row in sheet.split("<table:table-row")[1:]:
            rows = sum(map(int, re.findall(r'rows-repeated="(\d{1,18})', row))) or 1
            height += rows
            # Blank rows and cells after the last filled one are not loaded.
            if filled := row.rpartition("value-type")[0]:
                repeats = sum(map(int, re.findall(r'columns-repeated="(\d{1,18})', filled)))
                width = max(width, repeats + filled.count("<table:table-cell"))
                size = max(size + rows * max(repeats, 1) * len(row), height * width * _CELL_BYTES)
    return size


def _matches(xml: pl.Series, pattern: str) -> pl.Series:
    return xml.str.extract_all(pattern).explode().drop_nulls()


def _column_number(letters: str) -> int:
    """1 for A, 27 for AA."""
    return sum(26**place * (ord(c) - 64) for place, c in enumerate(reversed(letters[:9])))
