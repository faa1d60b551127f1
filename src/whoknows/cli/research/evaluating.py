"""The `evaluate` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from whoknows.cli.options import (
    DEFAULT_WORKSPACE,
    ClusterOption,
    FromOption,
    JsonOption,
    UntilOption,
    WorkspaceOption,
)
from whoknows.cli.output import print_json, print_table

if TYPE_CHECKING:
    import polars as pl

commands = typer.Typer()

TrainFromOption = Annotated[
    str | None, typer.Option(metavar="DATE", help="Ignore threads begun before this day.")
]
TruthOption = Annotated[
    str,
    typer.Option(metavar="accepted|any", help="Count the accepted answerer, or any who replied."),
]
ModelsOption = Annotated[
    str | None, typer.Option("--models", "--model", metavar="A,B", help="The routers to compare.")
]


@commands.command()
def evaluate(
    models: ModelsOption = None,
    start: FromOption = None,
    until: UntilOption = None,
    protocol: Annotated[
        str,
        typer.Option(
            metavar="live|paper", help="Replay history, or freeze as TCTE-QR's paper does."
        ),
    ] = "live",
    train_from: TrainFromOption = None,
    truth: TruthOption = "accepted",
    runs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write DIR/<model>.trec run files.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the table: .csv, .md or .tex.")
    ] = None,
    cluster: ClusterOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Backtest routers on this community's history."""
    from whoknows.api.research import evaluating

    table = evaluating.evaluate(
        models,
        start=start,
        until=until,
        protocol=protocol,
        train_from=train_from,
        truth=truth,
        runs=runs,
        out=out,
        cluster=cluster,
        workspace=workspace,
    )
    if as_json:
        print_json({row.pop("model"): row for row in table.to_dicts()})
    else:
        print_comparison(table.drop("questions", "kept", "p@3", strict=False))
        print(f"{table['questions'][0]:,} questions scored.")


def print_comparison(table: "pl.DataFrame") -> None:
    """Print a table of figures, with its significance marks."""
    from whoknows.report.tables import MARKS_NOTE, cells

    header, rows = cells(table)
    print_table(header, ([f"{text} {marks}".strip() for text, marks in row] for row in rows))
    if any(marks for row in rows for _, marks in row):
        print(MARKS_NOTE)
