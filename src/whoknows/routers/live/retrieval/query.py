"""A question as the kernels take it, and the room that they work in."""

from typing import NamedTuple

import numpy as np

from whoknows.routers.live.state.tables import State, grown


class Query(NamedTuple):
    """A question in the state's own numbers."""

    lists: np.ndarray  #: its terms, as in `State.post_terms`
    sizes: np.ndarray  #: how many of them are in each part
    mentioned: np.ndarray  #: the people whom it mentions
    asker: int
    at: int
    until: int  #: posts from this time on are hidden


#: A term of the query whose lists are read. A weight of 0 marks an empty place.
QUERY_TERM = np.dtype(
    [("term", "i4"), ("place", "i4"), ("weight", "f4"), ("idf", "f4"), ("uses", "i4")]
)
#: The query's tags, paths and words each have a run of places among those terms.
TAG_PLACES, PATH_PLACES, WORD_PLACES = (0, 6), (6, 30), (30, 62)

#: An earlier thread or message that has something in common with the query.
MATCH = np.dtype(
    [
        ("shared", "i8"),  # a bit for the place of each query term that it has
        ("row", "i4"),
        ("labels", "f4"),  # its similarity by tags and paths, and by words
        ("words", "f4"),
        ("discussion", "f4"),  # the similarity of a thread's best message
        ("latest", "f4"),  # how near to the end it is in the lists of the labels shared
        ("rare", "f4"),  # its part of all the uses of the query's words
        ("own", "f4"),  # above 0 for a thread that the asker began, and the more so the later
        ("joined", "f4"),  # the same for one that the asker answered
        ("nearness", "f4"),  # all the similarities together; 0 where it is too far to be read
        ("link", "i4"),  # chains a thread to its matched messages
    ]
)
MOST_MATCHES = 32_000

#: The ways to have a part in a match.
ANSWERED, ASKED, CALLED, WROTE = range(4)
#: One person's part in one match.
TIE = np.dtype([("at", "i8"), ("candidate", "i4"), ("match", "i4"), ("role", "i2"), ("won", "i2")])
MOST_TIES = 24_000

#: The sums that someone is shortlisted by.
LATELY, NEAR, NEAR_LATELY, WRITTEN, NAMED, RARE, KNOWN, CURIOUS = range(8)
SUMS = 8
CANDIDATE = np.dtype([("sums", "f4", SUMS), ("seen_in", "i4"), ("place", "i4")])
MOST_CANDIDATES = MOST_TIES + 2


class Buffers(NamedTuple):
    """Arrays that one query after another works in. A query's results hold until the next."""

    terms: np.ndarray
    matches: np.ndarray  #: the threads, and from `MOST_MATCHES` on the messages
    match_rows: np.ndarray
    ties: np.ndarray
    histogram: np.ndarray
    candidates: np.ndarray
    people: np.ndarray  #: each candidate's code
    scores: np.ndarray  #: and their retrieval score
    chosen: np.ndarray  #: the candidates of the shortlist, in order
    #: For every question, message and person, a place in the arrays above. See `place_of`.
    question_places: np.ndarray
    message_places: np.ndarray
    person_places: np.ndarray


def buffers_for(state: State, wanted: int, old: Buffers | None) -> Buffers:
    """The `old` buffers if they suit a state and a query that asks for `wanted` people by name."""
    people = MOST_CANDIDATES + wanted
    if old is None or len(old.people) < people:
        people += wanted
        old = Buffers(
            np.zeros(WORD_PLACES[1], QUERY_TERM),
            np.zeros(2 * MOST_MATCHES, MATCH),
            np.zeros(2 * MOST_MATCHES, np.int32),
            np.zeros(MOST_TIES, TIE),
            np.zeros(512, np.int32),
            np.zeros(people, CANDIDATE),
            *(np.zeros(people, kind) for kind in (np.int32, np.float32, np.int32)),
            *(np.zeros(0, kind) for kind in (np.uint16, np.uint16, np.uint32)),
        )
    sizes = len(state.questions), len(state.messages), len(state.changes)
    if any(len(places) < size for places, size in zip(old[-3:], sizes, strict=True)):
        old = Buffers._make((*old[:-3], *map(grown, old[-3:], sizes)))
    return old
