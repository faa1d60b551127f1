"""A simulated ledger held against what really happened."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from whoknows.data.history import TIME
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY
from whoknows.data.vocabulary import UNKNOWN
from whoknows.dispatch.replay.training import first_replies
from whoknows.metrics.ranks import calibration_error
from whoknows.store.service.ledger import Ledger

CAVEAT = (
    "A hit is an invited person who answered although nobody asked them. History cannot show "
    "what an invitation would have changed: set policy.hold_back to measure that."
)
#: Threads with these statuses were never meant for anyone's attention.
_NOT_QUESTIONS = ("not routed", "by a bot")
_SCHEMA = pl.Schema(
    {
        "question": pl.String(),
        "person": pl.String(),
        "time": TIME,
        "digest": pl.Boolean(),
        "basis": pl.String(),
        "probability": pl.Float64(),
        "regular": pl.Boolean(),
        "hit": pl.Boolean(),
        "solved": pl.Boolean(),
    }
)


class Hindsight:
    """Who helped with each question of a window. `regulars` names those of any time."""

    def __init__(
        self, timeline: Timeline, rows: range, regulars: Callable[[int], set[str]]
    ) -> None:
        self._timeline, self._regulars = timeline, regulars
        self._helpers = first_replies(timeline, rows)
        solvers = np.append(timeline.answerer, UNKNOWN)[timeline.accepted[rows]].tolist()
        self._solvers = {
            timeline.question_ids.name(row): timeline.people.name(code)
            for row, code in zip(rows, solvers, strict=True)
            if code != UNKNOWN
        }

    def messages(self, ledger: Ledger) -> pl.DataFrame:
        """Every invitation and place in a digest, oldest first, with what its person then did."""
        made = ledger.invitations(state="recorded", digest=None)
        rows = [
            (
                *(one.question, one.person, one.created_at, one.digest, one.basis, one.probability),
                one.person in self._regulars(one.created_at),
                self._helpers.get(one.question, {}).get(one.person, 0) > one.created_at,
                self._solvers.get(one.question) == one.person,
            )
            for one in sorted(made, key=lambda one: (one.created_at, one.question, one.person))
        ]
        return pl.DataFrame(rows, _SCHEMA, orient="row")

    def figures(self, ledger: Ledger, messages: pl.DataFrame) -> dict[str, float | None]:
        """The hits, the load, the reach and the calibration of one policy."""
        direct, listed = messages.filter(~pl.col("digest")), messages.filter("digest")
        hits, judged = direct.filter("hit"), direct.drop_nulls("probability")
        cases = [case for case in ledger.cases.since(0) if case.status not in _NOT_QUESTIONS]
        hard = {
            case.question
            for case in cases
            if all(at > case.asked_at + DAY for at in self._helpers.get(case.question, {}).values())
        }
        times: dict[str, list[int]] = defaultdict(list)
        for person, time in direct.select("person", pl.col("time").dt.epoch("us")).iter_rows():
            times[person].append(time)
        labels, chances = judged["hit"].to_numpy(), judged["probability"].to_numpy()
        return {
            "questions": len(cases),
            "invitations": len(direct),
            "hits": len(hits),
            "specialist_hits": len(hits.filter(~pl.col("regular"))),
            "accepted_hits": len(hits.filter("solved")),
            "questions_hit": hits["question"].n_unique(),
            "people": len(times),
            "busiest": max(map(len, times.values()), default=0),
            "busiest_day": max(map(_busiest_day, times.values()), default=0),
            "digests": listed.n_unique(["person", "time"]) if len(listed) else 0,
            "digest_hits": len(listed.filter("hit")),
            "solved": sum(case.question in self._solvers for case in cases),
            "solvers_reached": messages.filter("hit", "solved")["question"].n_unique(),
            "unanswered_after_a_day": len(hard),
            "unanswered_reached": len(hard.intersection(messages["question"])),
            "calibration_error": calibration_error(labels, chances) if len(judged) else None,
        }


def load_by_person(messages: pl.DataFrame) -> pl.DataFrame:
    """Who would be written to, and how often, those with the most invitations first."""
    direct = ~pl.col("digest")
    return (
        messages.group_by("person")
        .agg(
            invitations=direct.sum(),
            hits=(direct & pl.col("hit")).sum(),
            digests=pl.col("time").filter("digest").n_unique(),
        )
        .sort("invitations", "digests", "person", descending=[True, True, False])
    )


def _busiest_day(times: Sequence[int]) -> int:
    return max(place + 1 - bisect_right(times, time - DAY) for place, time in enumerate(times))
