"""Training the live router's weights: across many sites, or as a fine-tuning to one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from whoknows.data.history import History
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY
from whoknows.evaluation.protocols import Trial, day, recent_start
from whoknows.metrics.ranks import reciprocal_ranks
from whoknows.parallel import parallel_map
from whoknows.routers.live.columns import GROUP_OF
from whoknows.routers.live.examples import Examples, examples, rarely_marks
from whoknows.routers.live.learning import Schedule, learn, taught_by, untrained
from whoknows.routers.live.meanings import Meanings
from whoknows.routers.live.network import Network
from whoknows.routers.live.resident import configured
from whoknows.routers.live.router import LiveRouter
from whoknows.store.workspace import Workspace

_TEACHERS, _TEACHER_LAYERS, _STUDENT_LAYERS = 8, (64, 32), (48, 32)
_IMITATION = Schedule(steps=24_000, weight_decay=0.01, dropout=0)
#: The newest questions are no examples: most of their answers and marks are still to come.
_SETTLING = 3 * DAY
_MOST_EXAMPLES, _MOST_TUNING_EXAMPLES, _LEAST_EXAMPLES = 60_000, 20_000, 200
_SMALL_SITE = 7_000
_TUNING = Schedule(rate=4e-4)
_TUNING_PASSES = 4
_LEAST_SCORED = 50


@dataclass(frozen=True)
class Tuning:
    """The tuned weights, if they won, and the MRR on the latest weeks without and with them."""

    network: Network | None
    message: str
    questions: int = 0
    before: float | None = None
    after: float | None = None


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
    return Lesson(made, _origin(site, timeline))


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


def tune(router: LiveRouter, site: str | None, timeline: Timeline) -> Tuning:
    """Tune the router's weights on all but the latest weeks, and try both on those weeks."""
    timeline = timeline.before(timeline.now)
    start = recent_start(timeline, timeline.now, "live", "any")
    trial = Trial(timeline, start, timeline.now)
    if len(trial.scored) < 4 * _LEAST_SCORED or rarely_marks(timeline):
        trial = replace(trial, truth_kind="any")
    earlier = timeline.before(start)
    rows = _settled(earlier, _MOST_TUNING_EXAMPLES)
    if len(rows) < _LEAST_EXAMPLES or len(trial.scored) < _LEAST_SCORED:
        return Tuning(None, "There is too little history to tune on, so the shipped weights stay.")

    router.meanings = router.meanings_of(timeline)
    steps = _TUNING_PASSES * len(rows) // _TUNING.batch
    tuned = learn(
        router.network, [examples(earlier, rows, router.meanings)], replace(_TUNING, steps=steps)
    )
    # The latest weeks decide whether the weights are kept, so they count as training data too.
    tuned.trained_on.append(_origin(site, timeline))
    tuned.embeddings = router.embeddings
    rival = LiveRouter(tuned, router.embeddings)
    rival.meanings = router.meanings
    before, after = (_mrr(trial, each) for each in (router, rival))
    verdict = "were kept" if after > before else "did not win, so the shipped ones stay"
    message = (
        f"On {len(trial.scored):,} questions since {day(start)}, MRR is {before:.4f} with the "
        f"shipped weights and {after:.4f} with tuned ones. The tuned weights {verdict}."
    )
    return Tuning(tuned if after > before else None, message, len(trial.scored), before, after)


def live_before(
    workspace: Workspace, timeline: Timeline, start: int
) -> tuple[LiveRouter, list[str]]:
    """The workspace's live router for a backtest from `start`, with what to say about it."""
    router, shipped, notices = configured(workspace), Network.load(), []
    own = router.network.trained_on[len(shipped.trained_on) :]
    if any(origin["until"] > start for origin in own):
        router.network = shipped
        router.network = tune(router, workspace.site, timeline.before(start)).network or shipped
        notices.append(
            f"The saved live weights were tuned on posts from after {day(start)}, "
            "so they were tuned again on earlier ones."
        )
    notices += [
        f"The shipped live weights were trained on this site until {day(origin['until'])}, "
        "so its figures before then are flattering."
        for origin in shipped.trained_on
        if origin["until"] > start and _is_same_site(origin, workspace.site, timeline)
    ]
    return router, notices


def _settled(timeline: Timeline, most: int) -> range:
    return range(int(np.searchsorted(timeline.asked_at, timeline.now - _SETTLING)))[-most:]


def _mrr(trial: Trial, router: LiveRouter) -> float:
    return float(reciprocal_ranks(trial.truth.hits(trial.run(router).people))[trial.scored].mean())


def _origin(site: str | None, timeline: Timeline) -> dict[str, Any]:
    # A table names no site, but the very second at which each of a few questions was asked does.
    landmarks = timeline.asked_at[:: len(timeline.asked_at) // 16 + 1] // 1_000_000
    span = {"from": int(timeline.asked_at[0]), "until": timeline.now}
    return {"site": site, **span, "landmarks": landmarks.tolist()}


def _is_same_site(origin: dict[str, Any], site: str | None, timeline: Timeline) -> bool:
    if site is not None and site == origin["site"]:
        return True
    seconds = np.array(origin["landmarks"]) * 1_000_000
    found = np.searchsorted(timeline.asked_at, seconds + 1_000_000) > np.searchsorted(
        timeline.asked_at, seconds
    )
    return bool(found.mean() > 0.6)
