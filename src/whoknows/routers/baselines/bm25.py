"""The standard text baseline: people voted for by the most similar earlier questions."""

import numpy as np
import polars as pl
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy import sparse

from whoknows.data.posts import Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, NEVER, micros
from whoknows.data.vocabulary import UNKNOWN, Vocabulary
from whoknows.jit.cache import cached_njit
from whoknows.routers.base import RUN_DEPTH, Ranked, Run, empty_lists
from whoknows.routers.batch import Arrays, BatchRouter, Flags, Grid, RouterSettings, best_of_rows
from whoknows.routers.ranking import top_k

_TEXT, _LISTS = ("title", "body", "category"), ("tags", "paths")
#: Words of two characters or more. A longer run than any name is cut into pieces.
_WORDS = (
    pl.concat_str(*_TEXT, pl.col(*_LISTS).list.join(" "), separator=" ", ignore_nulls=True)
    .str.to_lowercase()
    .str.extract_all(r"\w{2,40}")
    .alias("word")
)
_QUESTIONS_AT_ONCE = 50_000
#: The vote of a question that shares no word, so that a short list is filled by recent answerers.
_LEAST_VOTE = 1e-6
#: Fading stops here, which keeps an old vote above zero.
_MOST_HALVINGS = 60


class Bm25Settings(RouterSettings):
    """BM25's two constants, and how the similar questions vote."""

    k1: NonNegativeFloat = 1.5
    b: float = Field(0.75, ge=0, le=1)
    neighbours: PositiveInt = 100
    power: float = Field(4.0, ge=0, le=16)
    half_life_days: float | None = Field(None, ge=0.01)


class Bm25Router(BatchRouter):
    """The voting model of expert search, over the BM25 similarity of questions.

        sim(q, d) = sum over q's words w of  idf(w) tf / (tf + k1 (1 - b + b len(d) / mean len))
        idf(w)    = ln(1 + (N - df + 0.5) / (df + 0.5))
        score(u)  = sum over the nearest d that u answered of  (sim / best sim)^power

    With `half_life_days`, a vote also fades with the age of its question. N, df and the mean
    length count only the questions before q, so one index serves a whole backtest.
    """

    name = "bm25"
    settings_type = Bm25Settings
    refit = None

    def grid(self) -> Grid:
        return {"neighbours": (30, 100, 300), "half_life_days": (None, 30.0, 120.0, 480.0)}

    def _learn(self, timeline: Timeline, eligible: Flags) -> Arrays:
        counts = _word_counts(timeline)
        # In alphabetical order, so that no sum is rounded by words that come later.
        words = counts["word"].unique().sort()
        codes = counts["word"].cast(pl.Enum(words)).to_physical().to_numpy()
        places = codes.astype(np.int64), counts["row"].to_numpy()
        shape = len(words), len(timeline.asked_at)
        postings = sparse.csr_array((counts["count"].to_numpy(), places), shape, np.float32)
        lengths = postings.sum(axis=0, dtype=np.float64)
        answers = np.flatnonzero(np.append(eligible, False)[timeline.answerer])
        answers = answers[np.argsort(timeline.answer_question[answers], kind="stable")]
        threads = timeline.answer_question[answers]
        first_answered_at = np.full(len(lengths), NEVER)
        np.minimum.at(first_answered_at, threads, timeline.answered_at[answers])
        return Vocabulary.of(words).arrays("words_") | {
            "posting_starts": postings.indptr.astype(np.int64),
            "posting_rows": postings.indices.astype(np.int32),
            "posting_counts": postings.data,
            "lengths": lengths,
            "length_totals": lengths.cumsum(),
            "asked_at": timeline.asked_at.copy(),
            "first_answered_at": first_answered_at,
            "answer_starts": np.searchsorted(threads, np.arange(len(lengths) + 1)),
            "answerers": timeline.answerer[answers],
            "answered_at": timeline.answered_at[answers],
        }

    def _score(self, question: Question) -> tuple[np.ndarray, list[str]]:
        now = self.trained[1] if question.created_at is None else micros(question.created_at)
        schema = dict.fromkeys(_TEXT, pl.String()) | dict.fromkeys(_LISTS, pl.List(pl.String))
        table = pl.DataFrame({name: [getattr(question, name)] for name in schema}, schema)
        words = _known(self._index(), table.select(_WORDS).item().to_list())
        unknown = "No earlier question shares a word with this one, so recent answerers are listed."
        return self._votes(words, now), [] if len(words) else [unknown]

    def _rank(self, timeline: Timeline, rows: range, depth: int) -> Ranked:
        people, scores = empty_lists(len(rows), depth)
        everyone = np.arange(len(self.people), dtype=np.int32)
        index = self._index()
        for place, words in enumerate(timeline.question_columns(rows, _WORDS)["word"].to_list()):
            votes = self._votes(_known(index, words), int(timeline.asked_at[rows[place]]))
            people[place], scores[place] = best_of_rows(votes[None], everyone, depth)
        return people, scores

    def backtest(
        self,
        timeline: Timeline,
        start: int,
        until: int,
        *,
        depth: int = RUN_DEPTH,
        frozen: bool = False,
        candidates: Flags | None = None,
    ) -> Run:
        rows, known_until = timeline.window(start, until), start if frozen else until
        return Run(rows, *self._rank_period(timeline, known_until, rows, depth, candidates))

    def _index(self) -> Vocabulary:
        return Vocabulary.from_arrays(self.arrays, "words_")

    def _votes(self, words: np.ndarray, now: int) -> np.ndarray:
        """Everyone's score for a question asked at `now`, or minus infinity without a vote."""
        arrays, settings = self.arrays, self.settings
        earlier = int(np.searchsorted(arrays["asked_at"], now))
        similarity = np.zeros(earlier)
        if earlier and arrays["length_totals"][earlier - 1]:
            index = (arrays[f"posting_{part}"] for part in ("starts", "rows", "counts"))
            lengths = arrays["lengths"][:earlier] * earlier / arrays["length_totals"][earlier - 1]
            norms = settings.k1 * (1 - settings.b + settings.b * lengths)
            _add_bm25(words, *index, norms, similarity)
        starts = arrays["answer_starts"][: earlier + 1]
        similarity[arrays["first_answered_at"][:earlier] >= now] = -np.inf
        # A tie goes to the lower of the second array: the newer question.
        nearest = np.empty(min(settings.neighbours, earlier), np.int32)
        newness = np.arange(earlier, 0, -1, dtype=np.int32)
        nearest = nearest[: top_k(similarity, newness, UNKNOWN, nearest)]
        scores = np.zeros(len(self.people))
        if len(nearest):
            weights = (similarity[nearest] / (similarity[nearest[0]] or 1)) ** settings.power
            weights = np.maximum(weights, _LEAST_VOTE) * self._fading(nearest, earlier)
            _add_votes(
                nearest, weights, starts, arrays["answerers"], arrays["answered_at"], now, scores
            )
        return np.where(scores > 0, scores, -np.inf)

    def _fading(self, rows: np.ndarray, earlier: int) -> np.ndarray:
        asked_at, half_life = self.arrays["asked_at"], self.settings.half_life_days or np.inf
        halvings = (asked_at[earlier - 1] - asked_at[rows]) / (half_life * DAY)
        return np.exp2(-np.minimum(halvings, _MOST_HALVINGS))


def _known(index: Vocabulary, words: list[str]) -> np.ndarray:
    codes = np.array([index.code(word) for word in set(words)], np.int64)
    return np.sort(codes[codes != UNKNOWN])


def _word_counts(timeline: Timeline) -> pl.DataFrame:
    """How often each `word` occurs in each question's `row`."""
    rows = range(len(timeline.asked_at))
    texts = timeline.question_columns(rows, *_TEXT, *_LISTS).with_row_index("row")
    return pl.concat(
        texts.slice(first, _QUESTIONS_AT_ONCE)
        .select("row", _WORDS)
        .explode("word", empty_as_null=False)
        .group_by("row", "word")
        .len("count")
        for first in range(0, len(texts) or 1, _QUESTIONS_AT_ONCE)
    )


@cached_njit(nogil=True)
def _add_bm25(
    words: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    norms: np.ndarray,
    similarity: np.ndarray,
) -> None:
    """Score the first `len(similarity)` questions, as if the index held no others."""
    for word in words:
        first = starts[word]
        holders = np.searchsorted(rows[first : starts[word + 1]], len(similarity))
        idf = np.log(1 + (len(similarity) - holders + 0.5) / (holders + 0.5))
        for at in range(first, first + holders):
            similarity[rows[at]] += idf * counts[at] / (counts[at] + norms[rows[at]])


@cached_njit(nogil=True)
def _add_votes(
    questions: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    answerers: np.ndarray,
    answered_at: np.ndarray,
    now: int,
    scores: np.ndarray,
) -> None:
    """Give each question's weight to those who had answered it before `now`."""
    for place, question in enumerate(questions):
        for answer in range(starts[question], starts[question + 1]):
            if answered_at[answer] < now:
                scores[answerers[answer]] += weights[place]
