import zipfile

import pytest
import xlsxwriter

from whoknows.errors import WhoknowsError
from whoknows.sources.io.tabular import read_tables
from whoknows.sources.tables.questions import read_questions


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in rows.items() if isinstance(rows, dict) else enumerate(rows, 1):
                sheet.write_row(place if isinstance(place, str) else f"A{place}", row)
    return path


def test_every_sheet_is_read_and_serial_dates_are_dates(files, caplog):
    path = workbook(
        files.folder / "forum.xlsx",
        Notes=[["Exported in March"]],
        Questions=[["id", "author", "date", "title"], [1, 5, 45352.375, "Moss"]],
        Answers=[["id", "question_id", "author", "date"], [2, 1, 7, 45352.5]],
        Totals=[["month", "posts"], ["March", 2]],
    )
    assert files.load(path).answers == 1
    assert files.stored("questions", "created_at")["1"].isoformat() == "2024-03-01T09:00:00+00:00"
    assert "forum.xlsx (Totals) (it holds no posts" in caplog.text
    assert [question.title for _, question in read_questions(path)] == ["Moss"]
    assert "Questions is read. Not used: Answers, Totals" in caplog.text


def test_a_far_cell_is_refused_before_the_sheet_is_loaded(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Posts={"A1": ["id", "title"], "XFD1048576": [1]})
    with pytest.raises(WhoknowsError, match="1,048,576 rows by 16,384 columns"):
        read_tables(path)


def test_one_long_text_in_many_cells_is_refused(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Posts=[["x" * 32_000] * 50] * 60)
    with pytest.raises(WhoknowsError, match="expands to more than"):
        read_tables(path)


def test_opendocument_may_repeat_blank_rows_without_end_but_not_filled_ones(tmp_path):
    def read(times):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'
        blank = '<table:table-cell table:number-columns-repeated="1000"/>'
        rows = [(1, cell.format("id") + blank), (times, cell.format("a")), (40_000, blank)]
        with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
            book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            book.writestr("META-INF/manifest.xml", "<manifest/>")
            table = "".join(row.format(*one) for one in rows)
            book.writestr("content.xml", f'<table:table table:name="a">{table}</table:table>')
        return read_tables(tmp_path / "t.ods")[""]

    assert read(2)["id"].to_list() == ["a", "a"]
    with pytest.raises(WhoknowsError, match="expands to more than"):
        read(1_000_000)
