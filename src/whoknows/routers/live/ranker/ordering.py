"""From a shortlist to an order: the network's scores, and two rules that history cannot teach.

Someone who only announced a module seldom comes across the questions about it, so they look
unlikely to answer, and yet they are the person to ask. And a new community has too little history
to tell those who ask from those who know.
"""

import numpy as np

from whoknows.routers.live.features.shortlist import NAMES, Shortlist
from whoknows.routers.live.ranker.network import ANSWER_SCORE, HANDOFF_SCORE, Ranker
from whoknows.routers.live.retrieval.candidates import SHORTLIST
from whoknows.routers.live.retrieval.query import Query
from whoknows.routers.ranking import top_k

#: Someone owns a question's rare name if they account for this much of it: the sum, over its
#: words, of the word's share of its weight times their share of the word's uses.
LEAST_OWNERSHIP = 0.15
OWNER_RANK = 3
_ASKED, _WROTE = (NAMES.index(f"{role}.rare.count.3") for role in ("asked", "wrote"))
_ANSWERS = NAMES.index("all_answers")
_MARGIN = 1e-3


def outputs_for(ranker: Ranker, listed: Shortlist) -> np.ndarray:
    """The ranker's outputs for each person of a shortlist, with the rules applied."""
    outputs = ranker(listed.inputs())
    _apply_rules(listed.features, outputs[:, ANSWER_SCORE])
    return outputs


def best_places(
    outputs: np.ndarray,
    score: int,
    people: np.ndarray,
    query: Query,
    k: int,
    barred: np.ndarray | None,
) -> np.ndarray:
    """The places of the best `k` by one score. Whom the question mentions needs no calling in."""
    scores, best = outputs[:, score].copy(), np.empty(min(k, len(people)), np.int32)
    if barred is not None:
        scores[barred] = -np.inf
    for person in query.mentioned if score == HANDOFF_SCORE else ():
        scores[people == person] = -np.inf
    return best[: top_k(scores, people, query.asker, best)]


def _apply_rules(features: np.ndarray, scores: np.ndarray) -> None:
    """Change the scores of a shortlist so that both rules hold.

    The owner of a rare name is ranked at `OWNER_RANK` or better. And only its sole owner comes
    first without ever having answered, if anyone else has.
    """
    if len(scores) < 2:
        return
    owned = features[:SHORTLIST, _ASKED] + features[:SHORTLIST, _WROTE]
    owner, answers = owned.argmax(), features[:, _ANSWERS]
    is_owned = owned[owner] >= LEAST_OWNERSHIP
    if not answers[scores.argmax()] and answers[:SHORTLIST].any():
        unproven = answers == 0
        unproven[owner] &= not (is_owned and np.count_nonzero(owned > owned[owner] / 2) == 1)
        limit = scores[:SHORTLIST][answers[:SHORTLIST] > 0].max() - _MARGIN
        scores[unproven] = np.minimum(scores[unproven], limit)
    if is_owned and len(scores) > OWNER_RANK:
        second, third = np.sort(scores[:SHORTLIST])[[1 - OWNER_RANK, -OWNER_RANK]]
        scores[owner] = max(scores[owner], min(third + _MARGIN, second))
