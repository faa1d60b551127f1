"""Training the live router's weights: across many sites, or as a fine-tuning to one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from whoknows.data.history import History
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY
from whoknows.parallel import parallel_map
from whoknows.routers.live.features.columns import GROUP_OF
from whoknows.routers.live.ranker.network import Network
from whoknows.routers.live.retrieval.embeddings import Meanings
from whoknows.routers.live.training.examples import Examples, examples
from whoknows.routers.live.training.optimiser import Schedule, learn, taught_by, untrained

_TEACHERS, _TEACHER_LAYERS, _STUDENT_LAYERS = 8, (64, 32), (48, 32)
_IMITATION = Schedule(steps=24_000, weight_decay=0.01, dropout=0)
#: The newest questions are no examples: most of their answers and marks are still to come.
_SETTLING = 3 * DAY
_MOST_EXAMPLES, _MOST_TUNING_EXAMPLES, _LEAST_EXAMPLES = 60_000, 20_000, 200
_SMALL_SITE = 7_000
_TUNING = Schedule(rate=4e-4)
_TUNING_PASSES = 4


@dataclass(frozen=True)
class Lesson:
    """One site's examples, and the record of where they came from."""

    examples: list[Examples]
    origin: dict[str, Any]


def lesson(site: str | None, timeline: Timeline, meanings: Meanings | None = None) -> Lesson:
    """A site's examples for the shared weights, with tags, text and marks masked at random.

    A large site's threads are also dealt out into small communities with no text. Small sites
    are the ones that examples are short for, and these stand in for them.
    """
    made = [examples(timeline, _settled(timeline, _MOST_EXAMPLES), meanings, masked=True)]
    hands = min(len(timeline.asked_at), _MOST_EXAMPLES) // _SMALL_SITE
    if hands > 1:
        history, dealt = timeline.history, []
        threads = history.questions.drop("title", "body").sort("created_at", "id")
        for hand in range(hands):
            small = History.of(
                threads.gather_every(hands, hand), *list(history.tables().values())[1:]
            )
            past = Timeline.of(small).before(timeline.now)
            dealt.append(examples(past, _settled(past, _SMALL_SITE), masked=True, seed=hand))
        made.append(Examples.joined(dealt))
    return Lesson(made, origin_of(site, timeline))


def plain_weights(lessons: Sequence[Lesson], seed: int = 0, without: Sequence[str] = ()) -> Network:
    """One network trained from nothing on several sites, blind to the feature groups `without`."""
    sites = [site for each in lessons for site in each.examples]
    start = untrained(sites, _TEACHER_LAYERS, seed)
    start.ignore(np.isin(GROUP_OF, without))
    return learn(start, sites, Schedule(), seed)


def shared_weights(lessons: Sequence[Lesson], embeddings: str | None = None) -> Network:
    """Weights to ship: a small network that has learned to imitate several larger ones."""
    teachers = parallel_map(partial(plain_weights, lessons), range(_TEACHERS))
    sites = [taught_by(teachers, site) for each in lessons for site in each.examples]
    network = learn(untrained(sites, _STUDENT_LAYERS), sites, _IMITATION)
    return replace(network, trained_on=[each.origin for each in lessons], embeddings=embeddings)


def enough_to_tune(timeline: Timeline) -> bool:
    """Whether a community has the examples that `fine_tuned` needs."""
    return len(_settled(timeline, _MOST_TUNING_EXAMPLES)) >= _LEAST_EXAMPLES


def fine_tuned(network: Network, timeline: Timeline, meanings: Meanings | None) -> Network:
    """A network after a few passes over one community's latest questions."""
    rows = _settled(timeline, _MOST_TUNING_EXAMPLES)
    steps = _TUNING_PASSES * len(rows) // _TUNING.batch
    return learn(network, [examples(timeline, rows, meanings)], replace(_TUNING, steps=steps))


def _settled(timeline: Timeline, most: int) -> range:
    return range(int(np.searchsorted(timeline.asked_at, timeline.now - _SETTLING)))[-most:]


def origin_of(site: str | None, timeline: Timeline) -> dict[str, Any]:
    """The record of what some weights were trained on."""
    # A table names no site, but the very second at which each of a few questions was asked does.
    landmarks = timeline.asked_at[:: len(timeline.asked_at) // 16 + 1] // 1_000_000
    span = {"from": int(timeline.asked_at[0]), "until": timeline.now}
    return {"site": site, **span, "landmarks": landmarks.tolist()}
