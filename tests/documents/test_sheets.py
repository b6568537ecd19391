"""Tables as people really save them give the same rows as clean ones."""

import datetime
import struct
import tracemalloc
import unicodedata

import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.documents.extract import extract
from tests.documents.files import archive, lines, saved, workbook

CLEAN = "이름,부서,연차\n김철수,정보기술,15\n이영희,인사,20\n"
ROWS = [
    "이름 | 부서 | 연차",
    "이름: 김철수 | 부서: 정보기술 | 연차: 15",
    "이름: 이영희 | 부서: 인사 | 연차: 20",
]
CELLS = [line.split(",") for line in CLEAN.split()]
AS_HTML = "<table>" + "".join("<tr><td>" + "<td>".join(row) for row in CELLS) + "</table>"

SAVED_AS = {
    "clean": ("a.csv", CLEAN),
    "cp949": ("a.csv", CLEAN.encode("cp949")),
    "utf-16": ("a.csv", CLEAN.encode("utf-16")),
    "utf-16 big-endian": ("a.csv", f"\ufeff{CLEAN}".encode("utf-16-be")),
    "byte-order mark": ("a.csv", CLEAN.encode("utf-8-sig")),
    "syllables taken apart": ("a.csv", unicodedata.normalize("NFD", CLEAN)),
    "semicolons": ("a.csv", CLEAN.replace(",", ";")),
    "tabs": ("a.tsv", CLEAN.replace(",", "\t")),
    "Excel's Unicode text": ("a.txt", CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16")),
    "sep line": ("a.csv", "sep=;\n" + CLEAN.replace(",", ";")),
    "carriage returns": ("a.csv", CLEAN.replace("\n", "\r")),
    "empty rows": ("a.csv", "\n" + CLEAN.replace("\n", "\n\n,,\n")),
    "empty columns": ("a.csv", "".join(f",{line},,\n" for line in CLEAN.split())),
    "spaces": ("a.csv", CLEAN.replace(",", " , ")),
    "quotes": ("a.csv", "".join('"' + '","'.join(row) + '"\n' for row in CELLS)),
    "repeated header": ("a.csv", CLEAN.replace("이영희", "이름,부서,연차\n이영희")),
    "stray NUL": ("a.csv", CLEAN.replace("철", "철\0")),
    "colour codes": ("a.csv", CLEAN.replace("김철수", "\x1b[32m김철수\x1b[0m")),
    "upper-case extension": ("A.CSV", CLEAN),
    "web page named xls": ("a.xls", AS_HTML.encode("cp949")),
    "text named xls": ("a.xls", CLEAN.replace(",", "\t")),
    "markdown": ("a.md", CLEAN.replace(",", "|").replace("연차\n", "연차\n---|---|---\n")),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_every_way_of_saving_gives_the_same_text(how):
    assert lines(*SAVED_AS[how]) == ROWS


@pytest.mark.parametrize("encoding", ["cp949", "utf-8", "utf-16"])
@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from(["이름", "김철수", "똠방각하", "㈜예시", "※참고", "漢字", "15", "IT"]), min_size=3
    )
)
def test_short_korean_text_is_not_taken_for_another_language(encoding, words):
    text = "휴가 규정: " + " ".join(words)
    assert lines("a.txt", text.encode(encoding)) == [text]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_western_text_keeps_its_accents(encoding):
    assert lines("a.csv", "Name;Preis\nZoë Müller;12,50 €\n".encode(encoding))[1] == "Zoë Müller | 12,50 €"


@pytest.mark.parametrize(
    ("above", "kept"),
    [
        ("연차 현황, 2026\n", ["연차 현황, 2026"]),
        ("연차 현황;;\n;;\n", ["연차 현황"]),
        ("Exported:;2026-01-05\nBy;Ana\n\n", ["Exported: | 2026-01-05", "By | Ana"]),
        ("By;Ana\n", ["By | Ana"]),
    ],
)
def test_a_title_above_the_header_stays_a_title(above, kept):
    assert lines("a.csv", above + CLEAN.replace(",", ";")) == kept + ROWS


@pytest.mark.parametrize(
    ("table", "last_row"),
    [
        (
            ",Q1,,Q2,\nTeam,In,Out,In,Out\nIT,1,2,3,4",
            "IT | 1 | 2 | 3 | 4",
        ),
        (",2025,2026\nIT,10,20", "IT | 2025: 10 | 2026: 20"),
        (",Mon,Tue\nAM,Ana,Ben\nPM,Cara,Dan", "PM | Cara | Dan"),
        ("MC,What is 2+2?,4,right\nTF,Pipes are loud.,true", "TF | Pipes are loud. | true"),
        ("Ana,IT,Seoul\nBen,,Busan", "Ben |  | Busan"),
        ("Name,Days\nAna,15\n\nTerm,Meaning\nVPN,A tunnel", "VPN | A tunnel"),
        ("Ana,15\nBen,20", "Ben | 20"),
        ("Employee,Ana\nDays,15\nGrade,4\nPay,900", "Pay | 900"),
        ("Employee,Ana,Team,IT\nDays,15,Floor,2\nGrade,4,Room,210", "Grade | 4 | Room | 210"),
        ("Name,Days\n" + "Ana,15\n" * 13, "Name: Ana | Days: 15"),
        ("Date,Days\n2026-01-05,15", "Date: 2026-01-05 | Days: 15"),
        (
            "Name,Days,Team,Floor\n" + "Ana,15,IT,2\n" * 13 + "Item,Price,Unit,Qty\nPen,3,box,5",
            "Pen | 3 | box | 5",
        ),
        ("Product,NA,EMEA\nPen,1,2", "Product: Pen | NA: 1 | EMEA: 2"),
        ("Client,Paid,Amount\n" + "Acme,Paid,5\n" * 13, "Client: Acme | Paid: Paid | Amount: 5"),
        ("Ana,IT,n/a\nBen,HR,5", "Ben | HR | 5"),
        ("Ana,IT,pending\nBen,IT,5", "Ben | IT | 5"),
        ("Name,Days\nAna,15,extra", "Ana | 15 | extra"),
        ("Name,Days\nAna,15\n\nBen,TBD\nCara,20", "Cara | 20"),
        ("Name,Days\nAna,15\n\nPrices\nItem,Price\nPen,3", "Pen | 3"),
        ("Name,Days\nAna,15\n\nItem,Size,Price\nPen,S,3", "Item: Pen | Size: S | Price: 3"),
        ('Name,Note\nAna,"two\nlines, ""quoted"""', 'Ana | two lines, "quoted"'),
        ('Name,Note\nAna,"never closed\nBen,fine', "Ben | fine"),
        ("Ana\nBen", "Ben"),
    ],
)
def test_rows_get_the_right_headings(table, last_row):
    assert lines("a.csv", table)[-1] == last_row


SALES = "Region,Revenue,Cost\n" + "North,100,60\n" * 12


@pytest.mark.parametrize(
    ("below", "last_row"),
    [
        ("\nYear,2023,2024\nTax,1,2", "Tax | 1 | 2"),
        ("\nYear,2023,2024\n\nTax,1,2", "Tax | 1 | 2"),
        ("\nTeam,2024-01-01,2024-02-01\nOps,4,5", "Ops | 4 | 5"),
        ("\nTeam,Jan 2024,Feb 2024\nOps,4,5", "Ops | 4 | 5"),
        ("\nTeam,Q1,Q2\nOps,4,5", "Ops | 4 | 5"),
        ("\nTeam,2024,Open\nOps,4,5", "Ops | 4 | 5"),
        ("\nExchange rate,1350\nVAT,10", "VAT | 10"),
        ("\nExchange rate,1350", "Exchange rate | 1350"),
        ("Team,Heads,Open\nOps,4,1", "Ops | 4 | 1"),
        ("\nSouth,200,90", "Region: South | Revenue: 200 | Cost: 90"),
        ("\nSouth,2000,90\nEast,3,4", "Region: East | Revenue: 3 | Cost: 4"),
        ("\nExchange rate,1350,KRW", "Exchange rate | 1350 | KRW"),
        ("\nSouth,,90\nEast,3,4", "Region: East | Revenue: 3 | Cost: 4"),
        ("\nSubtotal,1200\n\nSouth,200,90", "Region: South | Revenue: 200 | Cost: 90"),
        ("\nAbroad\nSouth,200,90", "Region: South | Revenue: 200 | Cost: 90"),
        ("South,n/a,n/a\nEast,3,4", "Region: East | Revenue: 3 | Cost: 4"),
    ],
)
def test_what_stands_below_a_table_gets_its_headings_only_if_it_is_more_of_the_same(below, last_row):
    assert lines("a.csv", SALES + below)[-1] == last_row


def test_xlsx_and_xls_give_the_rows_of_csv():
    old = xlwt.Workbook()
    sheet = old.add_sheet("Staff")
    for y, row in enumerate(CELLS):
        for x, cell in enumerate(row):
            sheet.write(y + 2, x + 1, int(cell) if cell.isdigit() else cell)
    assert lines("a.XLSX", workbook(CELLS)) == lines("a.xls", saved(old.save)) == ["## Staff", *ROWS]


def test_ods_gives_the_rows_of_csv():
    def cell(text):
        kind = f'"float" office:value="{text}"' if text.isdigit() else '"string"'
        return f"<table:table-cell office:value-type={kind}><text:p>{text}</text:p></table:table-cell>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in CELLS)
    # As LibreOffice saves a sheet whose whole columns have a style.
    rest = (
        '<table:table-row table:number-rows-repeated="1048570">'
        '<table:table-cell table:number-columns-repeated="1024"/></table:table-row>'
    )
    assert lines("a.ods", ods(rows + rest)) == ["## Staff", *ROWS]


def ods(rows):
    sheet = f'<table:table table:name="Staff">{rows}</table:table>'
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f"<office:document-content>{sheet}</office:document-content>",
    }
    return archive(members)


def test_xlsb_gives_the_rows_of_csv():
    def record(kind, body=b""):
        number = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
        return bytes([*number, len(body)]) + body

    def string(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    # The numbers are the format's record types: size, start of the cells, row, number, text, end, and so on.
    sheet = record(148, struct.pack("<4I", 0, 2, 0, 2)) + record(145)
    for y, row in enumerate(CELLS):
        sheet += record(0, struct.pack("<I13x", y))
        for x, cell in enumerate(row):
            kind, value = (5, struct.pack("<d", int(cell))) if cell.isdigit() else (6, string(cell))
            sheet += record(kind, struct.pack("<I4x", x) + value)
    relation = '<Relationship Id="r1" Target="worksheets/a.bin"/>'
    members = {
        "xl/workbook.bin": record(156, bytes(8) + string("r1") + string("Staff")) + record(144) + record(132),
        "xl/_rels/workbook.bin.rels": f"<Relationships>{relation}</Relationships>",
        "xl/worksheets/a.bin": sheet + record(146),
    }
    read = extract("a.xlsb", archive(members), 1000)
    assert (read.text.splitlines(), read.omitted) == (["## Staff", *ROWS], {"number_formats": 1})


def test_merged_cells_belong_to_every_row_and_column_that_they_cover():
    def merge(sheet):
        for cells in ("B2:E2", "B3:B4", "C3:C4", "D3:E3", "B5:B6"):
            sheet.merge_cells(cells)

    rows = [
        ["Budget"],
        ["Team", "Who", "Q1"],
        [None, None, "Plan", "Actual"],
        ["IT", "Ana", 1, 2],
        [None, "Ben", 3, 4],
    ]
    assert lines("a.xlsx", workbook([[], *([None, *row] for row in rows)], merge))[1:] == [
        "Budget",
        "Team | Who | Q1 Plan | Q1 Actual",
        "Team: IT | Who: Ana | Q1 Plan: 1 | Q1 Actual: 2",
        "Team: IT | Who: Ben | Q1 Plan: 3 | Q1 Actual: 4",
    ]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.15, "0%", "15%"),
        (0.07, "0.0%", "7%"),
        (0.05, "+0.0%;-0.0%", "5%"),
        (-0.05, '"▲"0.0%;"▼"0.0%', "-5%"),
        (1012345678, "000\\-0000\\-0000", "01012345678"),
        (15, '0"%"', "15%"),
        (42, "00000", "00042"),
        (-9.5, '"$"#,##0.00', "-$9.5"),
        (9.5, "#,##0.00\\ [$€-407]", "9.5 €"),
        (5000, '#,##0"원"', "5000원"),
        (5000, '#,##0,"K"', "5000"),
        (0.1 + 0.2, "General", "0.3"),
        (8801234567890, "General", "8801234567890"),
        (datetime.date(2026, 3, 1), "mm/dd/yy", "2026-03-01"),
        (datetime.datetime.fromisoformat("2026-03-01T09:30"), "yyyy-mm-dd hh:mm", "2026-03-01 09:30:00"),
        (datetime.timedelta(hours=26), "[h]:mm:ss", "26:00:00"),
        (False, "General", "FALSE"),
        (0, "General", "0"),
        ("#DIV/0!", "General", "#DIV/0!"),
    ],
)
def test_a_cell_says_what_the_sheet_shows(value, number_format, shown):
    def style(sheet):
        sheet["B2"].number_format = number_format

    assert lines("a.xlsx", workbook([["Key", "Value"], [1, value]], style))[-1] == f"Key: 1 | Value: {shown}"


def test_xls_and_ods_keep_percentages_too():
    old = xlwt.Workbook()
    old.add_sheet("Staff").write(2, 1, 0.15, xlwt.easyxf(num_format_str="0%"))
    kind = 'office:value-type="percentage" office:value="0.15"'
    cell = f"<table:table-cell {kind}><text:p>15%</text:p></table:table-cell>"
    new = ods(f"<table:table-row>{cell}</table:table-row>")
    assert lines("a.xls", saved(old.save)) == lines("a.ods", new) == ["## Staff", "15%"]


@pytest.mark.parametrize("corner", ["Z1048576", "XFD1048576"])
def test_a_stray_cell_in_a_far_corner_costs_no_memory_and_moves_nothing(corner):
    def stray(sheet):
        sheet[corner] = "stray"
        sheet["E7"].number_format = "0%"
        sheet.merge_cells("C6:C7")

    rows = [[None, None, *row] for row in (["Team", "Who", "Rate"], ["IT", "Ana", 1], [None, "Ben", 0.15])]
    data = workbook([[]] * 4 + rows, stray)
    tracemalloc.start()
    try:
        *_, last, far = lines("a.xlsx", data)
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()
    assert (last, far.lstrip("| ")) == ("Team: IT | Who: Ben | Rate: 15%", "stray")


def test_hidden_sheets_and_formulas_without_results_are_counted():
    def hide(sheet):
        secret = sheet.parent.create_sheet("Pay")
        secret.append(["Ana", 90000])
        secret.sheet_state = "hidden"

    result = extract("a.xlsx", workbook([["Name", "Days"], ["Ana", "=5*3"]], hide), 1000)
    assert "90000" not in result.text
    assert result.omitted == {"hidden_sheets": 1, "unsaved_formulas": 1}


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(st.lists(st.sampled_from(["", "", "a", "b:", "7", "2026"]), max_size=5), min_size=1, max_size=8)
)
def test_no_value_is_lost_whatever_the_shape_of_a_table(rows):
    marked = [[f"{x}{y}{cell}" if cell else "" for x, cell in enumerate(row)] for y, row in enumerate(rows)]
    text = "\n".join(lines("a.csv", "sep=,\nTitle\n" + "\n".join(map(",".join, marked))))
    assert [cell for row in marked for cell in row if cell not in text] == []
