"""From places in a shortlist to people with names, chances and reasons."""

import numpy as np

from whoknows.data.times import from_micros
from whoknows.routers.base import Expert
from whoknows.routers.live.explaining.facts import facts_of
from whoknows.routers.live.explaining.reasons import Explainer
from whoknows.routers.live.features.shortlist import Shortlist
from whoknows.routers.live.retrieval.query import Query
from whoknows.routers.live.state.index import PostIndex, QuestionTerms


def described(
    index: PostIndex,
    query: Query,
    terms: QuestionTerms | None,
    listed: Shortlist,
    places: np.ndarray,
) -> tuple[list[Expert], np.ndarray]:
    """The people at these places, still without scores, and their facts.

    They have reasons if the question's `terms` are given.
    """
    explainer = None if terms is None else Explainer(index, terms, listed.work.terms)
    facts = facts_of(index.state, query, listed, places, explainer.quotable if explainer else None)
    experts = []
    for code, known in zip(listed.people[places].tolist(), facts.tolist(), strict=True):
        expert = Expert(index.people.name(code), 0.0, index.names[code] or None)
        expert.answers, expert.last_active = known[0], from_micros(index.clock.real(known[1]))
        if explainer is not None:
            explainer.explain(expert, known)
        experts.append(expert)
    return experts, facts
