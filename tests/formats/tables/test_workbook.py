"""Workbooks, as openpyxl writes them."""

import datetime

import pytest
from support import mlimb, read, values, write

import mlimb_cli as m

openpyxl = pytest.importorskip("openpyxl")
pytest.importorskip("python_calamine")

ROWS = [
    ["size", "day", "ripe", "tags"],
    [1.234, datetime.date(2024, 1, 31), True, "rust|scab"],
    [2, datetime.date(2024, 2, 1), False, "rust"],
    [None, datetime.date(2024, 2, 2), True, None],
]


def workbook(merged=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save("t.xlsx")
    return "t.xlsx"


def test_it_is_read_as_the_same_csv():
    text = "size,day,ripe,tags\n1.234,2024-01-31,TRUE,rust|scab\n"
    text += "2,2024-02-01,FALSE,rust\n,2024-02-02,TRUE,\n"
    expected = read(text, "t.csv", tags="tags")
    found = m.load(workbook(plants=[["Plants of 2024"], [], *ROWS]), tags="tags")
    assert values(found) == values(expected)
    assert found.Y.tolist() == expected.Y.tolist()


def test_a_cell_that_is_merged_downward_holds_for_its_rows():
    assert m.load(workbook(["D3:D4"], plants=ROWS), tags="tags").Y[2].tolist() == [1, 0]


def test_one_of_several_sheets_must_be_named():
    path = workbook(old=ROWS[:3], new=ROWS)
    with pytest.raises(m.MlimbError, match=r"'old', 'new'.*--sheet"):
        m.load(path, tags="tags")
    assert len(m.load(path, tags="tags", sheet="new")) == 3


def test_a_fault_has_the_sheets_row():
    path = workbook(plants=[["note", "a"], ["two\nlines", 1], ["x", 0], ["y", 7]])
    assert ":4" in mlimb("measure", path, "--labels", -1, status=1).err.replace("line ", ":")


def test_parts_are_csv_and_a_workbook_is_never_written():
    path = workbook(plants=ROWS)
    mlimb("split", path, "--tags", "tags", "-o", ".", "--test", 0.3)
    assert len(m.load("t-train.csv")) + len(m.load("t-test.csv")) == 3
    assert "not written" in mlimb("convert", "t-train.csv", "-o", "o.xlsx", status=2).err


def test_another_file_is_no_workbook():
    assert "not a readable workbook" in mlimb("measure", write("t.xlsx", "a,b\n"), status=1).err


def test_an_error_is_unknown():
    data = m.load(workbook(plants=[["x", "tags"], [1, "rust"], ["#DIV/0!", "#REF!"]]), tags="tags")
    assert (values(data), data.Y.tolist()) == ({"x": [1, None]}, [[1], [-1]])


def test_a_formula_without_a_value_is_refused():
    with pytest.raises(m.MlimbError, match="B3 was never calculated"):
        m.load(workbook(plants=[["x", "a"], [1, 1], [2, "=B2"]]), labels=-1)
