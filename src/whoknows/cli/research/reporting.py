"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from whoknows.cli.options import (
    DEFAULT_WORKSPACE,
    ClusterOption,
    FromOption,
    JsonOption,
    UntilOption,
    WorkspaceOption,
)
from whoknows.cli.output import print_json, printable

commands = typer.Typer()


@commands.command()
def report(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it.")] = Path(
        "report.html"
    ),
    models: Annotated[
        str | None, typer.Option(metavar="A,B", help="The router to report on, then its rivals.")
    ] = None,
    start: FromOption = None,
    until: UntilOption = None,
    truth: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="As for `evaluate`; `any` where few are marked solved."),
    ] = None,
    studies: Annotated[bool, typer.Option("--studies", help="Add the paper's studies.")] = False,
    simulate: Annotated[
        bool, typer.Option(help="Show what the policy would send. It takes most of the time.")
    ] = True,
    cluster: ClusterOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Write a backtest of this community as one self-contained HTML file."""
    from whoknows.api.research import reporting

    path = reporting.write_report(
        out,
        models=models,
        start=start,
        until=until,
        truth=truth,
        studies=studies,
        simulate=simulate,
        cluster=cluster,
        workspace=workspace,
    )
    if as_json:
        print_json({"report": str(path)})
    else:
        print(f"Wrote {printable(str(path))}.")
