import csv
import datetime
import io
import json
import subprocess
import sys
import zipfile
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import InputError
from harness.tables import cell_list, column_key, files, read_table, read_text

CLEAN = 'case_id,question,amount\n007,"Café; crème, or not?",1234.5\n2,N/A,75000\n3,TRUE,0.25\n'
EUROPEAN = 'case_id;question;amount\n007;"Café; crème, or not?";1234,5\n2;N/A;75000\n3;TRUE;0,25\n'
ROWS = [
    {"case_id": "007", "question": "Café; crème, or not?", "amount": "1234.5"},
    {"case_id": "2", "question": "N/A", "amount": "75000"},
    {"case_id": "3", "question": "TRUE", "amount": "0.25"},
]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def save(content, name="t.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save


def workbook(formats=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for address, number_format in (formats or {}).items():
        book.active[address].number_format = number_format
    book.save(data := io.BytesIO())
    return data.getvalue()


SAVED_AS = {
    "clean": CLEAN,
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")},
    "windows": CLEAN.replace("\n", "\r\n"),
    "mac": CLEAN.replace("\n", "\r"),
    "european": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234,5", "1.234,5").replace("75000", "75.000"),
    "thousands spaces": EUROPEAN.replace("1234,5", "1\xa0234,5").replace("75000", "75\xa0000"),
    "tabs": EUROPEAN.replace(";", "\t").replace("é\t", "é;"),
    "sep line": "sep=;\n" + EUROPEAN,
    "header spelling": CLEAN.replace("case_id,question", "Case ID ,QUESTION"),
    "spaced": CLEAN.replace(",", ", ").replace(",  or", ", or"),
    "blank rows": "\n,,\n" + CLEAN.replace("\n2", "\n  \n,,\n2") + ",,\n\n",
    "blank columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "title": "Loan cases\n" + CLEAN,
    "padded title": "Loan cases,,\n,,\n" + CLEAN,
    "title with a comma": "Loans, March\n\n" + CLEAN,
    "european title": "Loans, March\n" + EUROPEAN,
    "export details": "Exported:,2025-01-31\nRows:,3\n" + CLEAN,
    "workbook": workbook(s=[["Loans"], [], ["Case-ID", "Question", "Amount"], *(list(row.values()) for row in ROWS)]),
}


@pytest.mark.parametrize("required", [(), ("Case ID", "question")])
@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_clean_rows(saved, way, required):
    assert read_table(saved(SAVED_AS[way]), required) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\ufeff,,\n", "is empty"),
        ("a,b\n", "no rows"),
        ("1,2\n3,4\n", "not column names"),
        ("Case ID,case_id\n1,2\n", "'Case ID' and 'case_id' are duplicates"),
        ("a,b\n1,2\n3,Hello, world\n", r"line 3 \('3,Hello, world'\) has 3 cells.*quotes"),
        ("id,text\n1,one,two,three\n2,x\n", "line 2.* has 4 cells"),
        ("Title\na,b,c\n1,2,3\n4,5\n", "line 4.* has 2 cells"),
        ('a,b\n"x\ny",1\n2,"never closed\n3,z\n', "line 4.*never closed"),
        ('a,b\n1,"open\n2,"z"\n', "line 2.*quote"),
        ("a;b\n0,5;1.234\n", "line 2: '1.234' is ambiguous.*1234 or 1,2340"),
        ("a;b\nx;1,234\n", "line 2: '1,234' is ambiguous"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "line 4.*totals"),
        ("a,b,c\n,-,-\nx,1,2\n", "line 2.*units"),
        ("a,b\n,$\nx,1\n", "line 2.*units"),
        ("a,b\n1,2\na,b\n3,4\n", "line 3 repeats the header"),
        ("```csv\na,b\n1,2\n```\n", "code fence"),
        ("a,b\n1,2\n".encode("utf-16-le"), "UTF-16"),
        (b"%PDF-1.7\n", "is a PDF"),
        (b"\xd0\xcf\x11\xe0\xa1", "old or password-protected"),
        (b"PK\x03\x04 cut off", "damaged"),
        (bytes(range(256)), "not text"),
        ('{"a": 1}\n{"a": 2,\n', "line 2"),
        ('{"a": 1, "a": 2}', "'a' appears twice"),
        ('{"a": 1, "A": 2}', "duplicates"),
        ('[{"a": 1}, 5]', "record 2.*not an object"),
        ('{"a": ' + "[" * 101 + "]" * 101 + "}", "nested more than 100"),
        pytest.param('{"a": ' + "[" * 100_000, "nested more than 100", id="very deep"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content))


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("x\nHello, world\nGood morning, all\n", ["Hello, world", "Good morning, all"]),
        ("n;x\n0,5;I paid 1.234,50\n1,5;1,2,3\n", ["I paid 1.234,50", "1,2,3"]),
        ("n;x\n0,5;1,5\n1;no\n2;yes\n", ["1,5", "no", "yes"]),
        ("n;x\n0,5;1.2\n1;1.234\n", ["1.2", "1.234"]),
        ("n;x\na;1.234\nb;31.01.2025\n", ["1.234", "31.01.2025"]),
        ("n;x\n0.5;1,234\n", ["1,234"]),
        ("n\tx\na\t1,234\n", ["1,234"]),
        ('n,x\na,"1,5"\n', ["1,5"]),
        ("n;x\na;-12,5 %\nb;1.234,50 €\nc;N/A\nd;1,234\n", ["-12.5 %", "1234.50 €", "N/A", "1.234"]),
        ("n,x\n1, padded \n2,'tis 5\" long\n", [" padded ", "'tis 5\" long"]),
        ("x\nPay $1,500 now\nIs $2,000 due\n", ["Pay $1,500 now", "Is $2,000 due"]),
        (",x\nfirst,a\nsecond,b\n", ["a", "b"]),
        (",x\n0,a\n1,b\n", ["a", "b"]),
        pytest.param('n,x\n1,"' + "a;b\n" * 99_999 + '"\n', ["a;b\n" * 99_999], id="long cell"),
    ],
)
def test_only_columns_of_numbers_are_rewritten(saved, content, column):
    assert [row["x"] for row in read_table(saved(content))] == column


def test_required_columns_and_aliases(saved):
    with pytest.raises(InputError, match="no column 'prompt'. Did you mean 'prompt' for 'promt'"):
        read_table(saved("Seeds\n\ninput_id,Promt\n1,x\n"), ["input_id", "prompt"])
    aliases = {"Answer": "response", "output": "response"}
    assert read_table(saved("Log\nANSWER\nx\n"), ["response"], aliases) == [{"response": "x"}]
    assert read_table(saved("answer,response\nx,y\n"), ["response"], aliases) == [{"answer": "x", "response": "y"}]


def test_missing_files_and_folders(saved):
    path = saved(CLEAN, "cases.csv")
    with pytest.raises(InputError, match="no file .*Did you mean .*cases.csv"):
        read_table(path.with_name("case.csv"))
    with pytest.raises(InputError, match="is a folder"):
        read_table(path.parent)


@pytest.mark.parametrize("text", ["é", "£5", "Müller;Größe", "“The fee” – 5 €", "naïve façade", "Åsa,Søren"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_western_text(saved, text, encoding):
    assert read_text(saved(text.encode(encoding))) == text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("A fee of £25 was refunded", "cp1252"),
        ("Wniosek z Łodzi został odrzucony", "cp1250"),
        ("Žádost o úvěr byla zamítnuta", "cp1250"),
        ("Заявка на кредит отклонена", "cp1251"),
        ("ローンの申請は却下されました", "cp932"),
    ],
)
def test_a_csv_in_a_windows_code_page_is_read_with_no_warning(saved, text, encoding):
    assert read_table(saved(f"id;note\r\n1;{text}\r\n".encode(encoding))) == [{"id": "1", "note": text}]


@pytest.mark.parametrize(
    "text",
    ["1+AGE-2 +IKw-", "~{<:Ky~}", "\x1b$B$3$s\x1b(B", '<meta charset="cp1251"> é', "MZ,é", "a,b\n" * 500_000 + "✓"],
    ids=["utf-7", "hz", "iso-2022", "declared", "signature", "late symbol"],
)
def test_utf8_that_looks_like_something_else_is_utf8(saved, text):
    assert read_text(saved(text)) == text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_symbols_are_read_with_no_warning(saved, encoding):
    assert read_table(saved("id,ok\n1,✓\n2,→\n".encode(encoding))) == [{"id": "1", "ok": "✓"}, {"id": "2", "ok": "→"}]


@given(st.text().filter(lambda text: not text.startswith("\ufeff")))
def test_any_utf8_is_read_as_utf8(saved, text):
    assert read_text(saved(text)) == text


def test_workbook_cells_arrive_as_typed(saved):
    values = [
        680,
        680.0,
        0.1 + 0.2,
        1e-7,
        True,
        datetime.date(2025, 1, 31),
        datetime.datetime(2025, 1, 31, 9),
        7,
        0.019,
    ]
    data = workbook({"A9": "000", "A10": "0.0%"}, s=[["x"], *([value] for value in values)])
    assert [row["x"] for row in read_table(saved(data, "t.xlsx"))] == [
        *("680", "680", "0.3", "0.0000001", "TRUE", "2025-01-31", "2025-01-31T09:00:00", "007", "1.9%")
    ]


def test_a_formula_needs_its_stored_value(saved):
    data = workbook(s=[["a", "b"], [1, "=A2+1"]])
    with pytest.raises(InputError, match="cell B2 is a formula with no stored value"):
        read_table(saved(data, "t.xlsx"))
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(stored := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"</f>", b"</f><v>2</v>"))
    assert read_table(saved(stored.getvalue(), "t.xlsx")) == [{"a": "1", "b": "2"}]


def test_several_sheets(saved):
    notes, seeds, loans = [["Read me"], ["Fill it in"]], [["id", "prompt"], [1, "x"]], [["id", "amount"], [2, 5]]
    path = saved(workbook(empty=[], notes=notes, seeds=seeds, loans=loans), "t.xlsx")
    assert read_table(path, ["amount"]) == read_table(f"{path}#Loans") == [{"id": "2", "amount": "5"}]
    with pytest.raises(InputError, match="several sheets.*'seeds', 'loans'"):
        read_table(path)
    with pytest.raises(InputError, match="Did you mean 'loans'"):
        read_table(f"{path}#loan")
    assert read_table(saved(workbook(notes=notes, seeds=seeds), "t.xlsx")) == [{"id": "1", "prompt": "x"}]


def test_typed_formats_keep_their_types(saved, monkeypatch):
    import pyarrow.parquet

    records = [{"Case ID": 1, "docs": ["a\u2028b"], "ok": True}, {"Case ID": 2, "docs": [], "ok": None}]
    parquet = saved(b"", "t.parquet")
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), parquet)
    lines = "\r\n\r\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    array, wrapped = json.dumps(records, indent=2), json.dumps({"name": "x", "rows": records})
    for path in (parquet, saved(lines, "t.jsonl"), saved(array, "a.json"), saved(wrapped, "w.json")):
        assert read_table(path, ["case_id"]) == [{column_key(k): v for k, v in row.items()} for row in records]
    assert read_table(saved('{"a": 1}\n{"b": 2}'), ["a"]) == [{"a": 1}, {"a": None, "b": 2}]
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read_table(parquet)


def test_rows_held_in_python():
    import numpy
    import pandas

    frame = pandas.DataFrame(
        {
            "Case ID": [1, 2],
            "Rate": [0.123456789012345, None],
            "Due": pandas.to_datetime(["2025-01-31", None]),
            "Docs": [numpy.array([{"ids": numpy.array([1, 2])}]), "'=1"],
        }
    )
    rows = [
        {"case_id": 1, "rate": 0.123456789012345, "due": "2025-01-31", "docs": [{"ids": [1, 2]}]},
        {"case_id": 2, "rate": None, "due": None, "docs": "=1"},
    ]
    assert json.dumps(read_table(frame, ["case_id"])) == json.dumps(rows)
    assert read_table(iter(rows)) == rows
    assert read_table({"Answer": "x"}, ["response"], {"answer": "response"}) == [{"response": "x"}]
    for source, message in [(frame[["Rate", "Rate"]], "duplicates"), (frame[:0], "no rows"), (5, "Give a file")]:
        with pytest.raises(InputError, match=message):
            read_table(source)


def test_limits(saved, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 50_000)
    monkeypatch.setattr(files, "MAX_CELLS", 1000)
    for content, message in [
        ("a\n" * 30_000, "holds more than"),
        (workbook(s=[["a"], ["x" * 30_000], ["y" * 30_000]]), "unpacked, holds more than"),
        ("a,b\n" + "1,2\n" * 600, "over the limit"),
        (workbook(s=[["a"], {"ZZZ": 1}]), "over the limit"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(saved(content))


@given(st.lists(st.sampled_from([*',;\t|"\n\r {}[]:\0', "a", "b", "1", ".234", ",5", "sep=", '{"a":', "\ufeff"])))
def test_no_text_crashes_the_reader(saved, pieces):
    with suppress(InputError):
        assert all(isinstance(row, dict) and row for row in read_table(saved("".join(pieces))))


@pytest.mark.parametrize(
    ("value", "items"),
    [
        *[(text, ["a", "b"]) for text in ('["a", "b"]', "['a', 'b']", "['a'\n 'b']", "[a, b]", "a; b;", "a|b", "a\nb")],
        *[(value, []) for value in (None, "", " ", "[]", [], float("nan"))],
        (["a, b", 1], ["a, b", "1"]),
        ("a, b; c", ["a, b", "c"]),
        ("$1,577 million, 12,13", ["$1,577 million", "12", "13"]),
        ("[1.50, 2]", ["1.50", "2"]),
        ("[1] see [2]", ["[1] see [2]"]),
        (0, ["0"]),
    ],
)
def test_cell_list(value, items):
    assert cell_list(value) == items


@given(st.lists(st.text().filter(str.strip)))
def test_a_list_survives_being_printed(items):
    assert cell_list(json.dumps(items)) == cell_list(repr(items)) == items


def test_no_heavy_library_is_imported_for_csv(saved):
    code = f"import sys, harness.tables as t; t.read_table({str(saved(CLEAN))!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "openpyxl", "pyarrow"} & set(loaded)


def test_public_edge_cases(eval_data):
    spectrum, csvkit = eval_data / "tabular/csv-spectrum", eval_data / "tabular/csvkit"
    paths = sorted(spectrum.glob("csvs/*.csv"))
    assert len(paths) == 11
    for path in paths:
        assert read_table(path) == json.loads((spectrum / "json" / f"{path.stem}.json").read_bytes())
    for one, other in [
        ("test_utf8.csv", "test_utf8_bom.csv"),
        ("test_utf16_big.csv", "test_utf16_little.csv"),
        ("dummy.tsv", "sniff_limit.csv"),
        ("test.xlsx", "sheets.xlsx#data"),
    ]:
        assert read_table(csvkit / one) == read_table(csvkit / other)


@pytest.mark.parametrize("name", ["complaints/cfpb_complaints.csv", "credit/south_german_credit.csv"])
def test_real_tables_survive_a_european_save(eval_data, saved, name):
    with (eval_data / name).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    csv.writer(text := io.StringIO(), delimiter=";").writerows([["Export"], [], rows[0], *map(dict.values, rows)])
    assert read_table(eval_data / name) == read_table(saved(text.getvalue().encode("utf-16"))) == rows
