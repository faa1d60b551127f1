"""Options that many commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

DEFAULT_WORKSPACE = Path(".whoknows")

WorkspaceOption = Annotated[
    Path, typer.Option("--workspace", "-w", metavar="DIR", help="The community's folder.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
EncodingOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The text files' encoding, such as cp1250. Guessed if absent."
    ),
]
ClusterOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler (the `cluster` extra)."),
]


def comma_list(text: str) -> list[str]:
    """The items of an option written as `a,b,c`."""
    return [item.strip() for item in text.split(",") if item.strip()]


FromOption = Annotated[
    str | None, typer.Option("--from", metavar="DATE", help="The first day of the test window.")
]
UntilOption = Annotated[
    str | None, typer.Option(metavar="DATE", help="The day after the test window's last.")
]
PerDayOption = Annotated[
    int | None, typer.Option(metavar="N", help="The most invitations a person gets in 24 hours.")
]
PerWeekOption = Annotated[
    int | None, typer.Option(metavar="N", help="The most invitations a person gets in 7 days.")
]
ModelOption = Annotated[
    str, typer.Option("--model", metavar="NAME", help="The router, such as live or tcte-qr.")
]


def given(**options: object) -> dict[str, Any]:
    """The options that were given."""
    return {name: value for name, value in options.items() if value is not None}
