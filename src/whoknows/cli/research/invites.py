"""The `invites` commands."""

from pathlib import Path
from typing import Annotated

import typer

from whoknows.cli.options import (
    DEFAULT_WORKSPACE,
    ClusterOption,
    JsonOption,
    WorkspaceOption,
)
from whoknows.cli.research.invite_options import (
    CacheOption,
    DataArgument,
    FilesEncodingOption,
    FoldsOption,
    ModelOption,
    ModelsOption,
    PeopleOption,
    QuestionsOption,
    SeedOption,
    SetOption,
    SplitOption,
    TableOption,
    done,
    settings_from,
    show,
)

commands = typer.Typer()


@commands.command()
def predict(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A ByteCup folder, a table, or a saved model.")
    ],
    pairs: Annotated[
        Path, typer.Argument(metavar="PAIRS", help="A table of questions and people.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Where to write the CSV qid,uid,label.")
    ],
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A name or a TOML file. Default: asvd-bi.")
    ] = None,
    questions: QuestionsOption = None,
    people: PeopleOption = None,
    changes: SetOption = None,
    encoding: FilesEncodingOption = None,
    seed: SeedOption = 0,
    cache: CacheOption = True,
    cluster: ClusterOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Write the chance that each person in PAIRS answers their question."""
    from whoknows.api import invites
    from whoknows.api.research import invite_files

    invite_files.check_output(out, data, pairs, questions, people)
    table = invites.predict_invitations(
        data,
        pairs,
        model,
        questions=questions,
        people=people,
        settings=settings_from(changes),
        seed=seed,
        cluster=cluster,
        cache=cache,
        workspace=workspace,
    )
    invite_files.write_predictions(table, out)
    done({"pairs": len(table), "out": out}, f"Wrote {len(table):,} predictions to {out}.", as_json)


@commands.command()
def evaluate(
    data: DataArgument,
    models: ModelsOption = None,
    split: SplitOption = "row",
    folds: FoldsOption = None,
    cutoffs: Annotated[
        list[int] | None, typer.Option("-k", min=1, help="NDCG's cutoff. Default: 5 and 10.")
    ] = None,
    questions: QuestionsOption = None,
    people: PeopleOption = None,
    changes: SetOption = None,
    out: TableOption = None,
    encoding: FilesEncodingOption = None,
    seed: SeedOption = 0,
    cache: CacheOption = True,
    cluster: ClusterOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Compare models on held-out invitations."""
    from whoknows.api import invites
    from whoknows.api.research import invite_files

    invite_files.check_table_output(out, data, questions, people)
    table = invites.evaluate_responders(
        data,
        invites.DEFAULT_MODELS if models is None else models,
        split=split,
        folds=folds,
        cutoffs=cutoffs,
        questions=questions,
        people=people,
        settings=settings_from(changes),
        seed=seed,
        cluster=cluster,
        cache=cache,
        workspace=workspace,
    )
    show(table, as_json)
    invite_files.write_figures(table, out)


@commands.command()
def train(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to save the model in.")],
    model: ModelOption = "asvd-bi",
    questions: QuestionsOption = None,
    people: PeopleOption = None,
    changes: SetOption = None,
    encoding: FilesEncodingOption = None,
    seed: SeedOption = 0,
    cluster: ClusterOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Fit a model and save it, for `invites predict DIR PAIRS`."""
    from whoknows.api import invites

    fitted = invites.train_responder(
        data,
        model,
        questions=questions,
        people=people,
        settings=settings_from(changes),
        seed=seed,
        out=out,
        cluster=cluster,
    )
    done({"model": fitted.name, "out": out}, f"Saved {fitted.name} in {out}.", as_json)


@commands.command(name="models")
def list_models(
    workspace: WorkspaceOption = DEFAULT_WORKSPACE, as_json: JsonOption = False
) -> None:
    """List the models."""
    from whoknows.api import invites

    show(invites.list_responders(), as_json)


@commands.command()
def curves(
    data: DataArgument,
    models: ModelsOption = None,
    split: SplitOption = "row",
    questions: QuestionsOption = None,
    people: PeopleOption = None,
    changes: SetOption = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write .csv, .md, .tex or a .svg chart."),
    ] = None,
    encoding: FilesEncodingOption = None,
    seed: SeedOption = 0,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Show factorisation models' training and test scores by iteration."""
    from whoknows.api import invites
    from whoknows.api.research import invite_files

    invite_files.check_table_output(out, data, questions, people, chart=True)
    table = invites.learning_curves(
        data,
        invites.CURVE_MODELS if models is None else models,
        split=split,
        questions=questions,
        people=people,
        settings=settings_from(changes),
        seed=seed,
    )
    show(table, as_json, keyed=False)
    invite_files.write_curves(table, out)


@commands.command()
def ablate(
    data: DataArgument,
    model: ModelOption = "svd#",
    split: SplitOption = "row",
    folds: FoldsOption = None,
    questions: QuestionsOption = None,
    people: PeopleOption = None,
    changes: SetOption = None,
    out: TableOption = None,
    encoding: FilesEncodingOption = None,
    seed: SeedOption = 0,
    cache: CacheOption = True,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Measure what each feature adds to a model."""
    from whoknows.api import invites
    from whoknows.api.research import invite_files

    invite_files.check_table_output(out, data, questions, people)
    table = invites.ablate_features(
        data,
        model,
        split=split,
        folds=folds,
        questions=questions,
        people=people,
        settings=settings_from(changes),
        seed=seed,
        cache=cache,
        workspace=workspace,
    )
    show(table, as_json)
    invite_files.write_figures(table, out)


@commands.command()
def survey(
    data: DataArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the chart and the tables here.")
    ] = None,
    encoding: FilesEncodingOption = None,
    seed: SeedOption = 0,
    cache: CacheOption = True,
    cluster: ClusterOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Redo the survey's figure 3 and table VI: every model and every team's ensemble."""
    from whoknows.api import invites
    from whoknows.api.research import invite_files
    from whoknows.store.layout import check_output

    if out is not None:
        check_output(out, folder=True)
    table = invites.redo_survey(data, seed=seed, cluster=cluster, cache=cache, workspace=workspace)
    show(table.sort("ensemble", "bytecup").drop("ensemble"), as_json)
    invite_files.write_survey(table, out)


@commands.command()
def libfm(
    train: Annotated[Path, typer.Argument(metavar="TRAIN", help="Rows in libFM's text format.")],
    test: Annotated[Path, typer.Argument(metavar="TEST", help="The rows to predict.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write a prediction a line.")],
    groups: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Each feature's group, as libFM's -meta.")
    ] = None,
    changes: SetOption = None,
    encoding: FilesEncodingOption = None,
    seed: SeedOption = 0,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Run the factorisation machine on files in libFM's format."""
    from whoknows.api import invites
    from whoknows.api.research import invite_files

    invite_files.check_output(out, train, test, groups)
    table = invites.predict_libfm(
        train, test, groups=groups, settings=settings_from(changes), seed=seed
    )
    table.select("prediction").write_csv(out, include_header=False)
    done({"rows": len(table), "out": out}, f"Wrote {len(table):,} predictions to {out}.", as_json)
