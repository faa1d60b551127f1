"""The options and the output that the `invites` commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from whoknows.cli.output import print_json, print_table

if TYPE_CHECKING:
    import polars as pl


def _read_text_as(context: typer.Context, encoding: str | None) -> None:
    from whoknows.sources.io.encodings import text_encoding

    context.with_resource(text_encoding(encoding))


#: It takes effect by itself, for as long as its command runs.
FilesEncodingOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        callback=_read_text_as,
        help="The text files' encoding, such as cp1250. Guessed if absent.",
    ),
]
DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="A ByteCup or MovieLens folder, or a table.")
]
ModelOption = Annotated[str, typer.Option(metavar="NAME", help="A model's name, or a TOML file.")]
ModelsOption = Annotated[
    str | None,
    typer.Option("--models", "--model", metavar="A,B", help="Models' names, or TOML files."),
]
QuestionsOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table of questions: id, tags, text, numbers.")
]
PeopleOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table of people: id, tags, text, numbers.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change a model's setting. May be repeated."),
]
SplitOption = Annotated[
    str, typer.Option(metavar="row|pair|question|time", help="What is held out whole.")
]
FoldsOption = Annotated[
    int | None, typer.Option(help="Cross-validate with this many folds. Default: hold out a fifth.")
]
SeedOption = Annotated[int, typer.Option(min=0, help="The seed of every random choice.")]
CacheOption = Annotated[
    bool, typer.Option(help="Keep models' predictions in the workspace, and reuse them.")
]
TableOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write the table: .csv, .md or .tex.")
]


def settings_from(changes: list[str] | None) -> dict[str, Any]:
    """The settings that `--set` gave."""
    from whoknows.specs import parse_setting

    return dict(map(parse_setting, changes or []))


def show(table: "pl.DataFrame", as_json: bool, keyed: bool = True) -> None:
    """Print a table. As JSON it is an object by its first column if `keyed`, or else a list."""
    rows = table.to_dicts()
    if not as_json:
        print_table(table.columns, table.rows())
    else:
        print_json({row.pop(table.columns[0]): row for row in rows} if keyed else rows)


def done(result: dict[str, object], message: str, as_json: bool) -> None:
    """Print the outcome of a command that wrote a file."""
    if as_json:
        print_json(result)
    else:
        print(message)
