from whoknows.data.history import History
from whoknows.data.posts import Answer, Person, Question
from whoknows.data.times import utc
from whoknows.topics.coverage import coverage

OLD, NEW = "2020-01-01", "2024-01-01"


def test_counts_by_hand():
    threads = {
        "1": (NEW, "a,b", ["ann", "ann", "bo", "asker"]),
        "2": (NEW, "a", ["ann"]),
        "3": (NEW, "a,c", ["asker", "robot"]),
        "4": (NEW, "c", []),
        "5": (OLD, "c,d", ["cy"]),
    }
    posts = [Person(id="ann", name="Ann"), Person(id="robot", bot=True)]
    for key, (at, tags, authors) in threads.items():
        posts.append(Question(id=key, author="asker", created_at=at, tags=tags))
        posts += [
            Answer(id=f"{key}.{n}", question_id=key, author=author, created_at=at)
            for n, author in enumerate(authors)
        ]
    table = coverage(History.from_records(posts), utc(NEW))
    assert table.drop("since", "until").rows() == [
        ("a", 3, 1, 1, 3, 2, 0, "ann", "Ann", 2, 2 / 3),
        ("c", 2, 2, 1, 0, 0, 1, None, None, 0, None),
        ("b", 1, 0, 0, 2, 2, 0, "ann", "Ann", 1, 1 / 2),
    ]
