"""The chances that dispatch acts on, and fitting them to a community's earlier threads.

    P(this person helps | the thread is still open) = sigmoid(helps . thread and person features)
    P(someone replies before the next look)         = sigmoid(unaided . thread features)

Each community's coefficients have the shipped ones as their prior, so with few threads they stay
close to those.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from whoknows.dispatch.estimates.features import PERSON_FEATURES, THREAD_FEATURES
from whoknows.dispatch.estimates.logistic import Floats, fit_logistic, sigmoid
from whoknows.store.database import Database

SHIPPED = Path(__file__).with_name("prior.json")
FEATURES = THREAD_FEATURES + PERSON_FEATURES
_KEY = "dispatch.calibration"
#: The prior's precision for each coefficient, and for the mean log odds.
_PRECISION, _BIAS_PRECISION = 30.0, 5.0
#: A thread's weight halves with each so many threads that came after it.
_HALF_LIFE_THREADS = 600
#: The threshold is raised only while a waiting thread can still expect this many of its few best
#: people to come.
_ENOUGH_HELPERS, _BEST_PEOPLE = 0.36, 3
_LOWEST_THRESHOLD, _HIGHEST_THRESHOLD = 0.045, 0.17
_FEWEST_THREADS = 50


class Example(NamedTuple):
    """One look at an open thread, and what then happened."""

    thread: int  #: its row in the timeline
    inputs: Floats  #: one row of `FEATURES` for each person
    people: list[str]
    helped: Floats
    answered_unaided: bool


@dataclass(frozen=True)
class Calibration:
    """The coefficients of both models, and the least chance that is worth a message."""

    helps: Floats
    unaided: Floats
    threshold: float
    threads: int = 0  #: how many of the community's own it was fitted to

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        """The inverse of `to_json`."""
        return cls(
            np.array([saved["helps"][name] for name in FEATURES]),
            np.array([saved["unaided"][name] for name in THREAD_FEATURES]),
            saved["threshold"],
            saved["threads"],
        )

    def to_json(self) -> dict[str, Any]:
        """The coefficients by the names of their features."""
        return {
            "helps": dict(zip(FEATURES, self.helps.tolist(), strict=True)),
            "unaided": dict(zip(THREAD_FEATURES, self.unaided.tolist(), strict=True)),
            "threshold": self.threshold,
            "threads": self.threads,
        }

    def fitted_to(self, examples: Sequence[Example]) -> "Calibration":
        """The posterior mode after some examples, of which the later ones weigh more."""
        if not examples:
            return self
        threads = np.array([one.thread for one in examples])
        weights = np.exp2((threads - threads.max()) / _HALF_LIFE_THREADS)
        helps = _posterior(
            self.helps,
            np.concatenate([one.inputs for one in examples]),
            np.concatenate([one.helped for one in examples]),
            np.repeat(weights, [len(one.people) for one in examples]),
        )
        unaided = _posterior(
            self.unaided,
            np.array([one.inputs[0, : len(THREAD_FEATURES)] for one in examples]),
            np.array([float(one.answered_unaided) for one in examples]),
            weights,
        )
        count = len(np.unique(threads))
        threshold = self.threshold if count < _FEWEST_THREADS else _threshold(examples, helps)
        return Calibration(helps, unaided, threshold, count)


@cache
def shipped() -> Calibration:
    """The calibration of a community that has no history yet."""
    return Calibration.from_json(json.loads(SHIPPED.read_bytes()))


def keep_calibration(database: Database, calibration: Calibration, recipe: object) -> None:
    """Store a community's calibration, with any JSON that says what it was made from."""
    fitted, prior = calibration.to_json(), shipped().to_json()
    database.set(_KEY, {"fitted": fitted, "prior": prior, "recipe": recipe})


def last_calibration(database: Database, recipe: object = None) -> Calibration:
    """The stored one, unless it is of another release or another `recipe`; or else the shipped."""
    saved = database.get(_KEY, {})
    if saved.get("prior") != shipped().to_json() or recipe not in (None, saved["recipe"]):
        return shipped()
    return Calibration.from_json(saved["fitted"])


def _posterior(prior: Floats, inputs: Floats, labels: Floats, weights: Floats) -> Floats:
    # The prior holds the mean log odds and not the bias, which the other coefficients would drag.
    mean = np.average(inputs, axis=0, weights=weights)
    slopes = np.diag(np.append(0, np.full(len(prior) - 1, _PRECISION)))
    precision = slopes + _BIAS_PRECISION * np.outer(mean, mean)
    return fit_logistic(inputs, labels, prior, precision, sample_weight=weights)


def _threshold(examples: Sequence[Example], helps: Floats) -> float:
    """The highest chance at which people other than regulars would still give enough help."""
    regular = FEATURES.index("regular")
    best: dict[int, dict[str, float]] = defaultdict(dict)
    for one in examples:
        margins, known = (
            np.where(one.inputs[:, regular], -np.inf, one.inputs @ helps),
            best[one.thread],
        )
        for place in np.argsort(-margins)[:_BEST_PEOPLE].tolist():
            person = one.people[place]
            known[person] = max(margins[place], known.get(person, -np.inf))
    margins = np.sort(
        [m for known in best.values() for m in sorted(known.values())[-_BEST_PEOPLE:]]
    )[::-1]
    chances = sigmoid(margins)
    place = np.searchsorted(chances.cumsum(), _ENOUGH_HELPERS * len(best))
    return float(np.clip(np.append(chances, 0)[place], _LOWEST_THRESHOLD, _HIGHEST_THRESHOLD))
