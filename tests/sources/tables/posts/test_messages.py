import random
from datetime import datetime, timedelta

import polars as pl
import pytest

from whoknows.errors import WhoknowsError
from whoknows.sources.io import tabular
from whoknows.sources.tables.posts import shelf

HEADER = "thread_id,id,author,created_at"


def test_a_table_of_messages_needs_no_options(files):
    files.write(
        "chat.csv",
        f"{HEADER},title,body,category,tags,paths,mentions,bot\n"
        't,m2,bo,D2,,"> Why?\nAsk Cy",,,,cy;newcomer,no\n'
        't,m1,ann,D1,Moss,"> E42\nWhy?",Garden,Lawn,src/A.py;b.md,BO,no\n'
        "t,m3,ci,D3,,Passed,,,,,yes\n"
        "t,m4,ann,D4,,Thanks,,,,,no\n"
        "t,m5,,D5,,Same here,,,,,no\n",
    )
    result = files.load()
    assert (result.questions, result.answers, result.skipped) == (1, 4, {})
    fields = ("author", "title", "body", "category", "tags", "paths", "mentions")
    assert files.stored("questions", *fields) == {
        "t": ("ann", "Moss", "> E42\nWhy?", "Garden", ["lawn"], ["src/A.py", "b.md"], ["bo"])
    }
    assert files.stored("answers", "question_id", "author", "body", "mentions") == {
        "m2": ("t", "bo", "Ask Cy", ["cy", "newcomer"]),
        "m3": ("t", "ci", "Passed", []),
        "m4": ("t", "ann", "Thanks", []),
        "m5": ("t", None, "Same here", []),
    }
    assert files.stored("people", "bot") == {"ci": True}
    assert not files.load().changed


def test_without_the_column_mentions_come_from_the_text(files):
    files.write("people.csv", "id,handle,name\n7,BoR,Bo Ray\n8,cy,Twin\n9,di,Twin\n")
    files.write(
        "chat.csv",
        f"{HEADER},body\n"
        't,1,ann,D1,"> @cy said\n@bor?"\n'
        "t,2,7,D2,@**Bo Ray** @ANN @Override @Twin `@di`\n",
    )
    files.load()
    assert files.stored("questions", "mentions") == {"t": ["7"]}
    assert files.stored("answers", "mentions") == {"2": ["7", "ann"]}


def test_a_later_file_continues_stored_threads(files):
    files.load(files.write("1.csv", f"{HEADER},body\nt,1,ann,D1,Why?\nt,2,bo,D2,So.\n"))
    files.load(files.write("2.csv", f"{HEADER},body\nt,3,cy,D3,@bo is right\nu,4,cy,D4,New\n"))
    assert files.stored("questions", "author", "body") == {"t": ("ann", "Why?"), "u": ("cy", "New")}
    assert files.stored("answers", "mentions") == {"2": [], "3": ["bo"]}


@pytest.mark.parametrize("opening", ["", "t,1,ann,D1,Why?\n"])
@pytest.mark.parametrize("more", [("", ""), (",tags,body", ",a,Why?")])
def test_threads_may_have_a_table_of_their_own(opening, more, files):
    files.write(
        "threads.csv", f"thread_id,author,created_at,title{more[0]}\nt,ann,D1,Moss{more[1]}\n"
    )
    files.write("replies.csv", f"{HEADER},body\n{opening}t,2,bo,D2,So.\n")
    assert files.load().skipped == {}
    body = "Why?" if opening or more[0] else None
    assert files.stored("questions", "title", "body") == {"t": ("Moss", body)}
    assert files.stored("answers", "author") == {"2": "bo"}


def test_any_order_and_batching_gives_the_earliest_message(files, monkeypatch):
    monkeypatch.setattr(tabular, "BATCH_ROWS", 37)
    monkeypatch.setattr(shelf, "ROWS_AT_ONCE", 23)
    monkeypatch.setattr(shelf, "MEMORY_BYTES", 2000)
    chance, start = random.Random(1), datetime(2024, 3, 1)
    rows = [
        (f"t{chance.randrange(30)}", f"m{n}", f"p{n}", start + timedelta(hours=n))
        for n in range(150)
    ]
    askers = {thread: author for thread, _, author, _ in reversed(rows)}
    chance.shuffle(rows)
    files.load(pl.DataFrame(rows, HEADER.split(","), orient="row"))
    assert files.stored("questions", "author") == askers
    assert files.stored("answers", "question_id") == {
        id: thread for thread, id, author, _ in rows if askers[thread] != author
    }


@pytest.fixture
def explorer(files):
    files.write(
        "topics.csv",
        "id,title,created_at,user_id,category_id,archetype,visible\n"
        "1,Moss,D1,5,3,regular,t\n2,My bill,D1,5,,private_message,t\n"
        "3,Rota,D1,5,4,regular,t\n4,Unlisted,D1,5,3,regular,f\n",
    )
    files.write(
        "posts.csv",
        "id,user_id,topic_id,post_number,raw,created_at,post_type,hidden,deleted_at,score\n"
        "10,5,1,1,Why?,D1,1,f,,0.2\n11,7,1,2,Shade.,D2,1,f,,88.4\n12,8,1,3,Psst,D2,4,f,,\n"
        "13,8,1,4,,D2,3,f,,\n14,9,1,5,Spam,D2,1,t,,\n15,9,1,6,Oops,D2,1,f,D3,\n"
        "16,8,1,7,Staff colour,D2,2,f,,\n20,5,2,1,Secret,D1,1,f,,\n21,7,2,2,Secret,D2,1,f,,\n"
        "41,7,4,2,Secret,D2,1,f,,\n51,7,5,2,Of no known topic,D2,1,f,,\n",
    )
    files.write("categories.csv", "id,name,read_restricted\n3,Lawns,false\n4,Staff,true\n")
    files.write("users.csv", "id,username,name,title,created_at\n7,bo,Bo Ray,Leader,D1\n")
    files.write("tags.csv", "id,name\n9,Shade\n")
    files.write("topic_tags.csv", "id,topic_id,tag_id,created_at\n77,1,9,D1\n")
    return files


@pytest.mark.parametrize("columns", [{}, {"answers.question_id": "topic_id"}])
def test_the_tables_of_discourses_data_explorer(columns, explorer):
    given = (
        [explorer.folder / name for name in ("posts.csv", "topics.csv", "categories.csv")]
        if columns
        else []
    )
    result = explorer.load(*given, columns=columns)
    assert explorer.stored("answers", "author", "score") == {"11": ("7", None), "16": ("8", None)}
    assert result.skipped["private message"] == result.skipped["whisper"] == 1
    if not columns:
        assert explorer.stored("questions", "body", "category", "tags", "visibility") == {
            "1": ("Why?", "Lawns", ["shade"], "public"),
            "3": (None, "Staff", [], "private"),
        }
        assert explorer.stored("people", "handle") == {"7": "bo"}


def test_discourses_posts_need_their_topics(explorer):
    with pytest.raises(WhoknowsError, match="which are private messages"):
        explorer.load(explorer.folder / "posts.csv")


def test_discourses_topics_need_their_categories_unless_there_is_one(explorer):
    posts, topics = explorer.folder / "posts.csv", explorer.folder / "topics.csv"
    with pytest.raises(WhoknowsError, match="does not say which are restricted"):
        explorer.load(posts, topics)
    topics.write_text(topics.read_text().replace(",5,4,", ",5,3,"))
    explorer.load(posts, topics)
    assert explorer.stored("questions", "visibility") == {"1": "public", "3": "public"}
