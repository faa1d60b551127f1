"""A small forum with a clock, a router whose opinions the test sets, and an outbox."""

import numpy as np

from whoknows.data.posts import Answer, Person, Question
from whoknows.data.times import DAY, HOUR, from_micros, micros
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext
from whoknows.dispatch.estimates.calibration import FEATURES, Calibration
from whoknows.dispatch.estimates.features import THREAD_FEATURES
from whoknows.dispatch.loop.dispatcher import Dispatcher
from whoknows.dispatch.settings.schema import Settings
from whoknows.platforms.channels.base import Channel
from whoknows.platforms.link import SiteLink
from whoknows.routers.base import Expert, Routing
from whoknows.store.workspace import Workspace

START = micros("2025-03-03")
PEOPLE = "abcdefghijkl"
#: A policy that asks three people at once, so that a test needs no waiting.
EAGER = {
    "wait_minutes": 0,
    "batch_minutes": 0,
    "newcomer_share": 0,
    "per_question": 3,
    "most_per_question": 9,
    "min_probability": 0.005,
    "regulars": 0,
    "usual_hours": False,
    "calibrate": False,
}
AS_THE_ROUTER_SAYS = Calibration(
    np.array([float(name == "reply") for name in FEATURES]), np.zeros(len(THREAD_FEATURES)), 0.06
)


class Outbox(Channel):
    digests = True

    def __init__(self):
        self.messages, self.fail, self.digested = [], lambda message: None, []

    def address(self, contact):
        return contact.id

    def send(self, message):
        self.fail(message)
        self.messages.append(message)

    def send_digest(self, digest):
        self.fail(digest)
        self.digested.append(digest)


class Forum:
    """`a` is the best person for every question, then `b`, and so on."""

    def __init__(self, path):
        self.workspace = Workspace(path, create=True)
        self.now = START
        self.chances = {person: 0.3 - 0.02 * place for place, person in enumerate(PEOPLE)}
        self.by_tag, self.answers, self.last_active = {}, {}, {}
        self.outbox, self.audience = Outbox(), None
        self.site, self.calibration, self.cited = {}, AS_THE_ROUTER_SAYS, []
        self.know(*PEOPLE)
        self.restart()

    def know(self, *people):
        self.workspace.put([Person(id=person) for person in people])

    def make_regulars(self, *people, hour=12, delay_hours=1, days=30):
        """Have these people answer a question a day."""
        for day in range(1, days + 1):
            asked = START - (day + 3) * DAY + hour * HOUR
            answered = from_micros(asked + int(delay_hours * HOUR))
            old = Question(id=f"old{day}", author="asker", created_at=from_micros(asked))
            answers = [
                Answer(id=f"{old.id}/{one}", question_id=old.id, author=one, created_at=answered)
                for one in people
            ]
            self.workspace.put([old, *answers])

    def restart(self, **policy):
        self.context = DispatchContext(self.workspace, self)
        self.ledger, self.preferences = self.context.ledger, self.context.preferences
        self.dispatcher = Dispatcher(self.context, lambda: self.now)
        self.configure(**policy)

    def configure(self, tables=None, **policy):
        defaults = {
            "policy": EAGER | policy,
            "delivery": {"send": True, "channels": ["site"]},
            "server": {"public_url": "https://whoknows.test"},
            "site": {"kind": "discourse", "url": "https://forum.test"},
        }
        settings = Settings.model_validate(defaults | (tables or {}))
        link = SiteLink(channel=self.outbox, audience=self.audience, **self.site)
        self.dispatcher.adopt(Configuration(settings, link, self.workspace))
        self.context.forecaster.calibration = self.calibration

    def profile(self, person):
        if person not in self.chances:
            return None
        active = from_micros(self.last_active.get(person, self.now))
        return Expert(person, 0, answers=self.answers.get(person, 50), last_active=active)

    def recommend(self, question, k=5, *, only=None, reasons=True):
        chances = next((self.by_tag[t] for t in question.tags if t in self.by_tag), self.chances)
        people = []
        for person in sorted(chances, key=chances.get, reverse=True):
            if only is None or person in only:
                people.append(expert := self.profile(person))
                expert.probability, expert.reasons = chances[person], [f"{person} knows this"]
                expert.cited = self.cited
        return Routing(people[:k])

    def ask(self, question="q", **fields):
        fields = {"author": "asker", "created_at": from_micros(self.now), "title": "Why?"} | fields
        self.workspace.put([Question(id=question, **fields)])

    def reply(self, author, question="q"):
        answer = Answer(
            id=f"{question}/{author}",
            question_id=question,
            author=author,
            created_at=from_micros(self.now),
        )
        self.workspace.put([answer])
        return answer

    def plan(self, hours=0):
        self.now += int(hours * HOUR)
        self.dispatcher.plan()

    def step(self, hours=0):
        self.plan(hours)
        self.dispatcher.courier.deliver_due(wait=True)

    def told(self, question="q"):
        """Who has had a message about a question, in order."""
        about = [one for one in self.outbox.messages if one.question.id == question]
        return "".join(person.id for message in about for person in message.people)

    def digests(self, person):
        """The questions in each of a person's digests."""
        theirs = [one for one in self.outbox.digested if one.person.id == person]
        return [[entry.question.id for entry in one.entries] for one in theirs]

    def status(self, question="q"):
        return self.ledger.cases.get(question).status

    def invitation(self, person, question="q"):
        return self.ledger.invitations(question=question, person=person)[0]
