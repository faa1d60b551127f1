import logging

from whoknows.data.posts import Question
from whoknows.sources.tables.questions import read_questions


def test_cells_are_read_as_an_import_reads_them(tmp_path):
    text = "Title,Body,Asker\nCafe\u0301 tables,<p>a &amp; <b>b</b></p>,\uff11\uff10\n"
    (tmp_path / "new.csv").write_text(text, "utf-8")
    expected = Question(title="Caf\u00e9 tables", body="a & b", author="10")
    assert read_questions(tmp_path / "new.csv") == [("1", expected)]


def test_a_row_with_nothing_to_route_by_is_skipped_and_reported(tmp_path, caplog):
    (tmp_path / "new.csv").write_text("id,title,tags\n7,Slow joins,\nTotal,,\n9,,sql\n")
    with caplog.at_level(logging.INFO, "whoknows"):
        assert [label for label, _ in read_questions(tmp_path / "new.csv")] == ["7", "9"]
    assert "(1), the first being row 2" in caplog.text
