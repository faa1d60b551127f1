"""`released_router` is what version 1 saved for `RECORDS`, without the arrays that are not read."""

from pathlib import Path

from whoknows.data.posts import Answer, Person, Question
from whoknows.routers.live.router import LiveRouter

RECORDS = [
    Question(
        id="1",
        author="al",
        title="Slow joins",
        tags=["sql"],
        created_at="2023-01-01",
        accepted_id="a",
    ),
    Answer(id="a", question_id="1", author="bo", created_at="2023-01-02", score=3),
    Question(
        id="2", author="bo", title="Broken grids", tags=["css", "web"], created_at="2024-01-01"
    ),
    Answer(id="b", question_id="2", author="cy", created_at="2024-01-02"),
    Person(id="bo", name="Bo"),
]


def test_a_router_saved_by_the_release_routes_as_a_new_fit_does(fitted):
    loaded = LiveRouter.load(Path(__file__).parent / "released_router")
    question = Question(title="More slow joins", tags=["sql"], created_at="2024-02-01")
    assert loaded.route(question) == fitted(RECORDS).route(question)
    assert len(loaded.route(question).people) == 3
