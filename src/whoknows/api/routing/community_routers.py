"""Routing with any of a workspace's routers: names go in as ids, and come out as names."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from whoknows.api.routing.batch_cache import FittedRouters
from whoknows.api.routing.shared_router import SharedRouter
from whoknows.data.posts import Question
from whoknows.data.vocabulary import UNKNOWN
from whoknows.evaluation.live_weights import ROUTERS
from whoknows.routers.base import Expert, Router, Routing
from whoknows.routers.live.router import LiveRouter
from whoknows.routers.registry import RouterLike, registered_name
from whoknows.store.people.directory import Directory
from whoknows.store.workspace import Workspace


class CommunityRouters:
    """The live router and those fitted on demand. It is thread-safe."""

    def __init__(self, workspace: Workspace, *, background: bool) -> None:
        self.live = SharedRouter(workspace, background=background)
        self.directory = Directory(workspace)
        self._workspace, self._fitted = workspace, FittedRouters(workspace)

    def route(
        self,
        question: Question,
        k: int,
        model: RouterLike,
        at: int | None,
        exclude: Collection[str],
        only: Collection[str] | None,
        reasons: bool,
    ) -> Routing:
        """One question, by a router that knows all before `at`."""
        with self._borrowed(model, at) as router:
            routing = router.route(
                self._identified(question, router),
                k,
                exclude=self.ids(exclude, router),
                only=None if only is None else self.ids(only, router),
                reasons=reasons,
            )
            return self._completed([routing], router)[0]

    def route_if_ready(self, question: Question, k: int) -> Routing | None:
        """One question by `live`, or None if that would mean waiting."""
        with self.live.borrowed_if_ready() as router:
            if router is None:
                return None
            return self._completed([router.route(self._identified(question, router), k)], router)[0]

    def route_many(self, questions: Sequence[Question], k: int, model: RouterLike) -> list[Routing]:
        """Several questions, on all the cores where the router can. Others wait meanwhile."""
        with self._borrowed(model, None) as router:
            asked = [self._identified(question, router) for question in questions]
            if isinstance(router, LiveRouter):
                return self._completed(router.route_many(asked, k), router)
            return self._completed([router.route(question, k) for question in asked], router)

    def ids(self, names: Iterable[str], router: Router) -> list[str]:
        """The ids of people who are named in any way. Those who were erased are left out."""
        # An id that the live router knows needs no look-up, and nearly all are such.
        known = router.index.people if isinstance(router, LiveRouter) else None
        found = (
            name if known and known.code(name) != UNKNOWN else self.directory.identify_or_new(name)
            for name in map(str, names)
        )
        return [key for key in found if key is not None]

    @contextmanager
    def _borrowed(self, model: RouterLike, at: int | None) -> Iterator[Router]:
        name = model if model == LiveRouter.name else registered_name(model)
        if isinstance(name, str) and name in ROUTERS:
            with self.live.borrowed() as live:
                if at is None or at > live.index.newest:
                    yield live if name == live.name else ROUTERS[name].sharing(live)
                    return
        with self._fitted.router(model, at) as router:
            yield router

    def _identified(self, question: Question, router: Router) -> Question:
        asker = next(iter(self.ids([question.author], router)), None) if question.author else None
        mentions = tuple(self.ids(question.mentions, router))
        if (asker, mentions) == (question.author, question.mentions):
            return question
        return replace(question, author=asker, mentions=mentions)

    def _completed(self, routings: list[Routing], router: Router) -> list[Routing]:
        listed = [one for routing in routings for one in routing.people + routing.handoffs]
        index = router.index if isinstance(router, LiveRouter) else None
        unnamed = [
            one for one in listed if not (one.name or (index and index.knows_name_of(one.id)))
        ]
        people = self.directory.people({one.id for one in unnamed}) if unnamed else {}
        for expert in unnamed:
            expert.name = people[expert.id].name or people[expert.id].handle
        if self.live.behind:
            self._withhold_what_is_gone(listed)
        for routing in routings:
            if not routing.people:
                routing.notices.append("Nobody who could be asked has answered a question yet.")
        return routings

    def _withhold_what_is_gone(self, people: list[Expert]) -> None:
        """Drop the reasons that cite a thread which an import has deleted or restricted."""
        public = self._workspace.public_questions({key for one in people for key in one.cited})
        for expert in people:
            if not public.issuperset(expert.cited):
                expert.reasons, expert.cited, expert.link = [], [], None
