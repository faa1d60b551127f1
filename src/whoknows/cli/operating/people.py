"""The commands about people: `contacts`, `person` and `forget`."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from whoknows.cli.options import (
    DEFAULT_WORKSPACE,
    EncodingOption,
    JsonOption,
    PerDayOption,
    PerWeekOption,
    WorkspaceOption,
    given,
)
from whoknows.cli.output import print_json, print_table, printable
from whoknows.errors import WhoknowsError

commands = typer.Typer()

PersonArgument = Annotated[str, typer.Argument(metavar="PERSON", help="An id, a handle or a name.")]


@commands.command()
def contacts(
    table: Annotated[
        Path, typer.Argument(metavar="FILE", help="A table of id or handle, and email or slack.")
    ],
    encoding: EncodingOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Import the addresses at which people can be invited.

    A blank cell keeps the stored address, and the word `remove` takes it away.
    """
    from whoknows.api.operating import people
    from whoknows.dispatch.outcomes.summary import counted
    from whoknows.sources.io.encodings import text_encoding

    with text_encoding(encoding):
        imported = people.import_contacts(table, workspace=workspace)
    if as_json:
        print_json(asdict(imported))
    else:
        print(f"People with an address: {imported.people:,}.")
        if imported.skipped:
            print(f"Left out: {counted(imported.skipped)}.")


@commands.command()
def person(
    who: PersonArgument,
    opted_out: Annotated[
        bool | None, typer.Option("--opt-out/--opt-in", help="Stop or resume their invitations.")
    ] = None,
    away_from: Annotated[
        str | None, typer.Option(metavar="DATE", help="Their first day away; '' clears it.")
    ] = None,
    away_until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Their first day back; '' clears it.")
    ] = None,
    mute: Annotated[
        str | None, typer.Option(metavar="A,B", help="The tags that they are never asked about.")
    ] = None,
    per_day: PerDayOption = None,
    per_week: PerWeekOption = None,
    delivery: Annotated[
        str | None,
        typer.Option(
            metavar="digest|direct", help="How they are asked; '' leaves it to the policy."
        ),
    ] = None,
    hours: Annotated[
        str | None,
        typer.Option(metavar="9-17", help="When they are asked; '' for their usual hours."),
    ] = None,
    time_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of those hours, such as Europe/Oslo.")
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Show or change one person's settings."""
    from whoknows.api.operating import people

    changes = given(opted_out=opted_out, muted_tags=mute, per_day=per_day, per_week=per_week)
    clearable = given(away_from=away_from, away_until=away_until, delivery=delivery)
    clearable |= given(hours=hours and _hours(hours), time_zone=time_zone)
    changes |= {name: value or None for name, value in clearable.items()}
    settings = asdict(people.preferences(who, workspace=workspace, **changes))
    if as_json:
        print_json(settings)
    else:
        print_table(["setting", "value"], settings.items())


def _hours(text: str) -> tuple[int, int]:
    if not (span := re.fullmatch(r"\s*(\d\d?)(?::00)?\s*-\s*(\d\d?)(?::00)?\s*", text)):
        raise WhoknowsError(f"Write --hours as two whole hours, such as 9-17, not {text!r}.")
    return int(span[1]), int(span[2])


@commands.command()
def forget(
    who: PersonArgument, workspace: WorkspaceOption = DEFAULT_WORKSPACE, as_json: JsonOption = False
) -> None:
    """Erase a person for good. Their posts stay, with no author."""
    from whoknows.api.operating import people

    erased = people.forget(who, workspace=workspace)
    if as_json:
        print_json({"forgotten": erased})
    else:
        print(f"Person {printable(erased)} is erased, and later imports will leave them out.")
