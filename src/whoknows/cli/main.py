"""The `whoknows` command."""

import gc
import io
import logging
import sqlite3
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from whoknows.cli import demo
from whoknows.cli.operating import connecting, importing, people, service, workspace
from whoknows.cli.output import printable
from whoknows.cli.research import evaluating, invites, reporting, topics
from whoknows.cli.routing import queries, training
from whoknows.errors import WhoknowsError
from whoknows.progress import log

#: Importing and compiling make millions of objects that last. At Python's own 700, looking through
#: them again and again takes a sixth of the time.
_YOUNG_OBJECTS = 50_000

_SECTIONS = {
    "Routing": (demo, importing, queries, training),
    "Operating": (connecting, service, people, workspace),
    "Research": (evaluating, reporting, topics, invites),
}


class _Sectioned(TyperGroup):
    """Lists the commands under their sections, which Typer does only with Rich's slow import."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, modules in _SECTIONS.items():
            groups = [typer.main.get_group(module.commands) for module in modules]
            names = [name for one in groups for name in ([one.name] if one.name else one.commands)]
            with formatter.section(title):
                formatter.write_dl([(n, self.commands[n].get_short_help_str(66)) for n in names])


app = typer.Typer(
    cls=_Sectioned, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
invites.commands.info.name = "invites"
invites.commands.info.help = "Predict who accepts an invitation."
for section in _SECTIONS.values():
    for module in section:
        app.add_typer(module.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        print(f"whoknows {metadata.version('whoknows')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Find the few people most likely to answer a new question well."""


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)
        if record.exc_info:
            print(logging.Formatter().formatException(record.exc_info), file=sys.stderr)


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status. A user's mistake is one line."""
    handler, level = _Notices(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        return app(arguments or ["--help"], prog_name="whoknows", standalone_mode=False) or 0
    except typer.TyperException as error:
        return _fail(error.format_message(), 2)
    except BrokenPipeError:
        return 1
    except (WhoknowsError, OSError, sqlite3.DatabaseError) as error:
        return _fail(str(error), 1)
    except (typer.Abort, KeyboardInterrupt):
        return 130
    except Exception as error:
        # Polars finds damage inside a table only when it reads that far. It is slow to import.
        polars = sys.modules.get("polars")
        if polars is None or not isinstance(error, polars.exceptions.ComputeError):
            raise
        return _fail(f"A table cannot be read: {str(error).splitlines()[0]}", 1)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _fail(message: str, status: int) -> int:
    print(f"Error: {printable(message)}", file=sys.stderr)
    return status


def main() -> None:
    """The installed command's entry point."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file or a pipe gets UTF-8, whatever the locale. A terminal gets what it can show.
        shown = sys.stdout.isatty()
        sys.stdout.reconfigure(encoding=None if shown else "utf-8", errors="backslashreplace")
    gc.set_threshold(_YOUNG_OBJECTS)
    status = run(sys.argv[1:])
    gc.freeze()  # collecting Numba's objects on the way out would take a third of a second
    sys.exit(status)
