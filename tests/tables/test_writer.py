import csv

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from harness.errors import InputError
from harness.tables import read_table, write_table

RISKY = ["=1+1", "+1", "-a", "@SUM(A1)", " =1", "\t=1", "'=1", "''=1", "'tis", "'", "-5", "'-5", "#N/A", "007", "a;=1"]
PIECES = st.sampled_from([*"=+-@'\"\t\r\n ,;|\0\x1b", "1", "1,5", "_x000D_", "_x005F_", "_", "x000D"])
TEXT = st.text() | st.lists(PIECES).map("".join)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("written")


def numbered(texts):
    return [{"id": f"r{number}", "text": text} for number, text in enumerate(texts)]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
@given(texts=st.lists(TEXT, min_size=1))
@example(texts=RISKY)
def test_text_reads_back_exactly(folder, suffix, texts):
    write_table(folder / f"t.{suffix}", numbered(texts))
    assert read_table(folder / f"t.{suffix}") == numbered(texts)


@given(st.lists(TEXT.filter(str.strip), min_size=1))
@example(["a,b", "c,d", "e;f"])
def test_a_single_column_reads_back_exactly(folder, texts):
    write_table(folder / "t.csv", rows := [{"text": text} for text in texts])
    assert read_table(folder / "t.csv") == rows


def test_no_cell_is_a_formula_and_saving_again_changes_nothing(tmp_path):
    rows = numbered(RISKY)
    write_table(tmp_path / "t.csv", rows)
    write_table(tmp_path / "t.xlsx", rows)
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbfid,text\r\n")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        shown = list(csv.reader(file))
    assert [text for _, text in shown if text.lstrip().startswith(tuple("=+-@"))] == ["-5"]
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert {(cell.data_type, cell.number_format) for row in book.active for cell in row} == {("s", "@")}

    book.save(tmp_path / "again.xlsx")
    with (tmp_path / "again.csv").open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows(shown)
    assert read_table(tmp_path / "again.xlsx") == read_table(tmp_path / "again.csv") == rows


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_other_values_become_text(tmp_path, suffix):
    write_table(tmp_path / f"t.{suffix}", [{"n": -0.5, "big": 10**17 + 1, "ok": True}, {"=docs": ["é"], "n": None}])
    assert read_table(tmp_path / f"t.{suffix}") == [
        {"n": "-0.5", "big": "100000000000000001", "ok": "TRUE", "=docs": ""},
        {"n": "", "big": "", "ok": "", "=docs": '["é"]'},
    ]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_table(path := tmp_path / "t.xlsx", numbered(["old"]))
    with pytest.raises(InputError, match="Row 2, column 'text' is longer"):
        write_table(path, numbered(["x" * 40_000]))
    with pytest.raises(InputError, match=r"\.csv, \.xlsx or \.jsonl"):
        write_table(tmp_path / "t.xls", numbered(["x"]))
    assert read_table(path) == numbered(["old"])
    assert list(tmp_path.iterdir()) == [path]
