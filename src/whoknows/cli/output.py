"""Printing results. Text from users is shown as it is, never read as markup or terminal codes."""

import json
from collections.abc import Iterable, Sequence
from datetime import date


def print_json(value: object) -> None:
    """Print one JSON value, with times in ISO 8601."""
    print(json.dumps(value, default=lambda x: x.isoformat() if isinstance(x, date) else str(x)))


def printable(text: str) -> str:
    """Text with line breaks and control characters turned into spaces."""
    return "".join(character if character.isprintable() else " " for character in text)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows under a header. Numbers align right, and a list takes one line an item."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    listed = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, column in enumerate(columns):
        numeric = any(isinstance(row[place], int | float) for row in listed)
        table.add_column(Text(column), justify="right" if numeric else "left", overflow="fold")
    for row in listed:
        table.add_row(*(Text(_cell(value)) for value in row))
    console = Console()
    if not console.is_terminal:
        console.width = 160
    console.print(table)


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.4f}"
        case list() | tuple():
            return "\n".join(map(_cell, value))
        case _:
            return printable(str(value))
