import pytest

from whoknows.errors import WhoknowsError

MIXED = "id,parent_id,author,author_name,created_at,title"


def test_zero_and_1970_stand_for_none(files, caplog):
    files.write(
        "posts.csv",
        "Id,PostTypeId,ParentId,AcceptedAnswerId,OwnerUserId,CreationDate,Title,ClosedDate,"
        "DeletionDate\n"
        "1,Question,0,0,1,D1,Moss,1970-01-01 00:00:00,0000-00-00\n"
        "2,Answer,1,0,0,D2,,1970-01-01 00:00:00,0000-00-00\n"
        "3,Question,0,0,5,D1,Rust,D4,0000-00-00\n",
    )
    files.load()
    assert files.stored("questions", "closed", "accepted_id") == {
        "1": (False, None),
        "3": (True, None),
    }
    assert files.stored("answers", "author") == {"2": None}
    assert "The author 0 stands for nobody" in caplog.text


@pytest.mark.parametrize(
    ("asker", "names", "people", "credited"),
    [
        (5, "aa", "", None),
        (1, "ab", "", None),
        (1, "aa", "", "0"),
        (5, "aa", "0,Zero\n", "0"),
    ],
)
def test_person_zero_is_real_only_on_evidence(asker, names, people, credited, files):
    answers = "".join(f"a{n},q,0,{name},D2,\n" for n, name in enumerate(names))
    files.write("posts.csv", f"{MIXED}\nq,,{asker},,D1,Moss\n{answers}")
    files.write("users.csv", f"id,name\n{people}")
    files.load()
    assert set(files.stored("answers", "author").values()) == {credited}
    assert ("0" in files.stored("people", "name")) == bool(credited)


@pytest.mark.parametrize("none", ["0", "-1", "10", "NULL"])
@pytest.mark.parametrize("gone", ["[deleted]", "Anonymous", "-"])
def test_other_stand_ins(none, gone, files):
    files.load(files.write("p.csv", f"{MIXED}\n10,{none},5,,D1,Moss\n11,10,{gone},,D2,\n"))
    assert files.stored("answers", "question_id", "author") == {"11": ("10", None)}


def test_ids_that_count_from_zero_are_ids(files):
    files.load(files.write("p.csv", f"{MIXED}\n0,,1,,D1,Moss\n1,0,0,,D2,\n"))
    assert files.stored("answers", "question_id", "author") == {"1": ("0", "0")}


def test_a_doubt_about_a_value_that_is_not_kept_stops_nothing(files):
    header = "id,kind,question_id,author,created_at,score,closed_at,updated_at,accepted_id\n"
    rows = "1,Question.,,5,D1,1.250,01/02/2024,soon,\n3,wiki,,5,then,many,,,\n"
    files.load(files.write("p.csv", f"{header}{rows}2,answer,1,7,D2,4,,03/02/2024,1.2E+11\n"))
    assert files.stored("questions", "closed") == {"1": True}
    assert files.stored("answers", "score") == {"2": 4}
    with pytest.raises(WhoknowsError, match=r"row 3: '1\.250' in the column score"):
        files.load(files.write("p.csv", f"{header}{rows}2,answer,1,7,D2,1.250,,,\n"))


def test_a_flag_restricts_a_question(files):
    files.load(files.write("q.csv", "id,created_at,title,is_private\n1,D1,a,yes\n2,D1,b,no\n"))
    assert files.stored("questions", "visibility") == {"1": "private", "2": "public"}


def test_a_table_made_of_stack_exchanges_replies_is_unescaped(files):
    header = "question_id,creation_date,title,owner.user_id,owner.display_name"
    files.load(files.write("q.csv", f"{header}\n1,1709283600,Won&#39;t,5,Ren&#233;e\n"))
    assert files.stored("questions", "title") == {"1": "Won't"}
    assert files.stored("people", "name") == {"5": "Renée"}


@pytest.mark.parametrize("said", ["visibility,", "visibility,NULL", "category_id,3", "is_private,"])
def test_a_table_that_does_not_say_leaves_a_restriction(said, files):
    column, cell = said.split(",")
    files.load(files.write("q.csv", "id,created_at,title,visibility\n1,D1,a,staff\n"))
    files.load(files.write("q.csv", f"id,created_at,title,{column}\n1,D1,b,{cell}\n2,D2,c,\n"))
    assert files.stored("questions", "title", "visibility") == {
        "1": ("b", "staff"),
        "2": ("c", "public"),
    }


def test_a_post_is_not_closed_or_deleted_before_it_was_written(files):
    rows = "1,D2,a,2000-01-01,1980-01-01\n2,D2,b,2024-03-02,\n3,D2,c,,D3\n"
    files.load(files.write("q.csv", f"id,created_at,title,closed_at,deleted_at\n{rows}"))
    assert files.stored("questions", "closed") == {"1": False, "2": True}


@pytest.mark.parametrize("title", [("", ""), (",title", ",Moss")])
def test_answers_may_have_the_same_ids_as_questions(title, files):
    files.write("a.csv", "id,author,created_at,title\n1,5,D1,Moss\n")
    rows = "".join(f"{n},1,7,D2{title[1]}\n" for n in (1, 2))
    files.write("b.csv", f"id,question_id,author,created_at{title[0]}\n{rows}")
    files.load()
    assert files.stored("answers", "question_id") == {"1": "1", "2": "1"}
