"""Setting the service up, and reading what it has done. All of it works while the service runs."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from whoknows.data.invitations import Invitations
from whoknows.dispatch.delivery.faults import channel_faults
from whoknows.dispatch.estimates.calibration import last_calibration, shipped
from whoknows.dispatch.outcomes import effect, labels
from whoknows.dispatch.outcomes.mentions import mention_rows
from whoknows.dispatch.outcomes.willingness import last_verdict
from whoknows.dispatch.policy.names import look_up, unknown_labels
from whoknows.dispatch.settings.file import read_settings, settings_path, update_settings
from whoknows.dispatch.settings.schema import Settings
from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.report.tables import to_csv
from whoknows.store.layout import check_output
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
    digests: bool = False,
    limit: int | None = None,
    workspace: Path | str = ".whoknows",
) -> pl.DataFrame:
    """The direct invitations, or the places in `digests`, newest first, sent or not."""
    store = Workspace(workspace)
    rows = Ledger(store.database).invitations(
        question=question,
        person=None if person is None else Directory(store).identify(person),
        digest=digests,
        limit=limit or -1,
    )
    return labels.ledger_frame(rows, wall_clock())


def invitations(*, mentions: bool = False, workspace: Path | str = ".whoknows") -> Invitations:
    """The ledger as training data for a responder, or the history's `mentions` and review requests.

    Pending invitations have no label, and unsent ones are left out.
    """
    history = Workspace(workspace).history()
    rows = mention_rows(history) if mentions else labels.labelled(ledger(workspace=workspace))
    return labels.as_invitations(rows, history)


def export_ledger(
    out: Path | str,
    *,
    everything: bool = False,
    mentions: bool = False,
    workspace: Path | str = ".whoknows",
) -> int:
    """Write the labelled invitations, or `everything`, as .csv or .parquet. Returns the rows.

    With `mentions` they are the history's mentions and review requests, and not the ledger's.
    """
    out = table_output(out)
    if everything and mentions:
        raise WhoknowsError("Export either the whole ledger or the mentions, not both.")
    if everything:
        table = pl.concat(ledger(digests=kind, workspace=workspace) for kind in (False, True))
    else:
        log = invitations(mentions=mentions, workspace=workspace)
        table = log.rows.join(log.questions, on="question", how="left", maintain_order="left")
        table = table.cast({"label": pl.Int8})
    write_invitations(table, out)
    return len(table)


def table_output(out: Path | str) -> Path:
    """A path to which invitations may be written."""
    if (path := check_output(out)).suffix.lower() not in (".csv", ".parquet"):
        raise WhoknowsError(f"Cannot write invitations to {out}: use .csv or .parquet.")
    return path


def write_invitations(table: pl.DataFrame, out: Path) -> None:
    """Write a table as CSV or Parquet, by the file's suffix."""
    if out.suffix.lower() == ".csv":
        out.write_text(to_csv(table), encoding="utf-8")
    else:
        table.write_parquet(out)


def status(*, workspace: Path | str = ".whoknows") -> dict[str, Any]:
    """Counts of questions, invitations and skips, what was learnt, the effect, and any problems."""
    store = Workspace(workspace)
    settings = read_settings(store.path)
    people = look_up(settings.policy, store)
    if people.errors:
        raise WhoknowsError(people.errors[0])
    problems = [f"Invitations are paused. {doubt}" for doubt in people.doubts]
    problems += people.warnings + unknown_labels(settings.policy, store)
    problems += [
        f"The last message by {channel} failed: {fault.reason}"
        for channel, fault in channel_faults(store.database).items()
    ]
    for problem in problems:
        notice(problem)
    report = summary(store, settings, wall_clock())
    return report | {"sending": report["sending"] and not people.doubts, "problems": problems}


def summary(workspace: Workspace, settings: Settings, now: int) -> dict[str, Any]:
    """The counts of `status`, for a workspace that is already open."""
    book, verdict = Ledger(workspace.database), asdict(last_verdict(workspace.database))
    del verdict["factors"]
    policy = settings.policy
    calibration = last_calibration(workspace.database) if policy.calibrate else shipped()
    stated = policy.min_probability
    return {
        "sending": settings.delivery.send,
        "channels": settings.delivery.channels,
        "contacts": len(Contacts(workspace.database)),
        "questions": book.cases.counts(),
        "invitations": book.counts(),
        "digests": book.counts(digest=True),
        "outcomes": book.outcomes(now),
        "dry_run": book.outcomes(now, recorded=True),
        "skipped": book.cases.skips(),
        "calibration": {
            "threads": calibration.threads,
            "min_probability": calibration.threshold if stated is None else stated,
        },
        "willingness": verdict,
        "effect": asdict(effect.measure(book.cases, now)),
    }
