"""The commands that compare routers: `evaluate`, `export-task` and `benchmark`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
_TRUTH_HELP = "Who is right: accepted, any, specialist or handoff."
TruthOption = Annotated[str, typer.Option(metavar="NAME", help=_TRUTH_HELP)]
UsualTruthOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help=f"{_TRUTH_HELP} By default the first that has labels."),
]
ModelsOption = Annotated[
    str | None,
    typer.Option(
        "--models",
        "--model",
        metavar="A,B",
        help="The routers to compare: NAME, NAME:key=value, module:Class or a TREC run file.",
    ),
]
ProtocolOption = Annotated[
    str,
    typer.Option(metavar="live|paper", help="Replay history, or freeze as TCTE-QR's paper does."),
]
RefitOption = Annotated[
    str | None,
    typer.Option(metavar="day|week|month", help="How often batch routers are refitted."),
]


@commands.command()
def evaluate(
    models: ModelsOption = None,
    start: FromOption = None,
    until: UntilOption = None,
    protocol: ProtocolOption = "live",
    train_from: TrainFromOption = None,
    truth: UsualTruthOption = None,
    refit: RefitOption = None,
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
        refit=refit,
        runs=runs,
        out=out,
        cluster=cluster,
        workspace=workspace,
    )
    if as_json:
        print_json(_by_model(table))
    else:
        _print_backtest(table)


@commands.command()
def export_task(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write.")],
    models: ModelsOption = None,
    start: FromOption = None,
    until: UntilOption = None,
    protocol: ProtocolOption = "live",
    train_from: TrainFromOption = None,
    truth: UsualTruthOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Write questions, qrels, candidates and history for other tools."""
    from whoknows.api.research import evaluating

    task = evaluating.export_task(
        out,
        models=models,
        start=start,
        until=until,
        protocol=protocol,
        train_from=train_from,
        truth=truth,
        workspace=workspace,
    )
    if as_json:
        print_json(task)
    else:
        print(f"Wrote {task['questions']:,} questions to {out}; {task['scored']:,} are scored.")


@commands.command()
def benchmark(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Leave it out to list the benchmarks.")
    ] = None,
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="Its dump or archive, unless it is to be fetched."),
    ] = None,
    models: ModelsOption = None,
    refit: RefitOption = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare routers on a public community, with a fixed window."""
    from whoknows.api.research import benchmarking

    if name is None:
        listed = benchmarking.list_benchmarks()
        return print_json(listed.to_dicts()) if as_json else print_comparison(listed)
    result = benchmarking.benchmark(name, source, models=models, refit=refit, cluster=cluster)
    if as_json:
        tables = {truth: _by_model(table) for truth, table in result.tables.items()}
        return print_json(vars(result) | {"tables": tables})
    for truth, table in result.tables.items():
        print(f"{result.name} from {result.start} until {result.until}, truth {truth}")
        _print_backtest(table)
        print()
    print(f"Data fingerprint: {result.fingerprint}")
    return print("Versions:", ", ".join(map(" ".join, result.versions.items())))


def _by_model(table: "pl.DataFrame") -> dict[str, dict[str, Any]]:
    return {row.pop("model"): row for row in table.to_dicts()}


def _print_backtest(table: "pl.DataFrame") -> None:
    print_comparison(table.drop("questions", "kept", "p@3", strict=False))
    print(f"{table['questions'][0]:,} questions scored.")


def print_comparison(table: "pl.DataFrame") -> None:
    """Print a table of figures, with its significance marks."""
    from whoknows.report.tables import MARKS_NOTE, cells

    header, rows = cells(table)
    print_table(header, ([f"{text} {marks}".strip() for text, marks in row] for row in rows))
    if any(marks for row in rows for _, marks in row):
        print(MARKS_NOTE)
