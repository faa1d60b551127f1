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
