"""The commands that set up, run and inspect the service."""

import tomllib
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from whoknows.progress import notice

if TYPE_CHECKING:
    import polars as pl

    from whoknows.api.operating.simulating import Simulated

_PEOPLE_SHOWN = 10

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
    once: Annotated[
        bool, typer.Option("--once", help="Sync, decide, deliver and exit, as from cron.")
    ] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Run the HTTP API, the web page and the dispatcher."""
    if once:
        from whoknows.api.operating.service import Service
        from whoknows.dispatch.outcomes.summary import counted

        if open_browser or host is not None or port is not None:
            raise WhoknowsError("--once serves no pages: leave out --host, --port and --open.")
        service = Service(workspace)
        service.run_once()
        if service.settings.delivery.send and (url := service.settings.server.public_url):
            notice(f"People's links to pass and opt out work only while `serve` answers at {url}.")
        notice(f"{service.mode()} In the ledger: {counted(service.ledger.counts())}.")
        return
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
    digests: Annotated[
        bool, typer.Option("--digests", help="Show the places in digests instead.")
    ] = False,
    mentions: Annotated[
        bool, typer.Option("--mentions", help="Export past mentions and review requests instead.")
    ] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Show or export the invitations and their outcomes."""
    from whoknows.api.operating import dispatching

    if mentions and out is None:
        raise WhoknowsError("--mentions needs --out, the file to write them to.")
    if out is not None:
        if question is not None or who is not None or digests:
            raise WhoknowsError(
                "--out exports the whole ledger: leave out --question, --person and --digests."
            )
        rows = dispatching.export_ledger(
            out, everything=everything, mentions=mentions, workspace=workspace
        )
        if as_json:
            print_json({"rows": rows, "file": out})
        else:
            print(f"Wrote {rows:,} invitations to {out}.")
        return
    table = dispatching.ledger(
        question=question, person=who, digests=digests, limit=limit, workspace=workspace
    )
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
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the direct invitations: .csv or .parquet."),
    ] = None,
    thresholds: Annotated[
        str,
        typer.Option(metavar="A,B", help="Other values of min_probability to try; may be empty."),
    ] = "0.03,0.1,0.2",
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change any other key of [policy]."),
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Replay history under the policy, and show hits against load."""
    from whoknows.api.operating.simulating import simulate_in_full

    try:
        others = [float(one) for one in thresholds.split(",") if one.strip()]
    except ValueError:
        raise WhoknowsError(f"Write --thresholds as 0.05,0.1, not {thresholds!r}.") from None
    policy = given(per_question=per_question, most_per_question=per_question)
    policy |= given(per_day=per_day, per_week=per_week)
    for change in changes or ():
        try:
            policy |= tomllib.loads(change)
        except tomllib.TOMLDecodeError:
            raise WhoknowsError(f"Write --set as in the settings file, not {change!r}.") from None
    simulated = simulate_in_full(
        models,
        start=start,
        until=until,
        policy=policy,
        thresholds=others,
        out=out,
        workspace=workspace,
    )
    tables = {name: getattr(simulated, name) for name in ("rows", "thresholds", "people")}
    if as_json:
        print_json({name: table.to_dicts() for name, table in tables.items()})
    else:
        _show_simulation(simulated)
        if out is not None:
            print(f"Wrote {len(simulated.invitations):,} invitations to {out}.")


def _show_simulation(simulated: "Simulated") -> None:
    def show(table: "pl.DataFrame") -> None:
        print_table([name.replace("_", " ") for name in table.columns], table.iter_rows())
        print()

    hits, load = ("invitations", "hits", "specialist_hits"), ("people", "busiest", "busiest_day")
    show(simulated.rows["model", "dispatch", *hits, "accepted_hits", *load, "digests"])
    if len(simulated.thresholds) > 1:
        print("Fewer messages or more hits: set policy.min_probability.")
        show(simulated.thresholds["min_probability", "policy", *hits, *load, "unanswered_reached"])
    if len(simulated.people):
        print("Who would carry the load:")
        show(simulated.people.head(_PEOPLE_SHOWN))
    own = simulated.rows.row(0, named=True)
    print(
        f"{own['questions']:,} questions replayed. Of the {own['unanswered_after_a_day']:,} with "
        f"no reply after a day, {own['unanswered_reached']:,} got an invitation or a place in a "
        "digest."
    )
    if own["calibration_error"] is not None:
        print(
            f"The invitations' chances have a calibration error of {own['calibration_error']:.3f}."
        )


@commands.command()
def backlog(
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="How many threads to show.")] = 20,
    offset: Annotated[int, typer.Option(metavar="N", min=0, help="How many to skip.")] = 0,
    k: Annotated[int, typer.Option("-k", metavar="N", help="How many people for each.")] = 3,
    hours: Annotated[
        float, typer.Option(metavar="H", min=0, help="Only threads at least this old.")
    ] = 24,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """List old threads with no answer, each with who could answer it."""
    from whoknows.api.operating.backlog import read_backlog

    page = read_backlog(workspace, limit, offset, k=k, hours=hours)
    if as_json:
        print_json(asdict(page))
        return
    rows = (
        (
            one.id,
            f"{one.asked_at:%Y-%m-%d}",
            one.title,
            ", ".join(p.name or p.id for p in one.people),
        )
        for one in page.questions
    )
    print_table(("id", "asked", "title", "who could answer"), rows)
    print(f"{len(page.questions):,} of {page.total:,} threads with no answer, newest first.")
