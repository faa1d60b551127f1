"""Training the live router's weights: across many sites, or as a fine-tuning to one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from whoknows.data.history import History
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, SECOND
from whoknows.parallel import parallel_map
from whoknows.routers.live.features.embeddings import Embeddings
from whoknows.routers.live.features.shortlist import GROUP_OF
from whoknows.routers.live.ranker.network import Ranker
from whoknows.routers.live.training.examples import Examples, examples
from whoknows.routers.live.training.labels import rarely_marks
from whoknows.routers.live.training.optimiser import Schedule, distil, learn, untrained

#: The newest questions are no examples: most of their answers and marks are still to come.
_SETTLING = 3 * DAY
_MOST_EXAMPLES, _MOST_TUNING_EXAMPLES, _LEAST_EXAMPLES = 36_000, 20_000, 200
_TUNING, _TUNING_PASSES = Schedule(rate=4e-4), 4
_TEACHING, _DISTILLING = Schedule(), Schedule(rate=1.5e-3, weight_decay=0.01, dropout=0)
_SMALL_SITE, _LANDMARKS = 7_000, 16


@dataclass(frozen=True)
class Recipe:
    """How the shared weights are made: some teachers, and a student that imitates them."""

    teachers: int = 6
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
    """A site's examples for the shared weights, with tags, text and the asker masked at random.

    Examples are short for small sites and for those that export only labels, so simpler copies
    of this one stand in for them.
    """
    made = [examples(timeline, _settled(timeline, _MOST_EXAMPLES), embeddings, masked=True)]
    copies = _labels_only(timeline) if rarely_marks(timeline) else _dealt_out(timeline)
    pasts = (Timeline.of(history).before(timeline.now) for history in copies)
    parts = [
        examples(past, _settled(past, _SMALL_SITE), masked=True, seed=seed)
        for seed, past in enumerate(pasts)
    ]
    return TrainingSet(
        [*made, Examples.joined(parts)] if parts else made, origin_of(site, timeline)
    )


def _dealt_out(timeline: Timeline) -> list[History]:
    """A large site's threads without their text, dealt out into small communities."""
    history, hands = timeline.history, len(timeline.asked_at) // _SMALL_SITE
    threads, answers = history.questions.drop("title", "body"), history.answers.drop("body")
    return [
        History.of(
            threads.sort("created_at", "id").gather_every(hands, hand), answers, history.people
        )
        for hand in range(hands if hands > 1 else 0)
    ]


def _labels_only(timeline: Timeline) -> list[History]:
    """The threads that have tags or paths, with no text, askers or mentions: just who answered."""
    history, labels = (
        timeline.history,
        pl.concat_list("tags", "paths", "category").list.drop_nulls(),
    )
    labelled = history.questions.filter(labels.list.len() > 0)
    threads = labelled.select("id", "created_at", "tags", "category", "paths").collect()
    first = timeline.message_ids.series().gather(timeline.answer_message)
    answers = history.answers.filter(pl.col("id").is_in(first.implode())).drop("body", "mentions")
    return [History.of(threads, answers, history.people)] if len(threads) >= _LEAST_EXAMPLES else []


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
