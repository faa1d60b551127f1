"""A synthetic community that responds to invitations, served by the real router and dispatcher.

Each person knows two of eight tags, and now and then answers such a question unasked. Invited to
one, they answer with a chance of their own, which has nothing to do with how active they are.
"""

import random
from dataclasses import dataclass

from tests.dispatch.forum import START, Outbox
from whoknows.api.routing.community import Community
from whoknows.data.posts import Answer, Question
from whoknows.data.times import DAY, HOUR, from_micros
from whoknows.dispatch.configuration import Configuration
from whoknows.dispatch.context import DispatchContext
from whoknows.dispatch.loop.dispatcher import Dispatcher
from whoknows.dispatch.settings.schema import Settings
from whoknows.platforms.link import SiteLink

TAGS = [f"tag{number}" for number in range(8)]
QUESTIONS_A_DAY = 16
UNEVEN, ALIKE = (0.02, 0.02, 0.02, 0.74), (0.2,)


@dataclass
class Result:
    switched_on: int | None  # the day
    on_at_the_end: bool
    answer_rate: float  # over the second half


class Town:
    def __init__(self, folder, chances, seed, learn=True):
        rng = random.Random(seed)
        self.seed, self.now = seed, START
        self.people = {
            f"p{n}": ({TAGS[n % 8], TAGS[(n + 1 + n // 8) % 8]}, rng.uniform(0.01, 0.06))
            for n in range(48)
        }
        shuffled = rng.sample(list(self.people), len(self.people))
        self.willing = {person: chances[n % len(chances)] for n, person in enumerate(shuffled)}
        self.community, self.outbox = Community(folder, create=True), Outbox()
        self.dispatcher = Dispatcher(
            DispatchContext(self.community.workspace, self.community), lambda: self.now
        )
        policy = {"wait_minutes": 0, "batch_minutes": 0, "per_question": 2, "most_per_question": 2}
        # Yesterday's questions are over: people only answer on the day.
        policy["max_age_hours"] = 12
        policy |= {"min_probability": 0, "regulars": 0, "usual_hours": False, "calibrate": False}
        settings = Settings(
            policy=policy | {"per_day": 4, "per_week": 20, "learn_willingness": learn},
            delivery={"send": True, "channels": ["site"]},
            server={"public_url": "https://whoknows.test"},
            site={"kind": "discourse", "url": "https://forum.test"},
        )
        self.dispatcher.adopt(
            Configuration(settings, SiteLink(channel=self.outbox), self.community.workspace)
        )

    def live(self, days):
        switched_on, answered = None, []
        for day in range(-40, days):
            with self.community.workspace.database.transaction():
                answered.append(self._day(day))
            if switched_on is None and self.dispatcher.willingness.on:
                switched_on = day
        rate = sum(answered[-(days // 2) :]) / (days // 2 * QUESTIONS_A_DAY)
        return Result(switched_on, self.dispatcher.willingness.on, rate)

    def _day(self, day):
        """Before day 0 there is no service yet. Returns how many questions were answered."""
        self.now = START + day * DAY
        questions = [
            Question(
                id=f"{day}/{n}",
                author=f"asker{day}/{n}",
                created_at=from_micros(self.now - n),
                tags=(TAGS[int(self._luck(day, n) * len(TAGS))],),
            )
            for n in range(QUESTIONS_A_DAY)
        ]
        self.community.workspace.put(reversed(questions))
        self.outbox.messages.clear()
        if day >= 0:
            self.dispatcher.follow()
            self.dispatcher.learn()
            self.dispatcher.plan()
            self.dispatcher.courier.deliver_due(wait=True)
        invited = {(one.question.id, one.people[0].id) for one in self.outbox.messages}
        answers = [
            Answer(
                id=f"{question.id}/{person}",
                question_id=question.id,
                author=person,
                created_at=from_micros(self.now + HOUR),
            )
            for question in questions
            for person, (tags, activity) in self.people.items()
            if question.tags[0] in tags
            and self._luck(question.id, person)
            < (self.willing[person] if (question.id, person) in invited else activity)
        ]
        self.community.workspace.put(answers)
        return len({answer.question_id for answer in answers})

    def _luck(self, *event):
        """The same draw for the same event, so that two towns differ only in whom they invite."""
        return random.Random(repr((self.seed, event))).random()
