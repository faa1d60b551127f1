"""The `demo` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from whoknows.cli.options import JsonOption, WorkspaceOption
from whoknows.cli.output import print_json
from whoknows.cli.research.evaluating import print_comparison
from whoknows.cli.routing.queries import print_routing
from whoknows.progress import notice

commands = typer.Typer()


@commands.command()
def demo(
    serve: Annotated[bool, typer.Option("--serve", help="Then open the web page.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The web page's port.")] = 8000,
    workspace: WorkspaceOption = Path(".whoknows-demo"),
    as_json: JsonOption = False,
) -> None:
    """Try the main job on a synthetic community."""
    from whoknows.api.research import demo as api

    notice("Generating a synthetic community. The first run also compiles the routers.")
    shown = api.demo(workspace=workspace)
    if as_json:
        backtest = {row.pop("model"): row for row in shown.backtest.to_dicts()}
        print_json({"synthetic": True, **asdict(shown), "backtest": backtest})
    else:
        print(f"A synthetic community: {shown.questions:,} questions, {shown.answers:,} answers.")
        print(f"\nWho should answer “{api.QUESTION.title}”")
        print_routing(shown.routing)
        print("\nHow often was the accepted answer's author listed, over the last six months?")
        print_comparison(shown.backtest.select("model", "mrr", "p@1", "p@5", "p@10"))
        print(f"\nAsk your own: whoknows route -w {workspace} --title ... --tags git,merges")
    if serve:
        from whoknows.server.running import serve as run_server

        api.open_questions(workspace)
        run_server(workspace, "127.0.0.1", port, open_browser=True)
