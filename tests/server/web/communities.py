"""The synthetic community as the files that operators import, and a few posts to add to any."""

from datetime import timedelta

import polars as pl

from tests.sources.dump_files import write_dump
from whoknows.data.posts import Answer, Person, Question

MARKUP = '<img src=x onerror=alert(1)><b id="injected">{{ 7 * 7 }}</b>' + "W" * 80


def as_dump(history, folder):
    def posts(table, kind, **columns):
        at = pl.col("created_at").dt.strftime("%Y-%m-%dT%H:%M:%S%.3f")
        shared = {"Id": "id", "PostTypeId": kind, "CreationDate": at, "OwnerUserId": "author"}
        return table.select(**shared, **columns).collect().to_dicts()

    tags = "<" + pl.col("tags").list.join("><") + ">"
    rows = posts(history.questions, 1, Title="title", Tags=tags, AcceptedAnswerId="accepted_id")
    rows += posts(history.answers, 2, ParentId="question_id", Score="score")
    users = history.people.select(Id="id", DisplayName="name").collect().to_dicts()
    return write_dump(folder / "dump", rows, users=users)


def as_messages(history, folder):
    """With no tags and no records of people, as a chat's export has it."""
    shared = ("id", "author", "created_at")
    tables = [
        history.questions.select(*shared, "title", thread_id="id"),
        history.answers.select(*shared, "body", thread_id="question_id"),
    ]
    pl.concat(tables, how="diagonal").collect().write_csv(path := folder / "messages.csv")
    return path


def kite_club(newest):
    """People and threads that the flows can count on, whatever else the community holds."""
    yield Person(id="kiter", name="José Núñez", handle="jnunez")
    yield Person(id="namesake", name="Jose Nunez", handle="jn2")
    yield Person(id="rival", name="Wilma Windsock", handle="wilma")
    yield Person(id="marked-up", name=MARKUP)
    threads = [
        *[("kites", 20 + day, "kiter") for day in range(6)],
        ("kites", 30, "rival"),
        ("spars", 31, "no-record"),
        ("bridles", 400, "rival"),
        ("bridles", 12, None),
        ("tails", 13, "asker-10"),
        ("reels", 14, None),
    ]
    for number, (tag, days, answerer) in enumerate(threads):
        key, at = f"kite-{number}", newest - timedelta(days=days)
        title = f"How do I mend box {tag} torn by a zephyr?"
        yield Question(id=key, author=f"asker-{number}", created_at=at, title=title, tags=(tag,))
        if answerer:
            later = at + timedelta(hours=1)
            yield Answer(id=f"re-{key}", question_id=key, author=answerer, created_at=later)
