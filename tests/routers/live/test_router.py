from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from whoknows.data.history import History
from whoknows.data.posts import Answer, Deletion, Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import micros
from whoknows.evaluation.comparison import compare
from whoknows.evaluation.protocols import Trial
from whoknows.routers.live.lookups import feed
from whoknows.routers.live.router import HandoffRouter, LiveRouter
from whoknows.routers.registry import create_router

START = datetime(2024, 1, 1, tzinfo=UTC)


def specialists(subjects, rounds=8):
    """Each person answers only questions made from their own keyword arguments."""
    for turn in range(rounds):
        for place, (person, subject) in enumerate(subjects.items()):
            at, name = START + timedelta(days=turn, minutes=place), f"{turn}-{place}"
            yield Question(id=name, author=f"asker-{name}", created_at=at, **subject)
            yield Answer(
                id=name, question_id=name, author=person, created_at=at + timedelta(hours=1)
            )


@pytest.mark.parametrize(
    ("field", "known", "asked"),
    [
        ("tags", ["git", "sql", "css"], ["git", "sql", "css"]),
        ("category", ["Billing", "Login", "Mobile"], ["billing", "Login", "MOBILE"]),
        (
            "title",
            ["Rebasing branches", "Slow queries", "Centering boxes"],
            ["rebasing?", "a slow query", "centering"],
        ),
        (
            "title",
            ["数据库索引很慢", "网页样式错乱", "证书过期报错"],
            ["如何优化数据库索引", "样式错乱怎么办", "证书过期了"],
        ),
        (
            "body",
            ["Сервер падает", "Принтер молчит", "Пароль забыт"],
            ["сервер", "ПРИНТЕР", "пароль"],
        ),
    ],
)
def test_one_kind_of_evidence_is_enough(fitted, field, known, asked):
    others = {f"other{n}": {field: f"filler{n}x{n}"[::-1]} for n in range(12)}
    router = fitted(specialists({f"p{n}": {field: v} for n, v in enumerate(known)} | others))
    best = [router.route(Question(**{field: value}), 1).people[0].id for value in asked]
    assert best == ["p0", "p1", "p2"]


def test_a_person_is_recommended_from_their_first_answer(posts, fitted):
    router, at = fitted(posts), posts[-1].created_at
    router.observe(Question(id="new", title="Feeding axolotls", tags=["axolotl"], created_at=at))
    router.observe(Answer(id="first", question_id="new", author="newcomer", created_at=at))
    people = router.route(Question(title="Housing axolotls", tags=["axolotl"]), 3).people
    newcomer = next(expert for expert in people if expert.id == "newcomer")
    assert "wrote 1 answer on axolotl" in newcomer.reasons
    assert (newcomer.answers, newcomer.last_active) == (1, at)


def test_a_questions_own_answers_never_affect_its_ranking(posts, fitted):
    router, at = fitted(posts), posts[-1].created_at
    question = Question(id="new", author="7", title="Slow sql", tags=["sql"], created_at=at)
    before = router.route(question).people
    router.observe(replace(question, accepted_id="a0", accepted_at=at))
    for number, person in enumerate(["stranger", before[-1].id]):
        router.observe(Answer(id=f"a{number}", question_id="new", author=person, created_at=at))
    after = router.route(question).people
    assert [expert.id for expert in after] == [expert.id for expert in before]
    assert [e.score for e in after] == pytest.approx([e.score for e in before], abs=1e-4)
    assert "stranger" in [e.id for e in router.route(Question(tags=["sql"]), 100).people]


def test_reasons_state_true_counts_and_quote_only_public_titles(fitted):
    subjects = {
        "open": {"title": "Rotating certificates", "tags": ["tls"]},
        "staff": {"title": "Rotating leaked certificates", "tags": ["tls"], "visibility": "staff"},
    } | {f"other{n}": {"title": "Something else", "tags": [f"t{n}"]} for n in range(8)}
    records = [
        replace(post, accepted_id=post.id) if isinstance(post, Question) and post.id < "3" else post
        for post in specialists(subjects, rounds=6)
    ]
    router, question = fitted(records), Question(title="Rotating certificates", tags=["tls"])
    reasons = {expert.id: expert.reasons for expert in router.route(question, 2).people}
    assert "wrote 6 answers on tls, 3 accepted" in reasons["open"]
    assert reasons["open"][0] == "answered the similar “Rotating certificates”"
    assert "leaked" not in str(reasons)
    for turn in range(6):
        router.observe(Deletion(kind="question", id=f"{turn}-0"))
    assert b"Rotating" not in router.saved()[1]["titles_content"].tobytes()


def test_an_allow_list_reaches_people_beyond_the_shortlist(fitted):
    crowd = {f"p{n}": {"tags": ["busy"]} for n in range(700)}
    router = fitted(specialists({"early": {"tags": ["other"]}} | crowd, rounds=1))
    question = Question(tags=["busy"])
    assert "early" not in [expert.id for expert in router.route(question, 100).people]
    assert [expert.id for expert in router.route(question, only=["early"]).people] == ["early"]


def test_the_chance_that_anyone_answers_follows_from_each_persons(posts, fitted):
    routing = fitted(posts).route(Question(tags=["postgres"]), 5)
    chances = np.array([expert.probability for expert in routing.people])
    assert ((chances > 0) & (chances < 1)).all()
    assert routing.any_answer == pytest.approx(1 - np.prod(1 - chances))


@pytest.mark.parametrize("lacking", [[], ["tags"], ["title"], ["accepted_id", "score"]])
def test_the_shipped_weights_beat_counting_recent_answers(history, lacking):
    tables = (table.drop(lacking, strict=False) for table in history.tables().values())
    timeline = Timeline.of(History.of(*tables))
    trial = Trial(timeline, micros("2024-08-01"), timeline.now, truth_kind="any")
    runs = {"live": trial.run(LiveRouter()), "recent": trial.run(create_router("recent"))}
    mrr = dict(compare(trial, runs).select("model", "mrr").rows())
    assert mrr["live"] > 1.05 * mrr["recent"]


def test_a_persons_chance_is_the_same_however_they_are_asked_for(fitted):
    crowd = {f"p{n}": {"tags": ["busy", f"t{n % 9}"], "title": f"w{n % 13}x"} for n in range(300)}
    router, at = fitted(specialists(crowd, rounds=2)), START + timedelta(days=3)
    question = Question(id="new", title="w1x", tags=["busy", "t1"], created_at=at)
    router.observe(question)
    everyone = {expert.id: expert.probability for expert in router.route(question, 300).people}
    first, *_, last = everyone
    for people in (router.route(question, 5).people, router.route(question, only=[last]).people):
        assert [e.probability for e in people] == pytest.approx(
            [everyone[e.id] for e in people], rel=1e-4
        )
    for person in (first, last):
        assert dict(feed(router, person, 9, 1))["new"] == pytest.approx(everyone[person], rel=1e-3)


@pytest.mark.parametrize("where", ["title", "body", "reply"])
def test_a_rare_name_leads_to_whoever_wrote_about_it(posts, fitted, where):
    at, text = posts[-1].created_at - timedelta(days=30), "We have released libzorblax today"
    own = {"id": "new", "author": "zoe", "created_at": at}
    written = {
        "title": Question(title=text, **own),
        "body": Question(title="News", body=text, **own),
        "reply": Answer(question_id=posts[0].id, body=text, **own),
    }
    router = fitted([*posts, written[where]])
    people = router.route(Question(title="Why does libzorblax crash on start?"), 3).people
    assert any(one.id == "zoe" and "libzorblax" in one.reasons[0] for one in people)
    assert "zoe" not in [
        one.id for one in router.route(Question(title="Why does it crash?")).people
    ]


def test_hand_offs_go_to_whom_the_regular_calls_in(fitted):
    records = list(specialists({f"other{n}": {"title": f"Filler w{n}x"} for n in range(12)}))
    for turn in range(12):
        at, (title, person) = (
            START + timedelta(hours=15 * turn),
            [("Kafka lag", "kay"), ("Helm chart", "hal")][turn % 2],
        )
        records += [
            Question(id=f"q{turn}", author=f"u{turn}", title=title, created_at=at),
            Answer(
                id=f"r{turn}",
                question_id=f"q{turn}",
                author="regular",
                created_at=at + timedelta(minutes=5),
                mentions=[person],
            ),
            Answer(
                id=f"s{turn}",
                question_id=f"q{turn}",
                author=person,
                created_at=at + timedelta(hours=2),
            ),
        ]
    router, question = fitted(records), Question(title="More Kafka lag")
    handoffs = router.route(question, 3).handoffs
    assert handoffs[0].id == "kay"
    assert handoffs[0].handoff_probability > 3 * handoffs[1].handoff_probability
    assert HandoffRouter.sharing(router).route(question, 3).people == handoffs
    told = router.route(replace(question, mentions=["kay"]), 3)
    assert "kay" in [one.id for one in told.people]
    assert "kay" not in [one.id for one in told.handoffs]


def test_a_batch_on_several_threads_equals_its_questions_one_by_one(posts, fitted, monkeypatch):
    monkeypatch.setenv("WHOKNOWS_THREADS", "3")
    router, questions = fitted(posts[:500]), [post for post in posts if isinstance(post, Question)]
    assert router.route_many(questions[-110:], 4) == [router.route(q, 4) for q in questions[-110:]]
