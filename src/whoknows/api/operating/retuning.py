"""Tuning the live router again once the community has grown enough."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from whoknows.data.times import from_micros
from whoknows.progress import notice
from whoknows.store.database import Database
from whoknows.store.workspace import Workspace

_KEY = "dispatch.retuning"
#: It is worth trying once there are this many more questions, and this share more.
_FEWEST_NEW, _LEAST_GROWTH = 500, 0.2


@dataclass(frozen=True)
class Retuned:
    """The service's last attempt to tune the router."""

    at: datetime
    kept: bool
    message: str


def last_retuning(database: Database) -> Retuned | None:
    """How the last attempt went, if there was one."""
    saved = database.get(_KEY, {})
    return (
        Retuned(from_micros(saved["at"]), saved["kept"], saved["message"])
        if "at" in saved
        else None
    )


def retune_if_due(workspace: Workspace, now: int) -> None:
    """Tune the router if enough is new since the last attempt, or since the service first ran.

    The weights are saved only if they win on the latest weeks. Queries go on meanwhile.
    """
    database = workspace.database
    questions = workspace.history().questions.select(pl.len()).collect().item()
    if (saved := database.get(_KEY)) is None:
        database.set(_KEY, {"questions": questions})
    elif questions - saved["questions"] >= max(_FEWEST_NEW, _LEAST_GROWTH * saved["questions"]):
        from whoknows.api.routing.training import train

        # Noted first, so that a tuning that cannot finish is not begun again at every start.
        database.set(_KEY, saved | {"questions": questions})
        trained = train(workspace=workspace.path)
        outcome = {"at": now, "kept": trained.kept, "message": trained.message}
        database.set(_KEY, outcome | {"questions": questions})
        notice(f"The router was tuned again. {trained.message}")
