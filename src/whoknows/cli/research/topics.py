"""The `topics`, `studies` and `reproduce` commands."""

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
    comma_list,
)
from whoknows.cli.output import print_json, print_table
from whoknows.cli.research.evaluating import TrainFromOption, TruthOption, print_comparison
from whoknows.progress import notice

if TYPE_CHECKING:
    from whoknows.evaluation.tcte.studies import Studies

commands = typer.Typer()

_MOST_SHOWN = 200

OnlyOption = Annotated[
    str,
    typer.Option(
        metavar="A,B",
        help="Some of: summary, routers, density, rewiring, baselines, robustness, algorithms.",
    ),
]
SolverOption = Annotated[
    str, typer.Option(metavar="nmf|als|sgd", help="How to factorise. The authors ran NMF.")
]
FolderOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Write each table as CSV, Markdown and LaTeX.")
]


@commands.command()
def topics(
    algorithm: Annotated[
        str, typer.Option(metavar="louvain|leiden|greedy", help="How to find communities.")
    ] = "louvain",
    k: Annotated[int, typer.Option("-k", metavar="N", help="How many experts a topic.")] = 3,
    min_shared: Annotated[
        int, typer.Option(metavar="N", help="Join two tags that share this many questions.")
    ] = 5,
    graphml: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the tag graph as GraphML.")
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """List the topics that the tags form, with their current experts."""
    from whoknows.api.research import topics as api

    table = api.find_topics(
        algorithm, k=k, min_shared=min_shared, graphml=graphml, workspace=workspace
    )
    if as_json:
        print_json({"topics": table.to_dicts()})
    elif len(table):
        print_table(
            ["topic", "leading tags", "tags", "questions", "current experts"],
            (
                [topic, name, len(tags), questions, [_label(**expert) for expert in experts]]
                for topic, name, questions, tags, experts in table.head(_MOST_SHOWN).iter_rows()
            ),
        )
        if len(table) > _MOST_SHOWN:
            print(f"And {len(table) - _MOST_SHOWN:,} smaller topics, which --json lists too.")


def _label(id: str, name: str | None, **_: object) -> str:
    return f"{name} ({id})" if name else id


@commands.command()
def studies(
    only: OnlyOption = "",
    start: FromOption = None,
    until: UntilOption = None,
    train_from: TrainFromOption = None,
    truth: TruthOption = "accepted",
    solver: SolverOption = "nmf",
    out: FolderOption = None,
    cluster: ClusterOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Run the TCTE-QR paper's studies on this community."""
    from whoknows.api.research import studies as api

    found = api.studies(
        comma_list(only),
        start=start,
        until=until,
        train_from=train_from,
        truth=truth,
        solver=solver,
        out=out,
        cluster=cluster,
        workspace=workspace,
    )
    _print_studies(found, as_json)


@commands.command()
def reproduce(
    dump: Annotated[
        str | None, typer.Argument(help="A dump or site to import first, as for `import`.")
    ] = None,
    site: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Whose published figures to show: superuser, serverfault, askubuntu.",
        ),
    ] = None,
    only: OnlyOption = "",
    solver: SolverOption = "nmf",
    out: FolderOption = None,
    cluster: ClusterOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Run the TCTE-QR paper's whole set-up, dates included, beside its published figures."""
    from whoknows.api.research import studies as api

    found = api.reproduce(
        dump,
        site=site,
        only=comma_list(only),
        solver=solver,
        out=out,
        cluster=cluster,
        workspace=workspace,
    )
    _print_studies(found, as_json)


def _print_studies(found: "Studies", as_json: bool) -> None:
    from whoknows.evaluation.tcte.studies import TITLES

    for note in found.notes:
        notice(note)
    if as_json:
        print_json({name: table.to_dicts() for name, table in found.tables.items()})
        return
    for name, table in found.tables.items():
        print(f"\n{TITLES[name]}")
        print_comparison(table)
