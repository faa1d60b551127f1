"""Training examples: past questions' shortlists, with what went on to happen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whoknows.data.timeline import Timeline
from whoknows.progress import progress
from whoknows.routers.live.features.context import REGULARS
from whoknows.routers.live.features.embeddings import Embeddings
from whoknows.routers.live.features.shortlist import NAMES, Shortlist, Shortlister, stored_query
from whoknows.routers.live.retrieval.query import Query
from whoknows.routers.live.state import tables as t
from whoknows.routers.live.state.index import PostIndex
from whoknows.routers.live.training.labels import labels_of

#: An example keeps everyone with a label and the most promising others, and samples the rest.
KEPT, SAMPLED = 20, 12
#: Inputs are stored as whole multiples of this, which halves their size.
UNIT = 1 / 1024
#: Each score is trained twice: on everyone, and without the regulars and those already mentioned.
EVERYONE, SPECIALISTS = range(2)

# How often a question is shown as it would look in a community that lacks something.
_NO_TAGS, _NO_TEXT, _NO_BODY, _NO_ASKER, _NO_EMBEDDINGS = 0.03, 0.02, 0.05, 0.02, 0.4
_ONLY_LABELS = 0.08
_RANK, _MENTIONED = NAMES.index("regular_rank"), NAMES.index("mentioned_here")


@dataclass
class Examples:
    """One row for each question, one column for each sampled person."""

    inputs: np.ndarray
    #: For `EVERYONE` and `SPECIALISTS`, how many of the shortlist each represents; 0 for padding.
    sample_weight: np.ndarray
    #: For each score, and for `EVERYONE` and `SPECIALISTS`, how much of the credit is theirs.
    merits: np.ndarray
    outcomes: np.ndarray  #: as in `Labels`

    @classmethod
    def blank(cls, count: int) -> "Examples":
        """Room for this many."""
        people = KEPT + SAMPLED
        return cls(
            np.zeros((count, people, len(NAMES)), np.int16),
            np.zeros((count, 2, people), np.float32),
            np.zeros((count, 2, 2, people), np.float32),
            np.zeros((count, 2, people), np.float32),
        )

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: np.ndarray | slice) -> "Examples":
        """The examples at these rows."""
        return Examples(*(array[rows] for array in vars(self).values()))

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        """All of these examples together."""
        arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return Examples(*map(np.concatenate, arrays))

    def put(
        self,
        row: int,
        listed: Shortlist,
        merits: np.ndarray,
        outcomes: np.ndarray,
        random: np.random.Generator,
    ) -> None:
        """Sample a shortlist, with weights that keep sums over the whole of it unbiased."""
        order = np.argsort(~merits.any(axis=1), kind="stable")
        weight = np.ones(min(len(order), KEPT + SAMPLED), np.float32)
        if len(order) > KEPT + SAMPLED:
            weight[KEPT:] = (len(order) - KEPT) / SAMPLED
            random.shuffle(order[KEPT:])
        sample, size = order[: len(weight)], len(weight)
        features = listed.features[sample]
        specialist = (features[:, _RANK] > REGULARS) & (features[:, _MENTIONED] == 0)
        counted = np.stack([np.ones(size, bool), specialist])
        self.inputs[row, :size] = np.rint(listed.inputs()[sample].clip(-31, 31) / UNIT)
        self.sample_weight[row, :, :size] = weight * counted
        self.merits[row, :, :, :size] = merits[sample].T[:, None] * counted
        self.outcomes[row, :, :size] = outcomes[sample].T


def examples(
    timeline: Timeline,
    rows: Sequence[int],
    embeddings: Embeddings | None = None,
    *,
    masked: bool = False,
    seed: int = 0,
) -> Examples:
    """Examples from these questions, labelled by the answers, marks and mentions in the timeline.

    With `masked`, tags, text, the asker and the embeddings are each hidden at random.
    """
    random, made = np.random.default_rng(seed), Examples.blank(len(rows))
    state, shortlister = PostIndex.laid_out(timeline).fill_lists().state, Shortlister()
    labels = labels_of(timeline, min(rows, default=0))
    starts, ends = (labels.question.searchsorted(rows, side) for side in ("left", "right"))
    with progress("Replaying questions", len(rows)) as advance:
        for place, row in enumerate(rows):
            query, vectors = stored_query(state, row), None
            if masked:
                query = _masked(query, random)
            if embeddings is not None and not (masked and random.random() < _NO_EMBEDDINGS):
                vectors = embeddings.vectors, embeddings.vectors[row]
            listed, own = (
                shortlister(state, query, vectors=vectors),
                slice(starts[place], ends[place]),
            )
            same = (listed.people[:, None] == labels.person[own]).astype(float)
            made.put(place, listed, same @ labels.merits[own], same @ labels.outcomes[own], random)
            advance(1)
    return made


def _masked(query: Query, random: np.random.Generator) -> Query:
    no_tags, no_text, no_body, no_asker = random.random(4) < (
        _NO_TAGS,
        _NO_TEXT,
        _NO_BODY,
        _NO_ASKER,
    )
    if query.sizes[t.TAGS] + query.sizes[t.PATHS] and random.random() < _ONLY_LABELS:
        no_tags, no_text, no_asker = False, True, True
    shown = ~np.array([no_tags, no_tags, no_text, no_text or no_body, True])
    lists = query.lists[shown[: t.MENTIONS].repeat(query.sizes[: t.MENTIONS])]
    asker = t.NONE if no_asker else query.asker
    return query._replace(lists=lists, sizes=query.sizes * shown, asker=asker)
