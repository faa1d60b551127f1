"""Every feature against a slow, obvious version that reads the records themselves.

The community is small enough that no list is read only in part.
"""

import math
import re
from collections import Counter, defaultdict
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pytest

from whoknows.data.posts import Answer, Question
from whoknows.data.times import DAY, HOUR, micros
from whoknows.routers.live.features.shortlist import NAMES
from whoknows.routers.live.state import terms, tokens

HALF_LIVES = [HOUR * hours for hours in (1, 6, 36, 120, 336, 1080, 2880, 17280)]
POOL_SPANS = (2, 4, 6, 7)


def words(text):
    found = re.findall(r"\w\w+", (text or "").lower())
    return list(dict.fromkeys(re.sub(r"(?<=..[^s])s$", "", word) for word in found))


def labels(question):
    folders = {path.rsplit("/", up)[0] for path in question.paths for up in range(3)}
    return [("tag", tag) for tag in question.labels] + [("path", path) for path in folders]


def word_weights(post):
    if not isinstance(post, Question):
        return dict.fromkeys(words(post.body), 1)
    return dict.fromkeys(words(post.title), 2) | dict.fromkeys(
        [word for word in words(post.body) if word not in words(post.title)], 1
    )


def at(post):
    return micros(post.created_at)


class Tie(NamedTuple):
    person: str
    role: str
    at: int
    weights: dict


class Reference:
    def __init__(self, posts, question, people):
        self.question, self.now, self.people = question, at(question), people
        self.questions = {post.id: post for post in posts if isinstance(post, Question)}
        self.messages = [post for post in posts if not isinstance(post, Question)]
        self.thread, first = defaultdict(list), {}
        for message in self.messages:
            self.thread[message.question_id].append(message)
            if isinstance(message, Answer) and message.author != self.of(message).author:
                first.setdefault((message.question_id, message.author), message)
        self.answers = list(first.values())
        self.lists = {
            "questions": list(self.questions.values()),
            "messages": self.messages,
            "answers": self.answers,
        }

    def of(self, message):
        return self.questions[message.question_id]

    def own(self, person, kind):
        return [post for post in self.lists[kind] if post.author == person]

    def days(self, post):
        return 3000 if post is None else (self.now - at(post)) / DAY

    def winner(self, question):
        for reply in self.thread[question.id]:
            if reply.id == question.accepted_id and at(reply) + 2 * DAY < self.now:
                return reply.author
        return None

    # What each person has done, as (time, amount) by kind.

    @cached_property
    def events(self):
        found = {person: defaultdict(list) for person in self.people}
        for person, own in found.items():
            for kind in self.lists:
                own[kind] = [(at(post), 1) for post in self.own(person, kind)]
            own["active_days"] = list({t // DAY: (t, 1) for t, _ in own["messages"]}.values())
            for answer in self.own(person, "answers"):
                delay, winner = at(answer) - at(self.of(answer)), self.winner(self.of(answer))
                score = max(answer.score or 0, 0) * (at(answer) + 2 * DAY < self.now)
                amounts = {"fresh": delay < DAY, "quick": delay < HOUR}
                amounts |= {"delay": math.log1p(60 * delay / HOUR), "won": winner == person}
                amounts |= {"lost": winner not in (None, person), "praise": math.log1p(score)}
                for kind, amount in amounts.items():
                    own[kind].append((at(answer), amount))
            for post in self.lists["questions"] + self.messages:
                if person in post.mentions:
                    own["mentions"].append((at(post), 1))
                    question = post if isinstance(post, Question) else self.of(post)
                    joined = [
                        at(p) for p in [question, *self.thread[question.id]] if p.author == person
                    ]
                    if not any(time <= at(post) for time in joined):
                        own["calls"].append((at(post), 1))
                        own["came"].append((at(post), bool(joined)))
        return found

    @cached_property
    def sums(self):
        found = defaultdict(lambda: np.zeros((len(self.people), len(HALF_LIVES))))
        for row, person in enumerate(self.people):
            for kind, events in self.events[person].items():
                for time, amount in events:
                    found[kind][row] += amount * 0.5 ** ((self.now - time) / np.array(HALF_LIVES))
        return found

    def activity(self):
        found, sums = {}, self.sums
        shares = {"answer": "answers", "message": "messages", "call": "calls"}
        rates = {kind: (kind, "answers") for kind in ("fresh", "quick", "delay", "praise")}
        rates |= {
            "win": ("won", "answers"),
            "loss": ("lost", "answers"),
            "coming": ("came", "calls"),
        }
        for span in range(len(HALF_LIVES)):
            found |= {f"{kind}.{span}": values[:, span] for kind, values in sums.items()}
            for name, kind in shares.items():
                found[f"{name}_share.{span}"] = sums[kind][:, span] / (
                    sums[kind][:, span].sum() + 1
                )
            for name, (kind, base) in rates.items() if span > 5 else ():
                usual = sums[kind][:, span].sum() / sums[base][:, span].sum()
                found[f"{name}_rate.{span}"] = (sums[kind][:, span] / usual + 3) / (
                    sums[base][:, span] + 3
                )
        for kind in ("won", "praise", "messages", "quick"):
            found[f"site_rate.{kind}"] = sums[kind][:, 5].sum() / (sums["answers"][:, 5].sum() + 1)
        answers = [self.own(person, "answers")[::-1] + [None] * 12 for person in self.people]
        for back in range(12):
            found[f"days_since_answer.{back}"] = np.array([self.days(own[back]) for own in answers])
        ages = [
            list(map(self.days, self.own(p, "questions") + self.own(p, "messages")))
            for p in self.people
        ]
        return found | {
            "days_since_post": list(map(min, ages)),
            "days_since_first": list(map(max, ages)),
            "all_answers": [len(self.own(person, "answers")) for person in self.people],
            "all_questions": [len(self.own(person, "questions")) for person in self.people],
            "overdue.weeks": found["days_since_answer.0"] * sums["answers"][:, 5] / 45,
            "overdue.years": found["days_since_answer.0"] * sums["answers"][:, 7] / 720,
        }

    def rhythm(self):
        def hours(person, whose):
            """Each counted hour with its weight, which is as of the person's last event."""
            last = max(time for events in self.events[person].values() for time, _ in events)
            if whose == "written":
                latest = {at(m) // HOUR: at(m) for m in self.own(person, "messages")}
                return [(hour, 0.5 ** ((last - t) / (120 * DAY))) for hour, t in latest.items()]
            answers = self.own(person, "answers")
            return [
                (at(self.of(a)) // HOUR, 0.5 ** ((last - at(a)) / (720 * DAY))) for a in answers
            ]

        windows = [("written", 24, 0.3, 0.9, 0.3), ("written", 24, 1.5, 1.8, 0.6)]
        windows += [
            ("written", 24, 6, 3, 1),
            ("written", 168, 1, 3, 0.5),
            ("written", 168, 8, 10, 1.5),
        ]
        windows += [("asked", 24, 0, 1.3, 1)]
        found = {}
        for which, (whose, period, centre, width, prior) in enumerate(windows):
            within, posts = np.zeros((2, len(self.people)))
            for row, person in enumerate(self.people):
                for hour, weight in hours(person, whose):
                    gap = math.remainder(hour - self.now // HOUR - centre, period) / width
                    within[row] += weight * math.exp(-gap * gap / 2)
                    posts[row] += weight
            found[f"rhythm.{which}"] = (within + prior) / (
                posts * within.sum() / posts.sum() + prior
            )
        found["same_hour"] = [
            sum(
                1 / (1 + days / 7) / (1 + (math.remainder(24 * days + 0.75, 24) / 1.5) ** 2)
                for days in map(self.days, (self.own(person, "answers")[::-1] + [None] * 12)[:12])
            )
            for person in self.people
        ]
        return found

    # How alike each earlier thread and message is.

    def users(self, term):
        has = labels if isinstance(term, tuple) else word_weights
        questions = [post for post in self.lists["questions"] if term in has(post)]
        return questions, [m for m in self.messages if has is word_weights and term in has(m)]

    def idf(self, term):
        questions, messages = map(len, self.users(term))
        shares = (
            (questions + 0.5) / (len(self.questions) + 1.5),
            messages / (len(self.messages) + 1),
        )
        return -math.log(max(shares))

    @cached_property
    def read(self):
        """The weight, idf and number of uses of each term whose posts are looked up."""
        found = {}
        for term, factor in (
            dict.fromkeys(labels(self.question), 1) | word_weights(self.question)
        ).items():
            idf, uses = self.idf(term), sum(map(len, self.users(term)))
            if uses and (
                isinstance(term, tuple)
                or math.exp(-idf) < (0.5 if factor > 1 else 0.2)
                or uses < 20
            ):
                found[term] = factor * idf, idf, uses
        return found

    @cached_property
    def lengths(self):
        idfs = {word: self.idf(word) for word in word_weights(self.question)}
        length = math.hypot(
            *(factor * idfs[w] for w, factor in word_weights(self.question).items())
        )
        return length, math.hypot(*idfs.values()) / math.sqrt(len(idfs))

    def by_words(self, post):
        (length, mean_idf), own = self.lengths, word_weights(post)
        shared = [(own[word], *self.read[word]) for word in own if word in self.read]
        post_length = mean_idf * math.sqrt(sum(factor**2 for factor in own.values()) + 12)
        cosine = (
            sum(factor * weight * idf for factor, weight, idf, _ in shared) / length / post_length
        )
        return {"words": cosine, "rare": sum((w / length) ** 2 / uses for _, w, _, uses in shared)}

    @cached_property
    def matches(self):
        known = {
            term: weight for term, (weight, *_) in self.read.items() if isinstance(term, tuple)
        }
        total, count = sum(known.values()), len(labels(self.question))
        found = {key: defaultdict(float, self.by_words(q)) for key, q in self.questions.items()}
        for term, weight in known.items():
            for back, question in enumerate(self.users(term)[0][::-1]):
                fit = math.sqrt(count / max(count, len(labels(question))))
                found[question.id]["labels"] += weight / total * fit
                found[question.id]["latest"] += weight / total / (1 + back)
        for back, question in enumerate(self.own(self.question.author, "questions")[::-1][:24]):
            found[question.id]["own"] = 1 / (1 + back)
        for back, answer in enumerate(self.own(self.question.author, "answers")[::-1][:24]):
            found[answer.question_id]["joined"] = 1 / (1 + back)
        for key, match in found.items():
            match["discussion"] = max(
                (self.by_words(m)["words"] for m in self.thread[key]), default=0
            )
            near = (
                0.4 * min(total / 3, 1) * match["labels"] + match["words"] + match["discussion"] / 2
            )
            match["near"] = near * (3 + 180 / (180 + self.days(self.questions[key]))) / 4
        return {key: match for key, match in found.items() if any(match.values())}

    @cached_property
    def ties(self):
        found = []
        for key, match in self.matches.items():
            question, seen, wrote = self.questions[key], set(), {}
            for post in [question, *self.thread[key]]:
                if post is question or post in self.answers:
                    won = post is not question and post.author == self.winner(question)
                    role = "asked" if post is question else "answered"
                    found.append(Tie(post.author, role, at(post), match | {"is_won": won}))
                seen.add(post.author)
                found += [Tie(p, "called", at(post), match) for p in post.mentions if p not in seen]
                seen.update(post.mentions)
                if post is not question and (own := self.by_words(post))["words"]:
                    tie = Tie(
                        post.author, "wrote", at(post), defaultdict(float, own, near=own["words"])
                    )
                    wrote.setdefault(post.author, []).append(tie)
            found += [max(ties, key=lambda tie: tie.weights["words"]) for ties in wrote.values()]
        return found

    def pooled(self, name):
        role, channel, form, span = name.split(".")
        base, power = re.fullmatch(r"(\D+)(\d?)", channel).groups()

        def weights(span):
            found = defaultdict(list)
            for tie in self.ties:
                own = tie.weights
                special = {
                    "won": own["near"] ** 3 * own.get("is_won", 0),
                    "any_own": own["own"] > 0,
                }
                weight = special[base] if base in special else own[base] ** int(power or 1)
                age = (self.now - tie.at) // (6 * HOUR) * 6 * HOUR
                if tie.role == role:
                    found[tie.person].append(weight * 0.5 ** (age / HALF_LIVES[POOL_SPANS[span]]))
            return [np.array(found[person]) for person in self.people]

        sums, longest = (
            np.array([own.sum() for own in weights(int(span))]),
            np.concatenate(weights(3)),
        )
        total = sums.sum() + longest.sum() / 1000 + 1e-20
        effective = total * longest.sum() / (np.square(longest).sum() + 1e-30)
        answers = self.sums["answers"][:, POOL_SPANS[int(span)]]
        share, usual = sums / total, answers / answers.sum()
        lift = (effective * share + 1) / (effective * usual + 1)
        forms = {"count": sums, "share": share, "lift": lift}
        return (forms | {"leader": share @ share, "overlap": share @ usual})[form]

    def affinity(self):
        def bucket(term):
            if not isinstance(term, tuple):
                return terms.bucket_of.py_func(int(tokens.message_words([term]).keys[0]))
            keys = (
                terms.tag_keys([term[1]], [0]) if term[0] == "tag" else terms.path_keys([term[1]])
            )
            return terms.bucket_of.py_func(keys[0])

        def counted(question):
            spelt = tokens.question_words([question.title], [question.body])
            keys = spelt.keys[: len(words(question.title)) + 16].tolist()
            buckets = [*map(bucket, labels(question)), *map(terms.bucket_of.py_func, keys)]
            return np.bincount(buckets, minlength=2 * terms.BUCKETS)

        vectors = defaultdict(lambda: np.zeros(2 * terms.BUCKETS))
        for term, (weight, *_) in self.read.items():
            vectors["own"][bucket(term)] += math.sqrt(weight) / 2
        edge = math.floor(400 * sorted(m["near"] for m in self.matches.values())[-32:][0]) / 400
        for key, match in self.matches.items():
            own = counted(self.questions[key])
            vectors["neighbours"] += 16 * match["near"] ** 2 * own * (match["near"] >= edge)
            vectors["asker"] += (match["own"] + match["joined"] / 2) * own
        counts, found = np.zeros((len(self.people), 2 * terms.BUCKETS)), {}
        for row, person in enumerate(self.people):
            for answer in (answers := self.own(person, "answers")):
                weight = int(32 / (1 + (at(answers[-1]) - at(answer)) / (720 * DAY)))
                counts[row] += weight * counted(self.of(answer))
        for part, prior, half in (("labels", 32, 0), ("words", 64, 1)):
            own = np.split(counts, 2, axis=1)[half]
            expected = np.outer(own.sum(axis=1), own.sum(axis=0)) / (own.sum() + 1)
            affinity = np.sqrt((own + prior) / (expected + prior)) - 1
            mean = affinity @ own.sum(axis=0) / (own.sum() + 1)
            for name, whole in vectors.items():
                vector = np.split(whole, 2)[half]
                spread = math.sqrt(vector.sum() + 1) if name == "own" else (vector.sum() + 1) / 2
                centred = (affinity - mean[:, None]) @ vector
                found[f"affinity.{part}.{name}"] = np.exp(np.arcsinh(3 * centred / spread))
            found[f"affinity.{part}.mean"] = np.exp(np.arcsinh(8 * mean))
            found[f"affinity.{part}.spread"] = np.sqrt(np.square(affinity).sum(axis=1) + 1)
        return found

    def retrieval(self):
        sums = defaultdict(Counter)
        for kind, depth, weight in (
            ("questions", 32, 0.1),
            ("messages", 128, 0.2),
            ("answers", 512, 1),
        ):
            for back, post in enumerate(self.lists[kind][::-1][:depth]):
                sums["lately"][post.author] += weight / (64 + back)
        posted = {post.author for post in self.lists["questions"] + self.messages}
        for person, role, time, own in (tie for tie in self.ties if tie.person in posted):
            lately, near = 10 / (10 + (self.now - time) / DAY), own["near"]
            sums[role][person] += near**3 * (
                1 + own["is_won"] if role == "answered" else lately + 0.1
            )
            sums["near_lately"][person] += (
                near * (near + own["latest"]) * lately * (role == "answered")
            )
            sums["rare"][person] += own["rare"]
            sums["known"][person] += (own["own"] + 0.3 * own["joined"]) * (lately + 0.1)
        sums["known"].update(dict.fromkeys(self.question.mentions, 10))
        raw = {
            name: np.array([own[person] for person in self.people]) for name, own in sums.items()
        }
        weights = {"answered": 1, "near_lately": 1.5, "wrote": 0.5, "called": 0.2, "asked": 0.1}
        apt = sum(
            weight * raw[name] / (sums[name].total() + 1e-9) for name, weight in weights.items()
        )
        apt, active = apt + 0.2 * raw["rare"], raw["lately"] / sums["lately"].total()
        score = 0.7 * active + apt + 3 * np.sqrt(active * apt) + 0.03 * raw["known"]
        return {"retrieval_score": score, "lately": raw["lately"] / raw["lately"].sum()}

    def context(self):
        def within(posts, days):
            return sum(self.days(post) <= days for post in posts)

        question, answered = self.question, within(self.answers, 30)
        joined = np.array([within(self.own(person, "answers"), 90) for person in self.people])
        asked = self.own(question.author, "questions")
        return {
            "regular_rank": [1 + (joined > own).sum() if own else 100 for own in joined],
            "mentioned_here": [3 * (person in question.mentions) for person in self.people],
            "size.tags": len(question.labels),
            "size.title": len(words(question.title)),
            "size.body": len(word_weights(question)) - len(words(question.title)),
            "rarest_tag": max(
                self.idf(("tag", tag)) for tag in question.tags if ("tag", tag) in self.read
            ),
            "best_nearness": max(match["near"] for match in self.matches.values()),
            "best_words": max(match["words"] for match in self.matches.values()),
            "asker_questions": len(asked),
            "asker_answers": len(self.own(question.author, "answers")),
            "days_since_asker": self.days(asked[-1]),
            "site_answers": answered,
            "site_answers_per_question": (answered + 1.5)
            / (within(self.lists["questions"], 30) + 1),
        }

    @cached_property
    def features(self):
        return self.activity() | self.rhythm() | self.affinity() | self.retrieval() | self.context()


@pytest.fixture(scope="module")
def case(posts, fitted):
    """A question with some of everything, whose asker has both answered and been answered."""
    known = posts[:450]
    answered = {post.question_id for post in known if isinstance(post, Answer)}
    helped = [post for post in known if isinstance(post, Question) and post.id in answered]
    helpers = Counter(post.author for post in known if isinstance(post, Answer))
    asker = max(helped, key=lambda post: helpers[post.author]).author
    question = Question(
        title="Why does postgres break after elmdiff?",
        body="Our indexes and replication failed under zorblax and ivylint.",
        tags=["postgres", "indexes", "unheard-of"],
        paths=["src/db/log.py"],
        mentions=[next(person for person in helpers if person != asker)],
        author=asker,
        created_at=known[-1].created_at + timedelta(minutes=20),
    )
    router = fitted(known)
    listed = router.shortlist(question, router.query(question)[0])
    people = list(map(router.index.people.name, listed.people))
    return Reference(known, question, people), listed.features.copy()


@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("embedding")])
def test_a_feature_equals_its_definition(case, name):
    reference, features = case
    expected = reference.pooled(name) if name.count(".") == 3 else reference.features[name]
    expected = np.broadcast_to(expected, len(features))
    assert expected.any()
    np.testing.assert_allclose(features[:, NAMES.index(name)], expected, rtol=2e-3, atol=1e-5)
