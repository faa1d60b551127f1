"""Training the live router's weights: across many sites, or as a fine-tuning to one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, SECOND
from whoknows.parallel import parallel_map
from whoknows.routers.live.features.embeddings import Embeddings
from whoknows.routers.live.features.shortlist import GROUP_OF
from whoknows.routers.live.ranker.network import Ranker
from whoknows.routers.live.training.examples import Examples, examples
from whoknows.routers.live.training.optimiser import Schedule, distil, learn, untrained

#: The newest questions are no examples: most of their answers and marks are still to come.
_SETTLING = 3 * DAY
_MOST_EXAMPLES, _MOST_TUNING_EXAMPLES, _LEAST_EXAMPLES = 40_000, 20_000, 200
_TUNING, _TUNING_PASSES = Schedule(rate=4e-4), 4
_TEACHING, _DISTILLING = Schedule(), Schedule(steps=16_000, weight_decay=0.01, dropout=0)
_LANDMARKS = 16


@dataclass(frozen=True)
class Recipe:
    """How the shared weights are made: some teachers, and a student that imitates them."""

    teachers: int = 4
    layers: tuple[int, ...] = (64, 32)
    teaching: Schedule = _TEACHING
    distilling: Schedule = _DISTILLING


@dataclass(frozen=True)
class TrainingSet:
    """One site's examples, and the record of where they came from."""

    examples: list[Examples]
    origin: dict[str, Any]


def training_set(
    site: str | None, timeline: Timeline, embeddings: Embeddings | None = None
) -> TrainingSet:
    """A site's examples for the shared weights, with tags, text and the asker masked at random."""
    made = [examples(timeline, _settled(timeline, _MOST_EXAMPLES), embeddings, masked=True)]
    return TrainingSet(made, origin_of(site, timeline))


def plain_weights(
    sets: Sequence[TrainingSet], recipe: Recipe, seed: int = 0, without: Sequence[str] = ()
) -> Ranker:
    """One network trained from nothing on several sites, blind to the feature groups `without`."""
    sites = [site for each in sets for site in each.examples]
    start = untrained(sites, recipe.layers, seed)
    start.ignore(np.isin(GROUP_OF, without))
    return learn(start, sites, recipe.teaching, seed)


def shared_weights(
    sets: Sequence[TrainingSet], recipe: Recipe, embeddings: str | None = None
) -> Ranker:
    """Weights to ship: one network that has learned to imitate the average of several."""
    teachers = parallel_map(partial(plain_weights, sets, recipe), range(recipe.teachers))
    sites = [distil(teachers, site) for each in sets for site in each.examples]
    ranker = learn(teachers[0], sites, recipe.distilling)
    return replace(ranker, trained_on=[each.origin for each in sets], embeddings=embeddings)


def enough_to_tune(timeline: Timeline) -> bool:
    """Whether a community has the examples that `fine_tuned` needs."""
    return len(_settled(timeline, _MOST_TUNING_EXAMPLES)) >= _LEAST_EXAMPLES


def fine_tuned(ranker: Ranker, timeline: Timeline, embeddings: Embeddings | None) -> Ranker:
    """A ranker after a few passes over one community's latest questions."""
    rows = _settled(timeline, _MOST_TUNING_EXAMPLES)
    steps = _TUNING_PASSES * len(rows) // _TUNING.batch
    return learn(ranker, [examples(timeline, rows, embeddings)], replace(_TUNING, steps=steps))


def _settled(timeline: Timeline, most: int) -> range:
    return range(int(np.searchsorted(timeline.asked_at, timeline.now - _SETTLING)))[-most:]


def origin_of(site: str | None, timeline: Timeline) -> dict[str, Any]:
    """The record of what some weights were trained on."""
    # A table names no site, but the very second at which each of a few questions was asked does.
    landmarks = timeline.asked_at[:: len(timeline.asked_at) // _LANDMARKS + 1] // SECOND
    span = {"from": int(timeline.asked_at[0]), "until": timeline.now}
    return {"site": site, **span, "landmarks": landmarks.tolist()}
