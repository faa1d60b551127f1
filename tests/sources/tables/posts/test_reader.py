import pandas as pd
import pytest

from tests.sources.dump_files import POSTS, stored, write_dump
from whoknows.api.operating.importing import import_posts
from whoknows.errors import WhoknowsError


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx", None])
def test_a_table_gives_what_the_dump_gives(suffix, tmp_path):
    # The missing values make pandas write ids as 1.0.
    table = pd.DataFrame(POSTS).rename(columns={"OwnerUserId": "owner_user_id", "Id": "ID"})
    path = tmp_path / f"posts{suffix}"
    if suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    elif suffix:
        getattr(table, f"to_{suffix[1:].replace('xlsx', 'excel')}")(path)
    import_posts(path if suffix else table, workspace=tmp_path / "a")
    import_posts(write_dump(tmp_path / "d"), workspace=tmp_path / "b")
    for name in ("questions", "answers"):
        assert stored(tmp_path / "a", name) == stored(tmp_path / "b", name)


def test_two_files_with_a_mapping(tmp_path, whoknows):
    (tmp_path / "q.csv").write_text("Thread,Poster,When\nt1,ann,2024-03-01\n")
    (tmp_path / "a.csv").write_text("Reply,Thread,Poster,When,accepted\nr1,t1,bo,2024-03-02,yes\n")
    command = ["import", tmp_path / "a.csv", tmp_path / "q.csv", "-w", tmp_path / "w", "--json"]
    assert "--column id=NAME" in whoknows(*command).err
    roles = ["questions.id=Thread", "answers.id=Reply", "answers.question_id=Thread"]
    command += [f"--column={pair}" for pair in [*roles, "author=Poster", "created_at=When"]]
    for _ in range(2):
        assert whoknows(*command).json == {"questions": 1, "answers": 1, "skipped": {}}
        assert stored(tmp_path / "w", "questions")["t1"]["accepted_id"] == "r1"
    assert stored(tmp_path / "w", "answers")["r1"]["author"] == "bo"
    assert "'Labelz'" in whoknows(*command, "--column=tags=Labelz").err


def test_two_files_with_plain_names(tmp_path):
    (tmp_path / "a.csv").write_text("question_id,user_id,created_at,tags\n1,5,2024-03-01,x\n")
    (tmp_path / "b.csv").write_text("answer_id,question_id,user_id,date\n1,1,7,2024-03-02\n")
    (tmp_path / "users.csv").write_text("id,name,email\n7,Ada,ada@example.org\n")
    result = import_posts(tmp_path, workspace=tmp_path / "w")
    assert (result.questions, result.answers, result.unused) == (1, 1, {})
    assert stored(tmp_path / "w", "people")["7"]["name"] == "Ada"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.drop(columns="OwnerUserId"), "no OwnerUserId column"),
        (lambda t: t.assign(Score="many"), "row 2: 'many' in the column Score"),
        (lambda t: t.assign(Score="1.250"), "'1.250' in the column Score could hold a decimal"),
        (lambda t: t.assign(OwnerUserId="1.000"), "thousands separator"),
        (lambda t: t.assign(Score=2**31), "too large"),
        (lambda t: t.assign(OwnerUserId="1\0"), "control character"),
        (lambda t: t.head(0), "no questions or answers"),
        (lambda t: t.assign(CreationDate=None), "no questions or answers"),
        (lambda t: t.assign(Title="x" * 2001), "limit of 2,000 characters in its title"),
        (lambda t: t.assign(Tags=",".join(map(str, range(101)))), "limit of 100 tags"),
        (lambda t: t.assign(OwnerUserId="a\nb"), "control character"),
    ],
)
def test_refusals_leave_no_workspace(change, cause, tmp_path):
    with pytest.raises(WhoknowsError, match=cause):
        import_posts(change(pd.DataFrame(POSTS)), workspace=tmp_path / "w")
    assert not (tmp_path / "w").exists()


@pytest.mark.parametrize(
    ("name", "table", "cause"),
    [
        (
            "p.csv",
            "id,author,date,text,in_reply_to\n1,5,D1,a,\n2,7,D2,b,1\n",
            "question_id=in_reply_to",
        ),
        ("p.csv", "id,author,date,title,root\n1,5,D1,a,\n2,7,D2,,1\n", "replies too"),
        ("p.csv", "id,author,date,title,parent\n1,5,D1,a,\n2,7,D2,Re: a,1\n", "question_id=parent"),
        ("replies.csv", "id,author,date,ticket_id\n2,7,D2,1\n", "question_id=ticket_id"),
        (
            "p.csv",
            "id,kind,author,date\n1,question,5,D1\n2,antwort,7,D2\n",
            "kind that is not known",
        ),
        ("p.csv", "id,kind,author,date\n1,question,5,D1\n2,answer,7,D2\n", "no ParentId column"),
        ("p.csv", "id,date,title,visibilty\n1,D1,a,staff\n", "visibility=visibilty"),
        ("p.csv", "id,Poster,date,thread_id\n1,5,D1,1\n", "author=Poster"),
        ("tags.csv", "id,tag\n1,a\n", "with its questions"),
    ],
)
def test_a_reading_that_makes_no_sense_is_refused(name, table, cause, files):
    with pytest.raises(WhoknowsError, match=cause):
        files.load(files.write(name, table))
    assert not files.workspace.exists()


@pytest.mark.parametrize(("row", "cause"), [("x,7", "no answer belongs"), ("1,", "has an author")])
def test_answers_that_are_all_useless_are_refused(row, cause, files):
    files.write("questions.csv", "id,author,date,title\n1,5,D1,a\n")
    answers = "".join(f"{n},{row},D2\n" for n in range(2, 40))
    files.write("answers.csv", f"id,question_id,author,date\n{answers}")
    with pytest.raises(WhoknowsError, match=cause):
        files.load()


def test_an_unused_column_that_looks_needed_is_pointed_out(files, caplog):
    table = "id,author,date,title,tag_names,topic_id,answer_count\n1,5,D1,a,x,8,0\n2,5,D1,b,y,8,1\n"
    assert files.load(files.write("q.csv", table)).questions == 2
    assert "pass --column tags=tag_names" in caplog.text
    assert caplog.text.count("--column") == 1


def test_the_same_ids_and_tags_in_any_spelling(files):
    files.write("Questions.csv", "Id,OwnerUserId,CreationDate,Title\n1.0, 5 ,D1,a\n")
    files.write("Tags.csv", "Id,Tag\n1,CAFE\u0301\n\uff11, Café\n1,b\n9,other\n")
    files.load()
    assert files.stored("questions", "author", "tags") == {"1": ("5", ["café", "b"])}
