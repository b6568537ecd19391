"""Word, RTF, ODT, slides and HWPX."""

from io import BytesIO

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.documents.files import HEADER, allowances, archive, labelled, lines, picture, saved, workbook


def fill(grid, rows):
    for y, row in enumerate(rows):
        for x, text in enumerate(row):
            grid.cell(y, x).text = text


def odt(text, styles=""):
    names = ("office", "text", "style")
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in names)
    content = (
        f"<office:document-content {spaces}><office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:text>{text}</office:text></office:body></office:document-content>"
    )
    return archive({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def test_word_keeps_order_lists_merged_cells_and_tracked_changes():
    document = docx.Document()
    document.add_heading("Travel", 0)
    document.add_paragraph("Book early", style="List Number")
    grid = document.add_table(3, 3)
    fill(grid, [HEADER, ["Seoul", "Senior", "100"], ["", "Junior", "80"]])
    for cell in grid.rows[0].cells:
        cell.paragraphs[0].runs[0].bold = True
    grid.cell(1, 0).merge(grid.cell(2, 0))
    changed = document.add_paragraph("The limit is ")._p
    changed.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>50</w:delText></w:r></w:del>"))
    changed.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>70</w:t></w:r></w:ins>"))
    document.add_picture(BytesIO(picture()))
    assert lines("a.DOCX", saved(document.save)) == [
        "# Travel",
        "1. Book early",
        "City | Grade | Allowance",
        "City: Seoul | Grade: Senior | Allowance: 100",
        "City: Seoul | Grade: Junior | Allowance: 80",
        "The limit is 70",
    ]


def test_word_keeps_ticks_equations_and_the_numbers_of_clauses():
    document = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="{n + 2}"/><w:numFmt w:val="decimal"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for n, text in enumerate(["%1.", "%1.%2."])
    )
    numbering = document.part.numbering_part.element
    numbering.insert(
        0, parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="90">{levels}</w:abstractNum>')
    )
    scheme = numbering.add_num(90).numId
    for level, text in enumerate(["Terms", "Notice"]):
        place = document.add_paragraph(text)._p.get_or_add_pPr().get_or_add_numPr()
        place.get_or_add_ilvl().val, place.get_or_add_numId().val = level, scheme
    for tick, text in (("☒", " Tea"), ("☐", " Milk")):
        control = (
            f"<w:sdtPr><w14:checkbox/></w:sdtPr><w:sdtContent><w:r><w:t>{tick}</w:t></w:r></w:sdtContent>"
        )
        document.add_paragraph(text)._p.insert(
            0, parse_xml(f"<w:sdt {nsdecls('w', 'w14')}>{control}</w:sdt>")
        )
    document.add_paragraph("For ")._p.append(
        parse_xml(f"<m:oMath {nsdecls('m')}><m:r><m:t>m=1</m:t></m:r></m:oMath>")
    )
    assert lines("a.docx", saved(document.save)) == [
        "2. Terms",
        "  2.3. Notice",
        "☒ Tea",
        "☐ Milk",
        "For $m=1$",
    ]


def test_a_form_in_word_has_no_header():
    document, rows = docx.Document(), [["Employee", "Ana"], ["Days", "15"], ["Grade", "4"], ["Pay", "900"]]
    fill(document.add_table(4, 2), rows)
    assert lines("a.docx", saved(document.save)) == [" | ".join(row) for row in rows]


def test_rtf_and_odt_are_read():
    korean = "".join(f"\\'{byte:x}" for byte in "휴가".encode("cp949"))
    assert lines("a.doc", "{\\rtf1\\ansi\\ansicpg949 " + korean + "\\par Book early}") == [
        "휴가",
        "Book early",
    ]
    assert lines("a.odt", odt('<text:h text:outline-level="2">Leave</text:h>')) == ["## Leave"]


def test_slides_give_text_tables_charts_and_notes():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Travel"
    fill(slide.shapes.add_table(4, 3, 0, 2_000_000, 900, 900).table, allowances(3))
    numbers = CategoryChartData()
    numbers.categories = ["March"]
    numbers.add_series("Trips", [12])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 3_000_000, 900, 900, numbers)
    slide.notes_slide.notes_text_frame.text = "Mention trains."
    for title, shown in (("Draft", "0"), ("", "1"), ("End", "1")):
        later = deck.slides.add_slide(deck.slide_layouts[5])
        later.shapes.title.text = title
        later.element.set("show", shown)
    assert lines("a.pptx", saved(deck.save)) == [
        "[Page 1]",
        "## Travel",
        "City | Grade | Allowance",
        *labelled(3),
        "| Trips",
        "March | 12",
        "> Mention trains.",
        *("[Page 2]", "## Draft", "[Page 4]", "## End"),
    ]


def test_a_gap_in_a_chart_moves_no_number_to_another_category():
    numbers = CategoryChartData()
    numbers.categories = ["Q1", "Q2", "Q3"]
    numbers.add_series("Plan", [1, None, 3])
    numbers.add_series("Actual", [None, None, 6])
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 99, 99, numbers)
    assert lines("a.pptx", saved(deck.save))[-3:] == ["Q1 | 1", "Q2", "Q3 | 3 | 6"]


def test_a_raised_digit_in_word_or_on_a_slide_does_not_join_its_number():
    letter, deck = docx.Document(), pptx.Presentation()
    written = letter.add_paragraph("10")
    written.add_run("3").font.superscript = True
    written.add_run(" units")
    shown = deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text_frame.paragraphs[0]
    shown.add_run().text, (raised := shown.add_run()).text = "10", "-6"
    raised.font._element.set("baseline", "30000")
    assert lines("a.pptx", saved(deck.save))[-1] == "## 10^-6"
    assert lines("a.docx", saved(letter.save)) == ["10^3 units"]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (r"10{\rtlch\fcs1 \af0 \ltrch\fcs0 \super\insrsid2232115 3} units", "10^3 units"),
        ("10{\\super\\loch\n-6} units", "10^-6 units"),
        (r"10\super 3\nosupersub  units", "10^3 units"),
        (r"10\super\nosupersub 3 units", "103 units"),
        (r"1{\super\fs20 st} unit", "1st unit"),
        (r"share\\super 3", r"share\super 3"),
    ],
)
def test_a_raised_digit_in_rtf_does_not_join_its_number(written, read):
    assert lines("a.rtf", "{\\rtf1\\ansi " + written + "}") == [read]


@pytest.mark.parametrize(
    ("position", "read"),
    [("super 58%", "10^3"), ("33% 58%", "10^3"), ("0% 100%", "103"), ("sub 58%", "103")],
)
def test_a_raised_digit_in_odt_does_not_join_its_number(position, read):
    styles = (
        '<style:style style:name="T1" style:family="text"/><style:style style:name="T2" style:family="text">'
        f'<style:text-properties style:text-position="{position}"/></style:style>'
    )
    spans = '1<text:span text:style-name="T1">0</text:span><text:span text:style-name="T2">3</text:span>'
    assert lines("a.odt", odt(f"<text:p>{spans}</text:p>", styles)) == [read]


def test_a_raised_digit_in_a_cell_does_not_join_its_number():
    cell = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "3"), " units")
    assert lines("a.xlsx", workbook([[cell]]))[-1] == "10^3 units"


def test_hwpx_gives_its_sections_in_order_with_their_tables():
    def section(body):
        return f'<sec xmlns="http://www.hancom.co.kr/hwpml/2011/paragraph"><p><run>{body}</run></p></sec>'

    def cell(text, rows=1):
        span = f'<cellSpan colSpan="1" rowSpan="{rows}"/>'
        return f"<tc><subList><p><run><t>{text}</t></run></p></subList>{span}</tc>"

    rows = [cell("부서") + cell("이름"), cell("인사", rows=2) + cell("김철수"), cell("이영희")]
    members = {
        "mimetype": "application/hwp+zip",
        "Contents/section10.xml": section(f"<tbl><tr>{cell('끝')}</tr></tbl>"),
        "Contents/section2.xml": section("<tbl><tr>" + "</tr><tr>".join(rows) + "</tr></tbl>"),
        "Contents/section0.xml": section(
            "<t>휴가<tab/>규</t></run><run><t>정</t></run></p><p><run><t>제1조</t>"
        ),
    }
    assert lines("규정.HWPX", archive(members)) == [
        "휴가 규정",
        "제1조",
        "부서 | 이름",
        "인사 | 김철수",
        "인사 | 이영희",
        "끝",
    ]
