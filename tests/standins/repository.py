"""What the stand-ins of GitHub and Gitea share."""

import re

from tests.standins.board import ADA, BEN, CY, DEE, User
from tests.standins.discourse import signed
from tests.standins.server import StandIn

OPERATOR = User(77, "operator")
#: A topic in one of these categories is an issue or a pull request.
PARTS = {"Issues": "issues", "Pulls": "pulls"}


class Repository(StandIn):
    #: What the topics in all other categories are.
    part = "issues"
    lacks = frozenset({"scores", "accepts", "categories"})

    def __init__(self, board):
        super().__init__(board)
        self.url = f"{self.origin}/acme/engine"
        self.collaborators = [ADA, BEN, CY, DEE, OPERATOR]
        self.private, self.files, self.teams = False, {}, {}
        self.comments, self._sent = [], []

    def sent(self):
        return self._sent

    def part_of(self, topic):
        return PARTS.get(topic.category, self.part)

    def event(self, topic, secret, text="A reply.", repository="Acme/Engine"):
        field = {"discussions": "discussion", "issues": "issue", "pulls": "pull_request"}
        event = {
            "action": "created",
            "comment": {"body": text},
            field[self.part_of(topic)]: {"number": topic.id},
            "repository": {"full_name": repository},
        }
        return signed(event, secret, "X-Hub-Signature-256")

    def opening_labels(self, topic):
        later = {step.subject for step in topic.steps if step.kind == "label"}
        return [tag for tag in topic.tags if tag not in later]

    def post(self, topic, text):
        self.comments.append(text)
        self._sent.append((re.findall(r"(?<!\\)@(\w+)", text), text))
        return self.board.reply(topic, OPERATOR, text=text)

    def call(self, topic, kind, users):
        if new := [user for user in users if user not in topic.called(kind)]:
            self._sent.append(([user.handle for user in new], ""))
        for user in new:
            self.board.step(topic, kind, OPERATOR, user)
