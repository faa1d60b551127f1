"""The `whoknows` command."""

import gc
import logging
import sqlite3
import sys

import typer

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

app = typer.Typer(
    help="Find the few people most likely to answer a new question well.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (demo, importing, queries, training, evaluating, topics, reporting):
    app.add_typer(module.commands)
app.add_typer(invites.commands, name="invites", help="Predict who accepts an invitation.")
for module in (service, people, connecting, workspace):
    app.add_typer(module.commands)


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
    except (WhoknowsError, OSError, sqlite3.OperationalError) as error:
        return _fail(str(error), 1)
    except (typer.Abort, KeyboardInterrupt):
        return 130
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _fail(message: str, status: int) -> int:
    print(f"Error: {printable(message)}", file=sys.stderr)
    return status


def main() -> None:
    """The installed command's entry point."""
    gc.set_threshold(_YOUNG_OBJECTS)
    status = run(sys.argv[1:])
    gc.freeze()  # collecting Numba's objects on the way out would take a third of a second
    sys.exit(status)
