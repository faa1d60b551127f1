"""A workspace with its router kept warm, for any number of questions."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from whoknows.api.operating import posting
from whoknows.api.routing import frames
from whoknows.api.routing.batch_cache import FittedRouters
from whoknows.api.routing.shared_router import SharedRouter
from whoknows.data.posts import PUBLIC, Answer, Question, Record, clean_tags
from whoknows.data.times import NEVER, TimeLike, from_micros, micros, utc
from whoknows.data.vocabulary import UNKNOWN
from whoknows.errors import WhoknowsError
from whoknows.progress import notice, progress
from whoknows.routers.base import Expert, Routing
from whoknows.routers.live import lookups
from whoknows.routers.live.router import LiveRouter
from whoknows.routers.ranking import unknown_tag_notices
from whoknows.routers.registry import RouterLike, registered_name
from whoknows.store.people.directory import Directory
from whoknows.store.workspace import Version, Workspace

MOST_PEOPLE = 10_000


class Community:
    """Routes questions and takes in posts. It is thread-safe.

    Every query first picks up what is new in the workspace, also from other processes. With
    `background`, queries do not wait while a large router is rebuilt after an import or a training.
    """

    def __init__(
        self, workspace: Path | str = ".whoknows", *, create: bool = False, background: bool = False
    ) -> None:
        self.workspace = Workspace(workspace, create=create)
        self._shared = SharedRouter(self.workspace, background=background)
        self._fitted = FittedRouters(self.workspace)
        self._directory = Directory(self.workspace)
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
        """As `route`, but quicker: it returns plain objects, with `any_answer` and the notices.

        Without `at` the router knows every post so far, except the question's own thread.
        """
        _check_count(k)
        if at is not None:
            question = replace(question, created_at=utc(at))
        if _is_live(model) and (at is None or utc(at) > (self.newest() or utc(at))):
            with self._shared.borrowed() as live:
                question, exclude, only = self._identified(question, exclude, only, live)
                routing = live.route(question, k, exclude=exclude, only=only, reasons=reasons)
                unnamed = _unnamed(live, routing)
        else:
            question, exclude, only = self._identified(question, exclude, only)
            with self._fitted.router(model, None if at is None else micros(at)) as router:
                routing = router.route(question, k, exclude=exclude, only=only, reasons=reasons)
            unnamed = routing.people
        return self._completed(routing, unnamed)

    def recommend_at_once(self, question: Question, k: int = 5) -> Routing | None:
        """As `recommend` with `live`, or None if the router is busy or has much to catch up on."""
        _check_count(k)
        with self._shared.borrowed_if_ready() as live:
            if live is None:
                return None
            routing = live.route(self._identified(question, live=live)[0], k)
            unnamed = _unnamed(live, routing)
        return self._completed(routing, unnamed)

    def _identified(
        self,
        question: Question,
        exclude: Collection[str] = (),
        only: Collection[str] | None = None,
        live: LiveRouter | None = None,
    ) -> tuple[Question, list[str], list[str] | None]:
        """A question and its lists of people, with each handle or name turned into an id."""

        def ids(names: Iterable[str]) -> list[str]:
            # An id that the router knows needs no look-up, and nearly all are such.
            found = (
                name
                if live is not None and live.memory.people.code(str(name)) != UNKNOWN
                else self._directory.identify_or_new(name)
                for name in names
            )
            return [str(key) for key in found if key is not None]

        asker = next(iter(ids([question.author] if question.author else [])), None)
        if asker != question.author:
            question = replace(question, author=asker)
        return question, ids(exclude), None if only is None else ids(only)

    def _completed(self, routing: Routing, unnamed: list[Expert]) -> Routing:
        known = self._directory.people([expert.id for expert in unnamed]) if unnamed else {}
        for expert in unnamed:
            expert.name = known[expert.id].name or known[expert.id].handle
        if self._shared.behind:
            self._withhold_what_is_gone(routing.people + routing.handoffs)
        if not routing.people:
            routing.notices.append("Nobody who could be asked has answered a question yet.")
        return routing

    def _withhold_what_is_gone(self, people: list[Expert]) -> None:
        """Drop the reasons that cite a thread which an import has deleted or restricted."""
        cited = self.workspace.get_many("question", {key for one in people for key in one.cited})
        public = {k for k, q in cited.items() if isinstance(q, Question) and q.visibility == PUBLIC}
        for expert in people:
            if not public.issuperset(expert.cited):
                expert.reasons, expert.cited, expert.link = [], [], None

    def route_many(
        self, questions: object, *, k: int = 5, model: RouterLike = "live"
    ) -> pl.DataFrame:
        """Route every row of a table or file with some of `id`, `title`, `body`, `tags`, `asker`.

        The result has one row for each question and rank.
        """
        from whoknows.sources.tables.questions import read_questions

        asked, routed, said = read_questions(questions), [], set[str]()
        with progress("Routing", len(asked)) as advance:
            for label, question in asked:
                routing = self.recommend(question, k, model=model)
                routed.append((label, routing.people))
                said.update(routing.notices)
                advance(1)
        for message in sorted(said):
            notice(message)
        return frames.batch(routed)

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
        self, tags: str | Iterable[str] = (), k: int = 10, *, topic: str | None = None
    ) -> pl.DataFrame:
        """The people who have lately answered most, and best, on any of these tags.

        `topic` is a tag that stands for all the tags of its topic.
        """
        _check_count(k)
        wanted = clean_tags(tags)
        if topic is not None:
            wanted += self._tags_of_topic(topic.strip().lower())
        elif not wanted:
            raise WhoknowsError("Name some tags or a topic.")
        with self._shared.borrowed() as live:
            for message in unknown_tag_notices(wanted, live.memory.tags):
                notice(message)
            return lookups.experts(live.memory, wanted, k)

    def feed(self, person: str, k: int = 10, *, days: float = 30) -> pl.DataFrame:
        """The open public questions of the last `days` that a person is likeliest to answer."""
        _check_count(k)
        key = self._directory.identify(person)
        with self._shared.borrowed() as live:
            chances = dict(lookups.feed(live, key, k, min(days, 36_500)))
        found = self.workspace.get_many("question", chances)
        return frames.feed(
            [asdict(found[id]) | {"probability": chances[id]} for id in chances if id in found]
        )

    def expertise(self, person: str, k: int = 10) -> pl.DataFrame:
        """The tags that a person has answered most on."""
        _check_count(k)
        key = self._directory.identify(person)
        with self._shared.borrowed() as live:
            return lookups.expertise(live.memory, key, k)

    def profile(self, person: str) -> Expert | None:
        """A person's name, number of answers and last post; None if they have never posted."""
        with self._shared.borrowed() as live:
            keys = self._identified(Question(), [person], live=live)[1]
            return lookups.profile(live.memory, keys[0]) if keys else None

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
            return unknown_tag_notices(clean_tags(tags), live.memory.tags)

    def newest(self) -> datetime | None:
        """The time of the newest post."""
        with self._shared.borrowed() as live:
            return None if live.memory.newest == -NEVER else from_micros(live.memory.newest)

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


def _is_live(model: RouterLike) -> bool:
    return model == LiveRouter.name or registered_name(model) == LiveRouter.name


def _unnamed(live: LiveRouter, routing: Routing) -> list[Expert]:
    return [expert for expert in routing.people if not live.memory.knows_name_of(expert.id)]


def _check_count(k: int) -> None:
    if not 1 <= k <= MOST_PEOPLE:
        raise WhoknowsError(f"k must be between 1 and {MOST_PEOPLE:,}, not {k}.")
