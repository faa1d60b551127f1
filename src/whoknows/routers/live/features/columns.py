"""The features by name: what the kernel writes, and what the network reads."""

from typing import NamedTuple

import numpy as np

from whoknows.routers.live.features.affinity import SIGNALS
from whoknows.routers.live.retrieval.matches import WEIGHINGS
from whoknows.routers.live.retrieval.query_vectors import PROBES
from whoknows.routers.live.state.tables import SPANS


class Column(NamedTuple):
    """Some positive numbers, which the network reads as log(value + floor)."""

    name: str
    group: str
    floor: float
    width: int = 1


COLUMNS = (
    Column("answers", "activity", 0.03, SPANS),
    Column("site_share", "activity", 3e-4, SPANS),
    Column("reply_rate", "activity", 3e-4),
    Column("fresh", "activity", 0.05, 2),
    Column("lately", "activity", 3e-4),
    Column("days_since", "activity", 0.005, 5),  # their last, 2nd, 3rd, 6th and 12th last answer
    Column("days_since_seen", "activity", 0.005),
    Column("active_days", "activity", 0.05, 2),
    Column("overdue", "activity", 0.03, 2),  # answers that their usual rate would have brought
    Column("total", "record", 0.0),
    Column("days_answering", "record", 0.5),
    Column("breadth", "record", 0.2),  # distinct tags for each answer
    Column("asked", "record", 0.5),
    Column("asked_alike", "record", 0.1, 2),
    Column("days_since_asked", "record", 0.02),
    Column("habit", "speed", 0.01, 4),  # fresh, quick and first answers, and the usual delay
    Column("rhythm", "clock", 0.08, 6),
    Column("same_hour", "clock", 0.05),
    Column("won", "marks", 0.1, 3),
    Column("win_rate", "marks", 0.05, 3),
    Column("tag_won", "marks", 0.2),
    Column("alike_won", "marks", 0.001),
    Column("helped_won", "marks", 0.3),
    Column("site_marks", "marks", 0.03),
    Column("praise", "scores", 0.05, 4),
    Column("neighbour_praise", "scores", 0.2),
    Column("site_scores", "scores", 0.05),
    Column("tag_answers", "tags", 0.05, 3),
    Column("tag_share", "tags", 3e-4, 3),
    Column("tag_share_most", "tags", 3e-4),
    Column("tag_focus", "tags", 0.01, 3),
    Column("tag_lift", "tags", 1e-6, 3),
    Column("tag_lift_most", "tags", 0.01),
    Column("tag_lift_least", "tags", 0.01),
    Column("tags_covered", "tags", 0.2),
    Column("edge_tag_lift", "tags", 0.01, 2),  # on the rarest tag and on the commonest
    # Each of these four comes in pairs, for tags and for words.
    Column("taste", "tastes", 0.0, 2 * PROBES),
    Column("common_taste", "tastes", 0.0, 2),
    Column("marked_taste", "tastes", 0.0, 2),
    Column("peers", "tastes", 0.0, 2 * SIGNALS),
    Column("recalled", "record", 0.5),  # the answers in their profile
    Column("hour_taste", "clock", 0.0, 4),
    Column("near_share", "similar", 3e-4, WEIGHINGS),
    Column("near_lift", "similar", 0.0, WEIGHINGS),
    Column("alike_lately", "similar", 3e-4),
    Column("most_alike", "similar", 0.4),
    Column("style_fit", "similar", 0.02, 2),
    Column("alike_today", "similar", 3e-4),
    Column("helped", "asker", 0.3),
    Column("helped_share", "asker", 0.02),
    Column("helped_lately", "asker", 0.01),
    Column("helped_last", "asker", 0.02),
    Column("was_helped", "asker", 0.5),
    Column("novice_fit", "asker", 0.05),
    Column("meaning", "embeddings", 0.05, 4),
    Column("has_meaning", "embeddings", 1.0),
    Column("promise", "question", 3e-4),
    Column("asker_posts", "question", 0.5, 2),
    Column("days_since_asker", "question", 0.05),
    Column("terms", "question", 1.0, 2),
    Column("tag_rarity", "question", 0.5, 2),
    Column("best_alike", "question", 0.4),
    Column("circles", "question", 0.2, 2),
    Column("neighbours", "question", 0.05, 4),  # quick, late and first answers, and to novices
    Column("site_answers", "question", 1.0),
    Column("site_replies", "question", 0.1),
    Column("site_surge", "question", 0.1, 2),
)

_RECORD = np.dtype([(c.name, "f4", (c.width,) if c.width > 1 else ()) for c in COLUMNS])
NAMES = [f"{c.name}.{place}" for c in COLUMNS for place in range(c.width)]
GROUP_OF = np.array([c.group for c in COLUMNS for _ in range(c.width)])
FLOORS = np.array([c.floor for c in COLUMNS for _ in range(c.width)], np.float32)


#: The features where there is nothing to measure. Those with no floor are ratios.
BLANK = (FLOORS == 0).astype(np.float32)[None]


def by_name(features: np.ndarray) -> np.ndarray:
    """A view of rows of features as records, which is how the kernels write them."""
    return np.frombuffer(features, _RECORD)


def as_inputs(features: np.ndarray) -> np.ndarray:
    """The network's inputs, one row a person."""
    inputs = features + FLOORS
    return np.log(inputs, out=inputs)
