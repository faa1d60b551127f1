"""The commands that fit a router to a community: `train` and `embeddings`."""

from dataclasses import asdict
from typing import Annotated

import typer

from whoknows.cli.options import (
    DEFAULT_WORKSPACE,
    ClusterOption,
    JsonOption,
    ModelOption,
    WorkspaceOption,
)
from whoknows.cli.output import print_json

commands = typer.Typer()


@commands.command()
def train(
    model: ModelOption = "live",
    cluster: ClusterOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Tune a router to this community and save it."""
    from whoknows.api.routing import training

    trained = training.train(model, cluster=cluster, workspace=workspace)
    if as_json:
        print_json(asdict(trained))
    else:
        print(trained.message)


@commands.command()
def embeddings(
    model: Annotated[
        str, typer.Argument(help="A model's name on huggingface.co, its folder, or `off`.")
    ] = "all-MiniLM-L6-v2",
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Add sentence embeddings to the live router (the `embeddings` extra)."""
    from whoknows.api.routing import training

    chosen = None if model == "off" else model
    training.use_embeddings(chosen, workspace=workspace)
    if as_json:
        print_json({"embeddings": chosen})
    else:
        print(f"The live router now uses {chosen or 'no embeddings'}.")
