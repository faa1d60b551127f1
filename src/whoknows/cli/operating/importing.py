"""The `import` command."""

from typing import Annotated

import typer

from whoknows.cli.options import DEFAULT_WORKSPACE, EncodingOption, JsonOption, WorkspaceOption
from whoknows.cli.output import print_json
from whoknows.errors import WhoknowsError
from whoknows.progress import notice

commands = typer.Typer()


@commands.command("import")
def import_(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="A dump (.7z, folder or Posts.xml), a table, a platform's export, "
            "or a site to download, such as physics.stackexchange.com.",
        ),
    ],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    site: Annotated[
        str | None,
        typer.Option(metavar="HOST", help="The community's host name, if the source lacks it."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=NAME",
            help="A table's own name for a field, such as author=Poster or answers.id=Reply. "
            "Repeat it for each field.",
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace stored posts even from an older export.")
    ] = False,
    encoding: EncodingOption = None,
    private: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A private channel of a chat export to read. Repeatable."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Import a community's history, or update it from a newer export."""
    from whoknows.api.operating.importing import import_posts

    columns = {}
    for setting in column or ():
        field, _, name = map(str.strip, setting.partition("="))
        if not name:
            raise WhoknowsError(f"Write --column as FIELD=NAME, not {setting!r}.")
        columns[field.lower()] = name
    result = import_posts(
        *sources,
        workspace=workspace,
        site=site,
        columns=columns,
        overwrite=overwrite,
        encoding=encoding,
        private=private or (),
    )
    if result.unused:
        notice(f"Stored but not learned from: {_listed(result.unused)}.")
    if not result.answers:
        notice("The workspace has no answers yet, so there is nobody to route to.")
    if as_json:
        held = {"questions": result.questions, "answers": result.answers}
        removed = {"removed": result.removed} if result.removed else {}
        print_json(held | {"skipped": result.skipped} | removed)
        return
    lead = "The workspace now holds" if result.changed else "Nothing is new. The workspace holds"
    counts = _counted(result.questions, "question"), _counted(result.answers, "answer")
    print(f"{lead} {' and '.join(counts)}.")
    if result.skipped:
        print(f"Skipped: {_listed(result.skipped)}.")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{reason} ({count:,})" for reason, count in counts.items())
