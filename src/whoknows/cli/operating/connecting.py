"""The commands `connect` and `sync`."""

from typing import TYPE_CHECKING, Annotated

import typer

from whoknows.cli.options import DEFAULT_WORKSPACE, JsonOption, WorkspaceOption, comma_list
from whoknows.cli.output import print_json, print_table, printable

if TYPE_CHECKING:
    from whoknows.api.operating.connecting import Synced

commands = typer.Typer()


@commands.command()
def connect(
    url: Annotated[str, typer.Argument(metavar="URL", help="The site, or any page of it.")],
    kind: Annotated[
        str | None,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="The site's software, such as discourse, github or slack. Usually detected.",
        ),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Leave out threads idle since before this day."),
    ] = None,
    private: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Restricted parts of the site to read too."),
    ] = None,
    channels: Annotated[
        str | None, typer.Option(metavar="A,B", help="The help channels of a chat.")
    ] = None,
    read: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Of a repository: discussions, issues or pulls."),
    ] = None,
    invite: Annotated[
        str | None,
        typer.Option(metavar="HOW", help="How the site asks people, where it has several ways."),
    ] = None,
    username: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The account to act as, where a site needs one."),
    ] = None,
    api_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The API, if it is not in the usual place.")
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Link the workspace to a live site and fetch its history.

    The site's token is read from WHOKNOWS_SITE_TOKEN. Nothing is posted to the site.
    """
    from whoknows.api.operating import connecting
    from whoknows.dispatch.settings.file import settings_path

    synced = connecting.connect(
        url,
        kind=kind,
        api_url=api_url,
        username=username,
        private=None if private is None else comma_list(private),
        since=since,
        workspace=workspace,
        channels=None if channels is None else comma_list(channels),
        read=None if read is None else comma_list(read),
        invite=invite,
    )
    _show(synced, as_json)
    if as_json:
        return
    if len(synced.categories):
        table = synced.categories.drop("proposed")
        print()
        print_table(table.columns, table.iter_rows())
        print(f"\nTo route other categories, edit policy.categories in {settings_path(workspace)}.")
    print("Next: `whoknows evaluate` for a backtest, and `whoknows serve` to route new questions.")


@commands.command()
def sync(
    quick: Annotated[
        bool, typer.Option("--quick", help="Compare only recently active threads.")
    ] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Pull what is new, edited or deleted on the connected site."""
    from whoknows.api.operating import connecting

    _show(connecting.sync(quick=quick, workspace=workspace), as_json)


def _show(synced: "Synced", as_json: bool) -> None:
    if as_json:
        print_json(vars(synced) | {"categories": synced.categories.to_dicts()})
        return
    print(
        f"{printable(synced.site)}: {synced.questions:,} questions and {synced.answers:,} answers. "
        f"Threads fetched now: {synced.fetched:,}."
    )
    for reason, count in sorted(synced.skipped.items(), key=lambda item: -item[1]):
        print(f"  Left out, {reason}: {count:,}")
