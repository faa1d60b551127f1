"""A small synthetic community that each stand-in serves in its own site's format."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count


@dataclass(frozen=True)
class User:
    id: int
    handle: str
    bot: bool = False


ADA, BEN, CY, DEE = (User(n, name) for n, name in enumerate(["ada", "ben", "cy", "dee"], 1))
BOT = User(-1, "system", bot=True)


@dataclass
class Post:
    id: int
    author: User | None
    at: datetime
    text: str = "Try it the other way round."
    under: "Post | None" = None
    score: int = 0
    deleted: bool = False
    review: str | None = None  #: the state of a pull request's review; remarks are `under` it


@dataclass
class Step:
    """In a repository: a "label", an "assign" or a "review" request, or its removal."""

    id: int
    kind: str
    actor: User
    at: datetime
    subject: User | str
    removed: bool = False


@dataclass
class Topic:
    id: int
    author: User | None
    at: datetime
    title: str
    category: str
    tags: list[str]
    bumped: datetime
    replies: list[Post] = field(default_factory=list)
    accepted: Post | None = None
    closed: bool = False
    text: str = "It is all black & flat."
    comments: list[Post] = field(default_factory=list)  #: where a site has them beside answers
    paths: list[str] = field(default_factory=list)
    draft: bool = False
    steps: list[Step] = field(default_factory=list)

    def called(self, kind):
        """Those who are assigned, or whose review is requested, at present."""
        last = {step.subject: step for step in self.steps if step.kind == kind}
        return [subject for subject, step in last.items() if not step.removed]

    @property
    def shown(self):
        return [post for post in self.replies if not post.deleted]


class Board:
    def __init__(self):
        self.topics = {}
        self._ids = count(1)
        self.now = self.clock() - timedelta(seconds=1)

    def clock(self):
        """The next whole second."""
        return datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)

    def ask(self, author=DEE, title=None, days_ago=0, **details):
        at = self.now - timedelta(days=days_ago, minutes=5)
        details = {"category": "Support", "tags": ["shaders"]} | details
        key = next(self._ids)
        topic = Topic(
            key, author, at, title or f"Why is my shader {key} black?", bumped=at, **details
        )
        self.topics[topic.id] = topic
        return topic

    def reply(self, topic, author, at=None, **details):
        at = at or topic.bumped + timedelta(minutes=1)
        topic.replies.append(Post(next(self._ids), author, at, **details))
        topic.bumped = at
        return topic.replies[-1]

    def comment(self, topic, author, **details):
        topic.bumped += timedelta(minutes=1)
        topic.comments.append(Post(next(self._ids), author, topic.bumped, **details))
        return topic.comments[-1]

    def step(self, topic, kind, actor, subject, removed=False):
        topic.bumped += timedelta(minutes=1)
        topic.steps.append(Step(next(self._ids), kind, actor, topic.bumped, subject, removed))
        topic.tags = [*topic.tags, subject] if kind == "label" else topic.tags
        return topic.steps[-1]

    def latest(self):
        return sorted(self.topics.values(), key=lambda topic: (topic.bumped, topic.id))[::-1]

    def fill(self, size=24):
        """Ada answers on shaders and Ben on physics; Cy now and then has a word too."""
        for n in range(size):
            tag, expert = ("shaders", ADA) if n % 2 else ("physics", BEN)
            asker = User(100 + n, f"member{n}")
            topic = self.ask(asker, f"Trouble {n} with {tag}?", size - n, tags=[tag])
            topic.accepted = self.reply(topic, expert, score=2)
            if n % 3 == 0:
                self.reply(topic, CY)
        news = self.ask(ADA, "Version 2 is out", 3, category="Announcements", tags=[])
        self.reply(news, BEN)
        return self
