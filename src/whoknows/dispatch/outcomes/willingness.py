"""Who comes when they are asked, as a responder learns it, and the test that it must pass.

The responder gives each person a factor: their chance over the average person's. On the latest
invitations, which it has not seen, these two are compared by log loss:

    logit P(answer) = a[source] + b logit(p)
    logit P(answer) = a[source] + b logit(p) + log(the person's odds / the average odds)

A source is the mentions or the ledger, and p is the chance that dispatch gave, which only the
ledger has. So the responder wins only by knowing something about people that dispatch did not.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import polars as pl

from whoknows.data.history import History
from whoknows.data.times import from_micros
from whoknows.dispatch.estimates.logistic import Floats, fit_logistic, log_losses, logit
from whoknows.dispatch.outcomes.labels import as_invitations, labelled, ledger_frame
from whoknows.store.database import Database
from whoknows.store.service.ledger import RESPONSE_WINDOW, Ledger

FEWEST_LABELS = 200
_VERDICT = "dispatch.willingness"
_MOST_LABELS = 50_000
_FEWEST_OF_EACH = 5
_LATEST_SHARE = 0.3
#: The test is repeated as the data grows, so one lucky day must not be enough to pass it.
_STANDARD_ERRORS = 3.0
_UNSEEN = "(a new question)"
_WEAK_PRECISION = 0.01


@dataclass(frozen=True)
class Willingness:
    """The verdict, and while it is `on`, by how much to multiply each person's probability."""

    on: bool = False
    labels: int = 0
    gain: float | None = None  #: the fall in log loss on the latest invitations
    standard_error: float | None = None
    factors: Mapping[str, float] = field(default_factory=dict)
    from_ledger: bool = False  #: otherwise it rests on mentions alone


def last_verdict(database: Database) -> Willingness:
    """The outcome of the latest test. Its factors are not stored: they are learnt again."""
    return Willingness(**database.get(_VERDICT, {}))


def keep_verdict(database: Database, willingness: Willingness) -> None:
    """Store the outcome of a test."""
    database.set(_VERDICT, asdict(replace(willingness, factors={})))


def ledger_rows(ledger: Ledger, now: int) -> pl.DataFrame:
    """The latest direct invitations that were sent, with their labels."""
    return labelled(ledger_frame(ledger.invitations(state="sent", limit=_MOST_LABELS), now))


def ripe(rows: pl.DataFrame, now: int) -> pl.DataFrame:
    """The latest invitations that had had their full time to be answered, oldest first."""
    # Among younger ones only the quick responses have labels yet, which would flatter them.
    old = rows.filter(pl.col("time") <= from_micros(now - RESPONSE_WINDOW)).drop_nulls("label")
    return old.tail(_MOST_LABELS)


def judge(
    mentions: pl.DataFrame, sent: pl.DataFrame, history: History, responder: str, last: Willingness
) -> Willingness:
    """Learn from the mentions, and from the ledger too once that has shown something by itself.

    Until then the service does exactly what a simulation of it shows.
    """
    was_on = last.on and last.from_ledger
    own = replace(learn(sent, history, responder, was_on=was_on), from_ledger=True)
    if mentions.is_empty():
        return own
    if not own.on:
        return learn(mentions, history, responder)
    both = pl.concat([mentions.join(sent, on=["question", "person"], how="anti"), sent])
    joint = learn(both.sort("time", "question", "person"), history, responder, was_on=True)
    return replace(joint, from_ledger=True) if joint.on else own


def learn(
    rows: pl.DataFrame, history: History, responder: str, *, was_on: bool = False
) -> Willingness:
    """Fit on the earlier rows of `question`, `person`, `label`, `time` and `probability`.

    It must win clearly on the latest rows to be switched on. It then stays on for as long as it
    wins at all, because inviting the willing leaves less difference for the next test to find.
    """
    labels, split = rows["label"].to_numpy(), int(len(rows) * (1 - _LATEST_SHARE))
    rarest = min(np.bincount(part, minlength=2).min() for part in np.split(labels, [split]))
    if len(rows) < FEWEST_LABELS or rarest < _FEWEST_OF_EACH:
        return Willingness(labels=len(rows))
    latest = rows[split:]
    chances = _chances(rows[:split], history, responder, latest["person"])
    gains = _losses(latest, 0.0) - _losses(latest, logit(chances) - logit(chances).mean())
    gain, error = float(gains.mean()), float(gains.std(ddof=1) / np.sqrt(len(gains)))
    if gain <= (0 if was_on else _STANDARD_ERRORS * error):
        return Willingness(False, len(rows), gain, error)
    chances = _chances(rows, history, responder, rows["person"])
    factors = dict(zip(rows["person"], (chances / chances.mean()).tolist(), strict=True))
    return Willingness(True, len(rows), gain, error, factors)


def _chances(rows: pl.DataFrame, history: History, responder: str, people: pl.Series) -> Floats:
    """The chance that each person answers a question of which the responder knows nothing."""
    from whoknows.responders.registry import create

    model = create(responder).fit(as_invitations(rows, history))
    distinct = people.unique().sort()
    chances = model.predict(distinct.to_frame("person").with_columns(question=pl.lit(_UNSEEN)))
    return np.clip(chances, 0.01, 0.99)[distinct.search_sorted(people).to_numpy()]


def _losses(rows: pl.DataFrame, offset: Floats | float) -> Floats:
    given = rows["probability"]
    known, labels = given.is_not_null().to_numpy(), rows["label"].to_numpy().astype(float)
    inputs = np.column_stack([~known, known, logit(given.fill_null(0.5).to_numpy())])
    w = fit_logistic(inputs, labels, np.zeros(3), _WEAK_PRECISION * np.eye(3), offset=offset)
    return log_losses(offset + inputs @ w, labels)
