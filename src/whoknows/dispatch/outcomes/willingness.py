"""The responder that learns from the ledger who says yes, and the test that it must pass.

The model is logit P(answer) = a + b logit(p) + w[person], where p is the router's probability and
w has a Gaussian prior. Its rival is the same model with no w, so it wins only by knowing
something about people that the router does not.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import polars as pl

from whoknows.data.times import from_micros
from whoknows.dispatch.outcomes.labels import labelled, ledger_frame
from whoknows.store.database import Database
from whoknows.store.service.ledger import RESPONSE_WINDOW, Ledger

FEWEST_LABELS = 200
_VERDICT = "dispatch.willingness"
_MOST_LABELS = 50_000
_FEWEST_OF_EACH = 5
_LATEST_SHARE = 0.3
#: The test is repeated as the ledger grows, so one lucky day must not be enough to pass it.
_STANDARD_ERRORS = 3.0
#: Scales the router's column up so that the prior, meant for people, leaves its slope free.
_UNPENALISED = 10.0


@dataclass(frozen=True)
class Willingness:
    """The verdict, and while it is `on`, by how much to multiply each person's probability."""

    on: bool = False
    labels: int = 0
    gain: float | None = None  #: the fall in log loss on the ledger's latest part
    standard_error: float | None = None
    factors: Mapping[str, float] = field(default_factory=dict)


def last_verdict(database: Database) -> Willingness:
    """The outcome of the latest test. Its factors are not stored: the ledger gives them again."""
    return Willingness(**database.get(_VERDICT, {}))


def keep_verdict(database: Database, willingness: Willingness) -> None:
    """Store the outcome of a test."""
    database.set(_VERDICT, asdict(replace(willingness, factors={})))


def learn_from(ledger: Ledger, now: int, *, was_on: bool) -> Willingness:
    """Judge the responder on the invitations that have had their full time to be answered."""
    sent = ledger_frame(ledger.invitations(state="sent", limit=_MOST_LABELS), now)
    # Among younger ones only the quick responses have labels yet, which would flatter them.
    ripe = sent.filter(pl.col("sent_at") <= from_micros(now - RESPONSE_WINDOW))
    return learn(labelled(ripe).drop_nulls("probability"), was_on=was_on)


def learn(rows: pl.DataFrame, *, was_on: bool = False) -> Willingness:
    """Fit on the earlier rows of `person`, `probability` and `label`, and test on the latest.

    It must win clearly to be switched on. It then stays on for as long as it wins at all, because
    inviting the willing leaves less difference between people for the next test to find.
    """
    labels, split = rows["label"].to_numpy(), int(len(rows) * (1 - _LATEST_SHARE))
    rarest = min(np.bincount(part, minlength=2).min() for part in np.split(labels, [split]))
    if len(rows) < FEWEST_LABELS or rarest < _FEWEST_OF_EACH:
        return Willingness(labels=len(rows))

    from scipy import sparse
    from scipy.special import expit, logit
    from sklearn.linear_model import LogisticRegression

    people, codes = np.unique(rows["person"].to_numpy(), return_inverse=True)
    odds = logit(rows["probability"].to_numpy().clip(1e-4, 1 - 1e-4))
    router = sparse.csr_array(_UNPENALISED * (odds - odds[:split].mean())[:, None])
    who = sparse.csr_array((np.ones(len(rows)), (np.arange(len(rows)), codes)))
    both = sparse.hstack([router, who], format="csr")

    def fit(features: sparse.csr_array, until: int) -> LogisticRegression:
        return LogisticRegression(solver="newton-cg").fit(features[:until], labels[:until])

    def losses(features: sparse.csr_array) -> np.ndarray:
        margins = fit(features, split).decision_function(features[split:])
        return np.logaddexp(0, np.where(labels[split:], -margins, margins))

    gains = losses(router) - losses(both)
    gain, error = float(gains.mean()), float(gains.std(ddof=1) / np.sqrt(len(gains)))
    if gain <= (0 if was_on else _STANDARD_ERRORS * error):
        return Willingness(False, len(rows), gain, error)
    model = fit(both, len(rows))
    base = model.intercept_[0]
    factors = expit(base + model.coef_[0, 1:]) / expit(base)
    return Willingness(
        True, len(rows), gain, error, dict(zip(people, factors.tolist(), strict=True))
    )
