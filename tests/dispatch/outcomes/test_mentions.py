from whoknows.data.history import History
from whoknows.data.posts import Answer, Comment, Person, Question
from whoknows.data.times import DAY, from_micros
from whoknows.dispatch.outcomes.mentions import mention_rows


def test_a_mention_of_someone_not_yet_there_is_an_invitation_with_an_outcome():
    def post(kind, day, author, *mentions):
        at, key = from_micros(int(day * DAY)), f"{author}{day}"
        return kind(id=key, question_id="q", author=author, created_at=at, mentions=mentions)

    records = [
        Person(id="bot", bot=True),
        Question(id="q", author="asker", created_at=from_micros(0), mentions=["came", "bot"]),
        post(Answer, 1, "came", "asker", "late"),
        post(Comment, 2, "asker", "came", "reviewer", "late"),
        post(Answer, 3, "bot", "by a bot"),
        post(Answer, 4, "reviewer"),
        post(Answer, 6, "late", "too soon to say"),
    ]
    assert mention_rows(History.from_records(records)).select("person", "label").rows() == [
        ("came", 1),
        ("late", 0),
        ("reviewer", 1),
        ("too soon to say", None),
    ]
    assert mention_rows(History.of()).is_empty()
