"""Imports, live posts, edits, deletions, restrictions, erasures, backups and restarts, shuffled.

A site changes at random. The workspace hears of each change at once, late, twice or never, and is
given the site's exports in any order. After each step it must agree with `Model`.
WHOKNOWS_TEST_SEEDS=100 tries more orders.
"""

import base64
import copy
import json
import os
import random
import re
import time

import polars as pl
import pytest

from tests.dispatch.forum import EAGER
from tests.receivers import http_receiver
from tests.store.model import Model
from tests.store.traces import traces
from whoknows.api.operating import backups, people, posting
from whoknows.api.operating.importing import import_posts
from whoknows.api.operating.service import Service
from whoknows.data.posts import RECORD_TYPES, Person, Question
from whoknows.data.times import SECOND, from_micros, micros
from whoknows.dispatch.settings.file import update_settings
from whoknows.store.workspace import Workspace

SEEDS, STEPS = int(os.environ.get("WHOKNOWS_TEST_SEEDS", "3")), 70
START, STEP = micros("2025-03-03"), 600 * SECOND
ASKERS, HELPERS, EXPERTS = ("ask-0", "ask-1"), ("help-0", "help-1"), ("expert-0", "expert-1")
WEIGHTS = {"ask": 5, "reply": 4, "edit": 3, "hide": 3, "delete": 2, "deliver_late": 4}
WEIGHTS |= {"export": 2, "load": 3, "erase": 0.5, "back_up": 1, "restore": 0.7, "restart": 1}


class Machine:
    def __init__(self, seed, folder, receiver):
        self.random, self.folder, self.receiver = random.Random(seed), folder, receiver
        self.now, self.model, self.path = 0, Model(), folder / "first"
        self.site, self.events, self.exports, self.backups = {}, [], [], []
        self.told, self.due, self.messages = set(), set(), 0
        Workspace(self.path, create=True).put(Person(id=one) for one in ASKERS + HELPERS + EXPERTS)
        policy = EAGER | {"per_day": 999, "per_week": 999}
        policy |= {"allow": list(EXPERTS), "experts": {"tea": list(EXPERTS)}}
        delivery = {"send": True, "channels": ["webhook"], "question_url": "https://a.test/{id}"}
        addresses = {"webhook": {"url": receiver.url}, "server": {"public_url": "https://b.test"}}
        update_settings(self.path, {"policy": policy, "delivery": delivery} | addresses)
        self.restart()

    def clock(self):
        return START + self.now * STEP

    def step(self):
        self.now += 1
        getattr(self, self.random.choices(list(WEIGHTS), WEIGHTS.values())[0])()
        self.check_stored()
        self.check_visible()
        self.check_sent()

    def text(self, key):
        return f"Green tea leaves zq{key}x{self.now}"

    def pick(self, prefix=""):
        living = [
            k for k, post in self.site.items() if k.startswith(prefix) and not post["deleted"]
        ]
        return self.random.choice(living) if living else None

    def change(self, key, fields):
        """Change the site, which tells the workspace two times in three."""
        self.site[key] = self.site.get(key, {"deleted": False, "visibility": "public"}) | fields
        self.events.append((key, fields))
        if self.random.random() < 2 / 3:
            self.deliver(key, fields)

    def deliver(self, key, fields):
        workspace, kind = self.service.workspace, "question" if key[0] == "q" else "answer"
        is_new = key not in self.model.posts
        if fields.get("deleted"):
            for post in posting.find(workspace, key):
                posting.delete(workspace, post)
            posting.delete_in_advance(workspace, key, kind)
            self.model.delete(key)
        else:
            if is_new and "created_at" in fields and (key in self.model.deleted or self.now % 2):
                self.service.community.observe(RECORD_TYPES[kind](id=key, **fields))
            else:
                posting.save(workspace, kind, key, fields, from_micros(self.clock()))
            self.model.post(key, fields, self.now)
        if is_new and kind == "question" and self.model.is_open(key) and self.model.sending:
            self.due = {(key, person) for person in set(EXPERTS) - self.model.erased}

    def create(self, key, authors, **fields):
        origin = {"author": self.random.choice(authors), "created_at": from_micros(self.clock())}
        self.change(key, origin | fields)

    def ask(self):
        key, staff = f"q{self.now}", {"visibility": "staff"} if self.random.random() < 0.3 else {}
        self.create(key, ASKERS, title=self.text(key), tags=["tea"], **staff)

    def reply(self):
        if question := self.pick("q"):
            self.create(
                f"a{self.now}", HELPERS, question_id=question, body=self.text(f"a{self.now}")
            )

    def edit(self):
        if key := self.pick():
            self.change(key, {"title" if key[0] == "q" else "body": self.text(key)})

    def hide(self):
        if key := self.pick("q"):
            other = "staff" if self.site[key]["visibility"] == "public" else "public"
            self.change(key, {"visibility": other})

    def delete(self):
        if key := self.pick():
            self.change(key, {"deleted": True})

    def deliver_late(self):
        """Deliver an event again, or for the first time, and often one of a deleted post."""
        of_deleted = [event for event in self.events if event[0] in self.model.deleted]
        if events := self.random.choice([self.events, of_deleted]) or self.events:
            self.deliver(*self.random.choice(events))

    def export(self):
        rows = copy.deepcopy(self.site)
        for key, row in rows.items():
            if key[0] == "a" or self.random.random() < 0.2:
                row["visibility"] = None
        if any(key[0] == "q" and not row["deleted"] for key, row in rows.items()):
            self.exports.append((rows, self.now))

    def load(self):
        if self.exports:
            rows, exported = self.random.choice(self.exports)
            shared = {"updated_at": from_micros(START + exported * STEP), "question_id": None}
            table = pl.DataFrame([shared | row | {"id": key} for key, row in rows.items()])
            import_posts(table, workspace=self.path, site="tea.example")
            self.model.load(rows, exported, self.now)

    def erase(self):
        person = self.random.choice(ASKERS + HELPERS + EXPERTS[:1])
        people.forget(person, workspace=self.path)
        self.model.erased.add(person)

    def back_up(self):
        backups.backup(file := self.folder / f"{self.now}.zip", workspace=self.path)
        self.backups.append((file, copy.deepcopy((self.model, self.told))))

    def restore(self):
        if self.backups:
            file, saved = self.random.choice(self.backups)
            self.path = self.folder / f"restored-{self.now}"
            backups.restore(file, workspace=self.path)
            self.model, self.told = copy.deepcopy(saved)
            self.model.sending = False
            self.service = Service(self.path, clock=self.clock)

    def restart(self):
        update_settings(self.path, {"delivery": {"send": True}})
        self.service, self.model.sending = Service(self.path, clock=self.clock), True

    def check_stored(self):
        history = self.service.workspace.history()
        questions = history.questions.select("id", "author", "title", "visibility").collect()
        answers = history.answers.select("id", "author", "body", visibility=None).collect()
        rows = [(key, tuple(rest)) for key, *rest in questions.rows() + answers.rows()]
        assert dict(rows) == self.model.stored() and len(rows) == len(dict(rows))
        gone = [f"zq{key}x" for key in self.model.deleted] + [*self.model.erased - set(EXPERTS)]
        assert not traces(self.path, *gone)

    def check_visible(self):
        routing = self.service.community.recommend(Question(title="Green tea leaves", tags=["tea"]))
        assert self.model.erased.isdisjoint(person.id for person in routing.people)
        stored = [one.reasons for one in self.service.ledger.invitations()]
        self.check_quotes([stored, [person.reasons for person in routing.people]])

    def check_quotes(self, value):
        for key in re.findall(r"zq(\w\d+)x", json.dumps(value)):
            assert key in self.model.posts
            assert self.model.is_public(self.model.posts[key].get("question_id", key))

    def check_sent(self):
        self.service.step()
        payloads, sent = self.receiver.payloads, set()
        self.receiver.requests.clear()
        assert self.model.sending or not payloads
        for payload in payloads:
            self.check_quotes(payload)
            assert payload["person"]["id"] in set(EXPERTS) - self.model.erased
            if payload["type"] == "invitation":
                sent.add((payload["question"]["id"], payload["person"]["id"]))
        assert sent >= self.due and sent.isdisjoint(self.told)
        self.told, self.due, self.messages = self.told | sent, set(), self.messages + len(sent)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_order_of_events_agrees_with_the_model(seed, tmp_path, monkeypatch):
    monkeypatch.setenv("WHOKNOWS_WEBHOOK_SECRET", f"whsec_{base64.b64encode(bytes(24)).decode()}")
    with http_receiver() as receiver:
        machine = Machine(seed, tmp_path, receiver)
        monkeypatch.setattr(time, "time_ns", lambda: machine.clock() * 1000)
        for _ in range(STEPS):
            machine.step()
    assert machine.messages
