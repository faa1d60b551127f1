"""The `backup` and `restore` commands."""

from pathlib import Path
from typing import Annotated

import typer

from whoknows.cli.options import DEFAULT_WORKSPACE, JsonOption, WorkspaceOption
from whoknows.cli.output import print_json

commands = typer.Typer()

FileArgument = Annotated[Path, typer.Argument(help="The backup's ZIP file.")]


@commands.command()
def backup(
    file: FileArgument, workspace: WorkspaceOption = DEFAULT_WORKSPACE, as_json: JsonOption = False
) -> None:
    """Copy the workspace into one file, also while the service runs."""
    from whoknows.api.operating import backups

    _report(backups.backup(file, workspace=workspace), f"Wrote {file}", as_json)


@commands.command()
def restore(
    file: FileArgument, workspace: WorkspaceOption = DEFAULT_WORKSPACE, as_json: JsonOption = False
) -> None:
    """Make a new workspace from a backup."""
    from whoknows.api.operating import backups

    _report(backups.restore(file, workspace=workspace), f"Restored {workspace}", as_json)


def _report(counts: dict[str, int], done: str, as_json: bool) -> None:
    if as_json:
        print_json(counts)
    else:
        print(f"{done}: {counts['questions']:,} questions and {counts['answers']:,} answers.")
