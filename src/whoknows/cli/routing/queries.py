"""Commands that ask the router: `route`, `route-many`, `experts`, `feed`."""

from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from whoknows.cli.options import (
    DEFAULT_WORKSPACE,
    EncodingOption,
    JsonOption,
    ModelOption,
    WorkspaceOption,
    comma_list,
)
from whoknows.cli.output import print_json, print_table, printable
from whoknows.errors import WhoknowsError
from whoknows.progress import notice

if TYPE_CHECKING:
    from whoknows.routers.base import Expert, Routing

commands = typer.Typer()

CountOption = Annotated[int, typer.Option("-k", metavar="N", help="How many to list.")]
TagsOption = Annotated[str, typer.Option(metavar="A,B", help="Tags, joined by commas.")]


@commands.command()
def route(
    title: Annotated[str, typer.Option(help="The question's title.")] = "",
    body: Annotated[str | None, typer.Option(help="Its text.")] = None,
    tags: TagsOption = "",
    category: Annotated[str | None, typer.Option(help="Its category.")] = None,
    paths: Annotated[
        str, typer.Option(metavar="A,B", help="The files that a change touches.")
    ] = "",
    asker: Annotated[
        str | None, typer.Option(metavar="PERSON", help="Who asks: an id or a handle.")
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When it is asked; by default, at the newest post."),
    ] = None,
    k: CountOption = 5,
    model: ModelOption = "live",
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Find who should answer a question."""
    from whoknows.api.routing.community import Community
    from whoknows.data.posts import Question, clean_tags

    question = Question(
        title=title,
        body=body,
        tags=clean_tags(tags),
        category=category,
        paths=tuple(comma_list(paths)),
        author=asker,
    )
    if not (title.strip() or body or question.labels or question.paths):
        raise WhoknowsError("Describe the question with --title, --body, --tags or --paths.")
    community = Community(workspace)
    if not any(community.workspace.version()):
        raise WhoknowsError(f"The workspace {workspace} has no posts: run `whoknows import` first.")
    routing = community.recommend(question, k, model=model, at=at)
    for message in routing.notices:
        notice(message)
    if as_json:
        print_json(asdict(routing))
    else:
        print_routing(routing, model)
    community.checkpoint()


def print_routing(routing: "Routing", model: str = "live") -> None:
    """Print each person with their reasons below, and then the others worth calling in."""
    outcome = "be called in" if model == "handoff" else "answer"
    for rank, expert in enumerate(routing.people, 1):
        chance = expert.probability
        merit = (
            f"score {expert.score:.4g}" if chance is None else f"{chance:.1%} likely to {outcome}"
        )
        _print_person(f"{rank:>2}.", expert, f": {merit}")
    if routing.people and routing.any_answer is not None and outcome == "answer":
        print(f"The chance that one of them answers uninvited is {routing.any_answer:.0%}.")
    listed = {expert.id for expert in routing.people}
    if others := [expert for expert in routing.handoffs if expert.id not in listed]:
        print("\nAlso worth calling in:")
        for expert in others:
            _print_person("  -", expert)


def _print_person(mark: str, expert: "Expert", merit: str = "") -> None:
    who = f"{expert.name} ({expert.id})" if expert.name and expert.name != expert.id else expert.id
    print(f"{mark} {printable(who)}{merit}")
    first, others = expert.reasons[:1], expert.reasons[1:]
    for line in filter(None, [*first, expert.link, *others]):
        print(f"      {printable(line)}")


@commands.command()
def route_many(
    file: Annotated[Path, typer.Argument(help="A table with id, title, body, tags and asker.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the CSV here instead of printing it.")
    ] = None,
    encoding: EncodingOption = None,
    k: CountOption = 5,
    model: ModelOption = "live",
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Route every question in a file."""
    from whoknows.api.routing.community import Community
    from whoknows.report.tables import to_csv
    from whoknows.sources.io.encodings import text_encoding
    from whoknows.store.layout import check_output

    if out is not None:
        check_output(out, file)
    with text_encoding(encoding):
        table = Community(workspace).route_many(file, k=k, model=model)
    if out is not None:
        out.write_text(to_csv(table), encoding="utf-8")
    if as_json:
        print_json(table.to_dicts())
    elif out is None:
        print(to_csv(table), end="")


@commands.command()
def experts(
    words: Annotated[
        list[str] | None, typer.Argument(help="Free text, such as a module's name or an error.")
    ] = None,
    tags: TagsOption = "",
    topic: Annotated[
        str | None, typer.Option(metavar="TAG", help="The whole topic that this tag belongs to.")
    ] = None,
    k: CountOption = 10,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """List the experts on some words, tags or a topic."""
    from whoknows.api.routing.community import Community

    table = Community(workspace).experts(tags, k, topic=topic, text=" ".join(words or ()))
    if as_json:
        print_json({"people": table.to_dicts()})
    elif table.is_empty():
        print("Nobody here has written about that.")
    elif "reasons" in table.columns:
        from whoknows.routers.base import Expert

        for rank, row in enumerate(table["id", "score", "name", "reasons", "link"].to_dicts(), 1):
            _print_person(f"{rank:>2}.", Expert(**row))
    else:
        print_table(table.columns, table.cast({"last_active": date}).rows())


@commands.command()
def feed(
    person: Annotated[str, typer.Argument(help="An id, a handle or a name.")],
    days: Annotated[float, typer.Option(min=0, help="How far back to look.")] = 30,
    k: CountOption = 10,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """List the open questions that one person is likeliest to answer."""
    from whoknows.api.routing.community import Community

    table = Community(workspace).feed(person, k, days=days)
    if as_json:
        print_json({"questions": table.to_dicts()})
    else:
        print_table(table.columns, table.cast({"created_at": date}).rows())
