"""A workspace with its router kept warm, for any number of questions."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from whoknows.api.operating import posting
from whoknows.api.routing import frames
from whoknows.api.routing.community_routers import CommunityRouters
from whoknows.data.posts import Answer, Question, Record, clean_tags
from whoknows.data.times import NEVER, TimeLike, from_micros, micros, utc
from whoknows.errors import WhoknowsError
from whoknows.progress import notice, progress
from whoknows.routers.base import Expert, Routing
from whoknows.routers.live import lookups
from whoknows.routers.ranking import unknown_tag_notices
from whoknows.routers.registry import RouterLike
from whoknows.store.workspace import Version, Workspace

MOST_PEOPLE = 10_000
#: Other queries wait while this many questions of a batch are routed: some tens of milliseconds.
_BATCH = 128


class Community:
    """Routes questions and takes in posts. It is thread-safe.

    Every query first picks up what is new in the workspace, also from other processes. With
    `background`, queries do not wait while a large router is rebuilt after an import or a training.
    """

    def __init__(
        self, workspace: Path | str = ".whoknows", *, create: bool = False, background: bool = False
    ) -> None:
        self.workspace = Workspace(workspace, create=create)
        self._routers = CommunityRouters(self.workspace, background=background)
        self._shared, self._directory = self._routers.live, self._routers.directory
        self._coverage: tuple[Version, pl.DataFrame] | None = None

    def route(
        self,
        title: str = "",
        *,
        body: str | None = None,
        tags: str | Iterable[str] = (),
        category: str | None = None,
        paths: Iterable[str] = (),
        asker: str | None = None,
        at: TimeLike | None = None,
        k: int = 5,
        model: RouterLike = "live",
    ) -> pl.DataFrame:
        """The `k` people most likely to answer a question well, best first, with reasons.

        `at` defaults to the newest post's time. An earlier time hides all that came after it.
        With `model="handoff"` they are those whom a regular would call in.
        """
        question = Question(
            title=title,
            body=body,
            tags=clean_tags(tags),
            category=category,
            paths=(paths,) if isinstance(paths, str) else tuple(paths),
            author=asker,
        )
        routing = self.recommend(question, k, model=model, at=at)
        for message in routing.notices:
            notice(message)
        return frames.experts(routing.people)

    def recommend(
        self,
        question: Question,
        k: int = 5,
        *,
        model: RouterLike = "live",
        at: TimeLike | None = None,
        exclude: Collection[str] = (),
        only: Collection[str] | None = None,
        reasons: bool = True,
    ) -> Routing:
        """As `route`, but quicker, in plain objects: with `handoffs`, `any_answer` and notices.

        Without `at` the router knows every post so far, except the question's own thread.
        """
        _check_count(k)
        if at is not None:
            question = replace(question, created_at=utc(at))
        time = None if at is None else micros(at)
        return self._routers.route(question, k, model, time, exclude, only, reasons)

    def recommend_at_once(self, question: Question, k: int = 5) -> Routing | None:
        """As `recommend` with `live`, or None if the router is busy or has much to catch up on."""
        _check_count(k)
        return self._routers.route_if_ready(question, k)

    def recommend_many(
        self, questions: Sequence[Question], k: int = 5, *, model: RouterLike = "live"
    ) -> list[Routing]:
        """As `recommend` for each question, on all the cores."""
        _check_count(k)
        routings: list[Routing] = []
        with progress("Routing", len(questions)) as advance:
            for first in range(0, len(questions), _BATCH):
                routings += self._routers.route_many(
                    batch := questions[first : first + _BATCH], k, model
                )
                advance(len(batch))
        return routings

    def route_many(
        self, questions: object, *, k: int = 5, model: RouterLike = "live"
    ) -> pl.DataFrame:
        """Route every row of a table or file with some of `id`, `title`, `body`, `tags`, `asker`.

        The result has one row for each question and rank.
        """
        from whoknows.sources.tables.questions import read_questions

        asked = read_questions(questions)
        routings = self.recommend_many([question for _, question in asked], k, model=model)
        for message in sorted({message for routing in routings for message in routing.notices}):
            notice(message)
        return frames.batch([label for label, _ in asked], routings)

    def observe(self, *records: Record) -> int:
        """Store new, changed or deleted posts durably. Returns how many changed anything."""
        return posting.observe(self.workspace, records, datetime.now(UTC))

    def accept(self, question_id: str, answer_id: str | None, at: TimeLike | None = None) -> None:
        """Mark a question's accepted answer, as of now unless `at` is given. None unmarks it."""
        with self.workspace.database.transaction():
            question = self.workspace.get("question", str(question_id))
            if not isinstance(question, Question):
                raise WhoknowsError(f"There is no question {question_id}.")
            if answer_id is None:
                self.observe(replace(question, accepted_id=None, accepted_at=None))
                return
            answer = self.workspace.get("answer", str(answer_id))
            if not isinstance(answer, Answer) or answer.question_id != question.id:
                raise WhoknowsError(f"The question {question_id} has no answer {answer_id}.")
            if question.accepted_id != answer.id:
                marked = datetime.now(UTC) if at is None else utc(at)
                self.observe(replace(question, accepted_id=answer.id, accepted_at=marked))

    def experts(
        self,
        tags: str | Iterable[str] = (),
        k: int = 10,
        *,
        topic: str | None = None,
        text: str | None = None,
    ) -> pl.DataFrame:
        """The people who have lately answered most, and best, on any of these tags.

        `topic` is a tag that stands for all the tags of its topic. With `text`, or where none of
        the tags has ever been used, it finds those who wrote about the words, with reasons.
        """
        _check_count(k)
        wanted, text = clean_tags(tags), (text or "").strip()
        if topic is not None:
            wanted += self._tags_of_topic(topic.strip().lower())
        if not wanted and not text:
            raise WhoknowsError("Name some words, tags or a topic.")
        with self._shared.borrowed() as live:
            unknown = unknown_tag_notices(wanted, live.index.tags)
            if text or len(unknown) == len(wanted):
                found = lookups.experts_by_words(live, text or " ".join(wanted), wanted, k)
            else:
                found = lookups.experts(live.index, wanted, k)
            for message in unknown if len(live.index.tags) else ():
                notice(message)
            # Its reasons may quote a thread that an import has since deleted or restricted.
            return found.drop("reasons", "link", strict=False) if self._shared.behind else found

    def feed(self, person: str, k: int = 10, *, days: float = 30) -> pl.DataFrame:
        """The public questions that still need help, by how likely a person is to answer."""
        from whoknows.dispatch.policy.threads import needing_help

        _check_count(k)
        key = self._directory.identify(person)
        with self._shared.borrowed() as live:
            chances = dict(lookups.feed(live, key, MOST_PEOPLE, min(days, 36_500)))
        found = self.workspace.get_many("question", needing_help(self.workspace, chances))
        best = [id for id in chances if id in found][:k]
        return frames.feed([asdict(found[id]) | {"probability": chances[id]} for id in best])

    def expertise(self, person: str, k: int = 10) -> pl.DataFrame:
        """The tags that a person has answered most on."""
        _check_count(k)
        key = self._directory.identify(person)
        with self._shared.borrowed() as live:
            return lookups.expertise(live.index, key, k)

    def profile(self, person: str) -> Expert | None:
        """A person's name, number of answers and last post; None if they have never posted."""
        with self._shared.borrowed() as live:
            keys = self._routers.ids([person], live)
            return lookups.profile(live.index, keys[0]) if keys else None

    def coverage(self) -> pl.DataFrame:
        """For each tag of the last 180 days, how many answer, and the busiest one's share.

        Where there are no tags, key terms of the titles stand in.
        """
        from whoknows.topics.coverage import coverage
        from whoknows.topics.key_terms import labelled

        if self._coverage is None or self._coverage[0] != self.workspace.version():
            history, version = self.workspace.snapshot()
            self._coverage = (
                version,
                coverage(labelled(history), self.newest() or datetime.now(UTC)),
            )
        return self._coverage[1]

    def tag_notices(self, tags: str | Iterable[str]) -> list[str]:
        """A sentence for each of these tags that nobody has used, with its likely spellings."""
        with self._shared.borrowed() as live:
            return unknown_tag_notices(clean_tags(tags), live.index.tags)

    def newest(self) -> datetime | None:
        """The time of the newest post."""
        with self._shared.borrowed() as live:
            return None if live.index.newest == -NEVER else from_micros(live.index.newest)

    def warm_up(self) -> None:
        """Do now what would slow the first questions: build or read the state, and compile."""
        self.recommend(Question(title="A first question"))
        with self._shared.borrowed() as live:
            live.warm_up()

    def checkpoint(self) -> None:
        """Save the router's state if many posts have arrived, so that the next start is quick."""
        self._shared.checkpoint()

    def _tags_of_topic(self, tag: str) -> tuple[str, ...]:
        from whoknows.api.research.topics import find_topics

        for tags in find_topics(k=1, workspace=self.workspace.path)["tags"]:
            if tag in tags:
                return tuple(tags)
        raise WhoknowsError(f"The tag {tag!r} belongs to no topic: see `whoknows topics`.")


def _check_count(k: int) -> None:
    if not 1 <= k <= MOST_PEOPLE:
        raise WhoknowsError(f"k must be between 1 and {MOST_PEOPLE:,}, not {k}.")
