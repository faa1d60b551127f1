"""Options that many commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_WORKSPACE = Path(".whoknows")

WorkspaceOption = Annotated[
    Path, typer.Option("--workspace", "-w", metavar="DIR", help="The community's folder.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
ClusterOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler (the `cluster` extra)."),
]


def comma_list(text: str) -> list[str]:
    """The items of an option written as `a,b,c`."""
    return [item.strip() for item in text.split(",") if item.strip()]
