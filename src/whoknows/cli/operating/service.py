"""The commands that set up, run and inspect the service."""

import tomllib
from pathlib import Path
from typing import Annotated

import typer

from whoknows.cli.options import (
    DEFAULT_WORKSPACE,
    FromOption,
    JsonOption,
    PerDayOption,
    PerWeekOption,
    UntilOption,
    WorkspaceOption,
    given,
)
from whoknows.cli.output import print_json, print_table
from whoknows.errors import WhoknowsError

commands = typer.Typer()


@commands.command()
def init(workspace: WorkspaceOption = DEFAULT_WORKSPACE, as_json: JsonOption = False) -> None:
    """Write the commented settings file."""
    from whoknows.api.operating import dispatching

    path = dispatching.init(workspace=workspace)
    if as_json:
        print_json({"settings": path})
    else:
        print(f"The settings are in {path}.")


@commands.command()
def serve(
    port: Annotated[
        int | None,
        typer.Option(metavar="P", min=0, max=65535, help="In place of server.port (8000)."),
    ] = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="In place of server.host (127.0.0.1).")
    ] = None,
    open_browser: Annotated[
        bool, typer.Option("--open", help="Open the web page, signed in.")
    ] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Run the HTTP API, the web page and the dispatcher."""
    from whoknows.server import running

    running.serve(workspace, host, port, open_browser=open_browser)


@commands.command()
def ledger(
    question: Annotated[str | None, typer.Option(metavar="ID", help="Only this question.")] = None,
    who: Annotated[
        str | None, typer.Option("--person", metavar="PERSON", help="Only this person.")
    ] = None,
    limit: Annotated[
        int, typer.Option(metavar="N", min=0, help="How many to show; 0 is all.")
    ] = 30,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Export the labelled invitations: .csv or .parquet."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Export every column, and unsent and pending rows too.")
    ] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Show or export the invitations and their outcomes."""
    from whoknows.api.operating import dispatching

    if out is not None:
        if question is not None or who is not None:
            raise WhoknowsError(
                "--out exports the whole ledger: leave out --question and --person."
            )
        rows = dispatching.export_ledger(out, everything=everything, workspace=workspace)
        if as_json:
            print_json({"rows": rows, "file": out})
        else:
            print(f"Wrote {rows:,} invitations to {out}.")
        return
    table = dispatching.ledger(question=question, person=who, limit=limit, workspace=workspace)
    if as_json:
        print_json({"invitations": table.to_dicts()})
    else:
        table = table.with_columns(table["created_at"].dt.strftime("%Y-%m-%d %H:%M"))
        shown = table["created_at", "question", "person", "state", "outcome", "reasons", "note"]
        print_table(shown.columns, shown.iter_rows())


@commands.command()
def status(workspace: WorkspaceOption = DEFAULT_WORKSPACE, as_json: JsonOption = False) -> None:
    """Show what the service has done, and the measured effect."""
    from whoknows.api.operating import dispatching
    from whoknows.dispatch.outcomes.summary import sentences

    report = dispatching.status(workspace=workspace)
    if as_json:
        print_json(report)
        return
    print(f"Sending: {'by ' + ', '.join(report['channels']) if report['sending'] else 'off'}")
    for heading, text in sentences(report).items():
        print(f"{heading}: {text}")


@commands.command()
def simulate(
    models: Annotated[
        str, typer.Option("--models", "--model", metavar="A,B", help="The routers to replay.")
    ] = "live",
    start: FromOption = None,
    until: UntilOption = None,
    per_question: Annotated[
        int | None, typer.Option(metavar="N", help="Invite this many to a question, in one round.")
    ] = None,
    per_day: PerDayOption = None,
    per_week: PerWeekOption = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change any other key of [policy]."),
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Replay history under the policy, and show hits against load."""
    from whoknows.api.operating import dispatching

    policy = given(per_question=per_question, most_per_question=per_question)
    policy |= given(per_day=per_day, per_week=per_week)
    for change in changes or ():
        try:
            policy |= tomllib.loads(change)
        except tomllib.TOMLDecodeError:
            raise WhoknowsError(f"Write --set as in the settings file, not {change!r}.") from None
    table = dispatching.simulate(
        models, start=start, until=until, policy=policy, workspace=workspace
    )
    if as_json:
        print_json({"rows": table.to_dicts()})
    else:
        shown = table.drop("questions")
        print_table([name.replace("_", " ") for name in shown.columns], shown.iter_rows())
        print(f"{table['questions'][0]:,} questions replayed.")
