"""Setting the service up, and reading what it has done. All of it works while the service runs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from whoknows.data.invitations import Invitations
from whoknows.data.times import TimeLike
from whoknows.dispatch.outcomes import effect, labels
from whoknows.dispatch.outcomes.willingness import last_verdict
from whoknows.dispatch.settings.file import describe, read_settings, settings_path, update_settings
from whoknows.dispatch.settings.schema import Policy, Settings
from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.report.tables import to_csv
from whoknows.store.people.directory import Directory
from whoknows.store.service.contacts import Contacts
from whoknows.store.service.ledger import Ledger, wall_clock
from whoknows.store.workspace import Workspace


def init(*, workspace: Path | str = ".whoknows") -> Path:
    """Write the commented settings file, unless there is one, and return its path."""
    path = settings_path(Workspace(workspace, create=True).path)
    if path.exists():
        read_settings(path.parent)
        notice(f"{path} is already there, and is left as it is.")
    else:
        update_settings(path.parent, {})
    return path


def ledger(
    *,
    question: str | None = None,
    person: str | None = None,
    limit: int | None = None,
    workspace: Path | str = ".whoknows",
) -> pl.DataFrame:
    """The invitations, sent or not, newest first, each with its state and outcome."""
    store = Workspace(workspace)
    if person is not None:
        person = Directory(store).resolve([person])[person]
    rows = Ledger(store.database).invitations(question=question, person=person, limit=limit or -1)
    return labels.ledger_frame(rows, wall_clock())


def invitations(*, workspace: Path | str = ".whoknows") -> Invitations:
    """The ledger as training data for a responder. Unsent and pending invitations have no label."""
    return labels.as_invitations(ledger(workspace=workspace), Workspace(workspace).history())


def export_ledger(
    out: Path | str, *, everything: bool = False, workspace: Path | str = ".whoknows"
) -> int:
    """Write the labelled invitations, or `everything`, as .csv or .parquet. Returns the rows."""
    out = Path(out)
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise WhoknowsError(f"Cannot write the ledger to {out}: use .csv or .parquet.")
    if everything:
        table = ledger(workspace=workspace)
    else:
        log = invitations(workspace=workspace)
        table = log.rows.join(log.questions, on="question", how="left", maintain_order="left")
        table = table.cast({"label": pl.Int8})
    if out.suffix.lower() == ".csv":
        out.write_text(to_csv(table), encoding="utf-8")
    else:
        table.write_parquet(out)
    return len(table)


def status(*, workspace: Path | str = ".whoknows") -> dict[str, Any]:
    """Counts of questions, invitations and skips, the responder's verdict, and the effect."""
    store = Workspace(workspace)
    return summary(store, read_settings(store.path), wall_clock())


def summary(workspace: Workspace, settings: Settings, now: int) -> dict[str, Any]:
    """`status`, for a workspace that is already open."""
    book, verdict = Ledger(workspace.database), asdict(last_verdict(workspace.database))
    del verdict["factors"]
    return {
        "sending": settings.delivery.send,
        "channels": settings.delivery.channels,
        "contacts": len(Contacts(workspace.database)),
        "questions": book.cases.counts(),
        "invitations": book.counts(),
        "outcomes": book.outcomes(now),
        "skipped": book.cases.skips(),
        "willingness": verdict,
        "effect": asdict(effect.measure(book.cases, now)),
    }


def simulate(
    models: str | Sequence[str] = "live",
    *,
    start: TimeLike | None = None,
    until: TimeLike | None = None,
    policy: Mapping[str, object] | None = None,
    workspace: Path | str = ".whoknows",
) -> pl.DataFrame:
    """Replay [start, until) under the workspace's policy, with the keys in `policy` changed.

    Each model has two rows: under the policy, and as a plain ranking with no caps.
    """
    from whoknows.dispatch.loop.simulation import CAVEAT, Replay, unrestrained
    from whoknows.dispatch.policy.rules import Rules
    from whoknows.evaluation.backtest import plan_trial, router_names, run_routers

    names, store = router_names(models), Workspace(workspace)
    try:
        chosen = Policy.model_validate(dict(read_settings(store.path).policy) | dict(policy or {}))
    except ValidationError as error:
        raise WhoknowsError(f"In the policy, {describe(error)}.") from None
    trial = plan_trial(store, start, until, truth="any")
    trial.require_scored()
    runs, notices = run_routers(store, trial, names)
    resolve = Directory(store).resolve
    variants = {"policy": chosen, f"top {chosen.per_question}, no caps": unrestrained(chosen)}
    rows = [
        {"model": name, "dispatch": label} | Replay(trial.timeline, run, Rules(one, resolve)).play()
        for name, run in runs.items()
        for label, one in variants.items()
    ]
    for message in (*notices, CAVEAT):
        notice(message)
    return pl.DataFrame(rows)
