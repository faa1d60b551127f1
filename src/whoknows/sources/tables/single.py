"""A file that should hold one table, whose columns are found by name."""

import polars as pl

from whoknows.progress import notice
from whoknows.sources.io.tabular import Table, read_tables, table_name
from whoknows.sources.tables.columns import Names, find_columns
from whoknows.sources.tables.nesting import flattened


def read_table(source: Table, wanted: Names) -> tuple[pl.DataFrame, dict[str, str]]:
    """The table, and the column of each wanted field that it has.

    Of several sheets, the first that has the most of the fields is read.
    """
    tables = {part: flattened(rows) for part, rows in read_tables(source).items()}
    found = {part: find_columns(rows.columns, wanted) for part, rows in tables.items()}
    best = max(tables, key=lambda part: len(found[part]))
    if others := [part for part in tables if part != best]:
        notice(f"Of {table_name(source)}, {best} is read. Not used: {', '.join(others)}.")
    return tables[best], found[best]
