"""A simple model of what a workspace stores, in plain dictionaries. Times are step numbers."""

from dataclasses import dataclass, field


@dataclass
class Model:
    posts: dict = field(default_factory=dict)  # id -> fields
    ages: dict = field(default_factory=dict)  # id -> the time of the stored copy
    early: dict = field(default_factory=dict)  # id -> edits that wait for their post
    made_public: dict = field(default_factory=dict)  # id -> time
    deleted: set = field(default_factory=set)
    erased: set = field(default_factory=set)
    latest_export: int = 0
    sending: bool = True

    def post(self, key, fields, now):
        if key in self.deleted:
            return
        if key not in self.posts and "created_at" not in fields:
            self.early[key] = self.early.get(key, {}) | fields
            return
        old = self.posts.get(key)
        new = (old or {"visibility": "public"}) | fields | self.early.pop(key, {})
        if old is None or self.shown(new) != self.shown(old):
            self._store(key, new, now)

    def delete(self, key):
        self.deleted.add(key)
        self.posts.pop(key, None)

    def load(self, rows, exported, now):
        """Import an export. A blank visibility is None."""
        later = exported > self.latest_export
        for key, row in rows.items():
            if row["deleted"]:
                self.delete(key)
            if key in self.deleted:
                continue
            old, said = self.posts.get(key), row["visibility"]
            wins = old is None or exported >= max(self.ages[key], self.latest_export)
            visibility = old["visibility"] if old else "public"
            restricts = said == "staff" and self.made_public.get(key, -1) < exported
            if restricts or (said == "public" and wins and later):
                visibility = said
            age = exported if wins else self.ages[key]
            self._store(key, (row if wins else old) | {"visibility": visibility}, age)
            if key in self.early:
                self.post(key, {}, now)
        self.latest_export = max(self.latest_export, exported)

    def _store(self, key, fields, time):
        if key in self.posts and (self.posts[key]["visibility"], fields["visibility"]) == LIFTED:
            self.made_public[key] = time
        self.posts[key], self.ages[key] = fields, time

    def shown(self, post):
        """The author, text and audience that a stored post reads with."""
        erased = post["author"] in self.erased
        author = None if erased else post["author"]
        if "question_id" not in post:
            return author, post["title"], post["visibility"]
        return author, None if erased or post["question_id"] in self.deleted else post["body"], None

    def stored(self):
        return {key: self.shown(post) for key, post in self.posts.items()}

    def is_public(self, key):
        return key in self.posts and self.posts[key]["visibility"] == "public"

    def is_open(self, key):
        return self.is_public(key) and all(p.get("question_id") != key for p in self.posts.values())


LIFTED = ("staff", "public")
