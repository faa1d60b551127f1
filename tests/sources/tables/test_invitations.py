import pandas as pd
import polars as pl
import pytest

from whoknows.data.invitations import Invitations
from whoknows.errors import WhoknowsError
from whoknows.sources.formats.libfm import read_libfm
from whoknows.sources.tables.invitations import read_invitations, read_pairs, read_side_table

EXPECTED = [("q1", "007", 1.0), ("q2", "u2", 0.0)]


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        "qid,uid,label\nq1,007,1\nq2,u2,0\n",
        "Our log\r\n\r\nUser ID;Question ID;Answered\r\n007;q1;Yes\r\n\r\nu2;q2;no\r\n",
        "item,user,y\nq1,007,1\nq2,u2,-1\n",
        "q1\t007\t1\nq2\tu2\t0\n",
    ],
)
def test_a_table_in_any_spelling(write, text):
    assert read_invitations(write("log.csv", text)).rows.rows() == EXPECTED


def test_a_pandas_frame_whose_blank_labels_are_open_invitations():
    frame = pd.DataFrame({"question": [1, 2], "person": ["a", "b"], "label": [1, None]})
    log = read_invitations(frame)
    assert (log.rows.rows(), log.unlabelled.rows()) == ([("1", "a", 1.0)], [("2", "b")])


def test_a_bytecup_folder(write, tmp_path):
    write("invited_info_train.txt", "q1\t007\t1\r\nq2\tu2\t0\r\n")
    write("question_info.txt", "q1\t3\t0/1/0\t/\t10\t4\t2\n")
    write("user_info.txt", "u2\t1/2\t/\t5\n")
    pairs = write("validate_nolabel.txt", "qid,uid,label\r\nq1,u2\r\nq9,u2\r\n")
    log = read_invitations(tmp_path)
    assert log.rows.rows() == EXPECTED
    assert log.questions.rows() == [("q1", ["3"], ["0", "1", "0"], [], 10, 4, 2)]
    assert log.people.rows() == [("u2", ["1", "2"], [], ["5"])]
    assert log.unlabelled.rows() == read_pairs(pairs).rows() == [("q1", "u2"), ("q9", "u2")]
    assert read_pairs(write("bare.txt", "q1\tu2\nq9\tu2\n"), log).equals(log.unlabelled)


@pytest.mark.parametrize(
    ("suffix", "ratings", "films"),
    [
        ("csv", "userId,movieId,rating,timestamp\n7,3,4.5,99\n", 'm,t,g\n3,"A, The",Drama|War\n'),
        ("dat", "7::3::4.5::99\n", "3::A, The::Drama|War\n"),
    ],
)
def test_movielens_ranks_films_for_each_person(write, tmp_path, suffix, ratings, films):
    write(f"ratings.{suffix}", ratings)
    write(f"movies.{suffix}", films)
    log = read_invitations(tmp_path)
    assert (log.rows.rows(), log.ranked_for) == ([("3", "7", 4.5, 99)], "person")
    assert log.questions.rows() == [("3", ["drama", "war"])]


def test_a_side_table_keeps_tags_text_and_numbers(write):
    path = write(
        "q.csv", 'Id,Title,Tags,Answer Count,Views,Url\n1,Hi yo,"A,b",3,,http://x\n2,,,,8,\n'
    )
    assert read_side_table(path, "question").row(0, named=True) == {
        "question": "1",
        "words": ["hi", "yo"],
        "characters": list("hiyo"),
        "tags": ["a", "b"],
        "answers": 3,
        "Views": None,
    }


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("log.csv", "qid,who,label\na,b,1\n", "no person column.*qid, who, label"),
        ("log.csv", "qid,uid,label\na,b,1\nb,b,0\nc,b,maybe\n", "row 3: 'maybe'"),
        ("log.csv", "qid,uid,label\na,,1\n", "row 1: uid is blank"),
        ("log.csv", "qid,uid,label\na,b,1\nb,b,2\n", "row 2: '2' .* neither 0 nor 1"),
        ("invited_info_train.txt", "a\tb\t1\na\tc\t7\n", "row 2: '7'"),
        ("invited_info_train.txt", "a\tb\t1\n\na\tb\n", "Line 3 .* should have 3 fields"),
        ("notes.txt", "", "has neither ByteCup's"),
    ],
)
def test_a_fault_is_named_with_its_place(write, name, text, message):
    path = write(name, text)
    with pytest.raises(WhoknowsError, match=message):
        read_invitations(path if name == "log.csv" else path.parent)


def test_libfm_rows(write):
    rows = read_libfm(write("a.libfm", "# header\n4 3:-7.9 0:1.5\n\n-1\n2\t1:1e-1 # why\n"))
    assert (rows.targets.tolist(), rows.rows.tolist()) == ([4, -1, 2], [0, 0, 2])
    assert rows.features.tolist() == [3, 0, 1]
    assert rows.values == pytest.approx([-7.9, 1.5, 0.1])
    with pytest.raises(WhoknowsError, match="line 2: '3=1' is not feature:value"):
        read_libfm(write("b.libfm", "1 2:1\n0 3=1\n"))


def test_ids_and_tags_mean_what_they_do_elsewhere():
    rows = pl.DataFrame({"question": ["1.0", " 1"], "person": [5.0, 7.5], "label": [1, 0]})
    built = Invitations.build(rows, pl.DataFrame({"question": [1], "tags": [[" CAFE\u0301"]]}))
    assert built.rows.rows() == [("1", "5", 1), ("1", "7.5", 0)]
    assert built.questions.rows() == [("1", ["caf\u00e9"])]
