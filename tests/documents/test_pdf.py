"""PDF: tables, columns, forms and pages without text."""

from io import BytesIO

import pytest
from reportlab.lib.enums import TA_JUSTIFY
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BalancedColumns, PageBreak, Paragraph

from bot.documents.extract import extract
from tests.documents.files import HEADER, allowances, labelled, lines, paragraph, pdf, scan, table


@pytest.mark.parametrize("ruled", [True, False])
@pytest.mark.parametrize("repeated_header", [0, 1])
@pytest.mark.parametrize("rows", [37, 80])
def test_a_pdf_table_keeps_its_headings_across_page_breaks(ruled, repeated_header, rows):
    long_table = table(allowances(rows), ruled=ruled, repeatRows=repeated_header)
    text = lines("a.pdf", pdf(paragraph("Travel rules."), long_table, paragraph("Ask HR."), running=True))
    assert "[Page 2]" in text
    assert [line for line in text if "Town" in line] == labelled(rows)
    assert text.index("Travel rules.") < text.index(labelled(1)[0]) < text.index("Ask HR.")


@pytest.mark.parametrize(
    "style",
    [
        ("GRID", (0, 0), (-1, -1), 0.5, "black"),
        ("LINEBELOW", (0, 0), (-1, -1), 0.5, "black"),
        ("ROWBACKGROUNDS", (0, 0), (-1, -1), ["white", "lightgrey"]),
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
        ("ALIGN", (2, 1), (2, -1), "RIGHT"),
    ],
    ids=lambda style: style[0],
)
def test_wrapped_and_empty_cells_stay_in_their_columns_in_any_style_of_table(style):
    long = "Senior staff and their long serving deputies when abroad"
    rows = [HEADER, ["Seoul", paragraph(long), "100"], ["Busan", "", "90"], ["Ulsan", "Junior", "80"]]
    assert lines("a.pdf", pdf(paragraph("Rates."), table(rows, style, ruled=False), paragraph("End."))) == [
        *("[Page 1]", "Rates.", "City | Grade | Allowance"),
        f"Seoul | {long} | 100",
        "Busan |  | 90",
        "Ulsan | Junior | 80",
        "End.",
    ]


def test_terms_and_their_meanings_get_no_header():
    rows = [["SSO", "One sign-in"], ["VPN", "A tunnel"], ["MFA", "A second check"]]
    assert lines("a.pdf", pdf(table(rows, ruled=False)))[1:] == [" | ".join(row) for row in rows]


@pytest.mark.parametrize(("rows", "between"), [(3, []), (36, [paragraph("Hotels")])])
def test_a_new_table_on_the_next_page_has_its_own_headings(rows, between):
    second = table([["Hotel", "Room", "Rate"], ["Plaza", "Twin", "90"]])
    text = lines("a.pdf", pdf(table(allowances(rows)), PageBreak(), *between, second, running=True))
    assert "Plaza | Twin | 90" in text


def test_a_pdf_that_draws_its_values_before_their_labels_keeps_each_row_whole():
    rows = [(f"Test of kind {n}", f"{n}.5", "g/L") for n in range(5)]

    def draw(canvas):
        for column in (1, 2, 0):
            for n, row in enumerate(rows):
                canvas.drawString(72 + column * 150, 700 - n * 14, row[column])

    assert lines("a.pdf", drawn(draw))[1:] == [" | ".join(row) for row in rows]


def test_a_framed_pdf_and_rows_that_share_a_box_keep_their_lines():
    rows = [["Parts", "2,100"], ["Labour", "300"], ["Tax", "240"], ["Total", "2,640"]]
    framed = table([[[paragraph("Invoice"), table(rows, ruled=False)]]], colWidths=400)
    assert lines("a.pdf", pdf(framed))[1:] == ["Invoice", *(" | ".join(row) for row in rows)]


def test_spaces_that_take_no_room_do_not_split_a_date():
    def draw(canvas):
        for n, letter in enumerate("2026"):
            canvas.drawString(72 + n * 6.672, 700, f"{letter} ")

    assert lines("a.pdf", drawn(draw))[1:] == ["2026"]


def test_hebrew_is_read_from_the_right_and_its_numbers_from_the_left():
    def draw(canvas):
        canvas.drawString(72, 700, "dc 25 ba")

    names = b"/Encoding << /Differences [97 /afii57664 /afii57665 /afii57666 /afii57667] >>"
    data = drawn(draw).replace(
        b"/Encoding /WinAnsiEncoding", names + b" /FirstChar 32 /Widths [" + b"500 " * 70 + b"]"
    )
    assert lines("a.pdf", data)[1:] == ["אב 25 גד"]


def test_a_korean_pdf_table():
    pdfmetrics.registerFont(UnicodeCIDFont("HYSMyeongJo-Medium"))
    rows = [["부서", "이름"], ["인사", "김철수"], ["정보 기술", "이영희"]]
    data = pdf(table(rows, ("FONT", (0, 0), (-1, -1), "HYSMyeongJo-Medium")))
    assert lines("a.pdf", data)[1:] == [" | ".join(row) for row in rows]


def test_two_columns_of_prose_are_read_one_after_the_other():
    prose = [" ".join(f"{side}{n}" for n in range(60)) for side in ("left", "right")]
    text = lines("a.pdf", pdf(BalancedColumns([paragraph(part) for part in prose], nCols=2)))
    assert " ".join(text[1:]) == " ".join(prose)


def test_justified_columns_are_no_table():
    prose = [" ".join(f"{side}{n}" for n in range(60)) for side in ("leftmost", "rightmost")]
    flow = [Paragraph(part, ParagraphStyle("justified", alignment=TA_JUSTIFY)) for part in prose]
    assert " ".join(lines("a.pdf", pdf(BalancedColumns(flow, nCols=2)))[1:]) == " ".join(prose)


def test_a_raised_digit_in_a_pdf_does_not_join_its_number():
    assert lines("a.pdf", pdf(paragraph("Up to 10<super>3</super> a day")))[1:] == ["Up to 10^3 a day"]


def test_a_pdf_that_only_forbids_printing_is_read():
    locked = StandardEncryption("", ownerPassword="owner", canPrint=0)
    assert lines("a.pdf", pdf(paragraph("Open to all."), encrypt=locked)) == ["[Page 1]", "Open to all."]


def test_scanned_pages_among_others_are_counted_when_the_time_for_ocr_is_up():
    result = extract("a.pdf", pdf(paragraph("Cover."), PageBreak(), scan()), 1000, seconds=0)
    assert (result.text, result.omitted) == ("[Page 1]\nCover.", {"scanned_pages": 1})


def drawn(draw, **options):
    canvas = Canvas(BytesIO(), **options)
    draw(canvas)
    return canvas.getpdfdata()


def test_what_was_typed_into_a_pdf_form_is_read():
    def draw(canvas):
        canvas.drawString(72, 700, "Name:")
        canvas.acroForm.textfield(name="name", value="Ana Example", x=130, y=690, height=24)

    assert lines("a.pdf", drawn(draw)) == ["[Page 1]", "Name: | Ana Example"]


def test_letters_that_are_printed_twice_for_bold_are_read_once():
    def draw(canvas):
        for shift in (0, 0.3):
            canvas.drawString(72 + shift, 700 + shift, "Fill in 1100")

    assert lines("a.pdf", drawn(draw)) == ["[Page 1]", "Fill in 1100"]


@pytest.mark.parametrize(("page", "text"), [(90, 0), (180, 0), (0, 90), (0, 270), (90, 90)])
def test_text_that_lies_on_its_side_is_read(page, text):
    def draw(canvas):
        canvas.setPageRotation(page)
        canvas.translate(300, 300)
        canvas.rotate(text)
        canvas.drawString(0, 0, "Leave is 20 days")

    for locked in (None, StandardEncryption("", ownerPassword="owner", canModify=0)):
        assert lines("a.pdf", drawn(draw, encrypt=locked)) == ["[Page 1]", "Leave is 20 days"]


def test_a_page_whose_font_does_not_name_its_letters_counts_as_a_scan():
    pdfmetrics.registerFont(UnicodeCIDFont("HYSMyeongJo-Medium"))
    korean = '<font name="HYSMyeongJo-Medium">연차 휴가</font>'

    def read(*flow):
        data = pdf(*flow).replace(b"/UniKS-UCS2-H", b"/Identity-H  ").replace(b"(Korea1)", b"(Custom)")
        return extract("a.pdf", data, 1000, ["pdf"], seconds=0)

    assert read(paragraph(korean)).media_type == "application/pdf"
    mixed = read(paragraph("Cover."), PageBreak(), paragraph(korean))
    assert (mixed.text, mixed.omitted) == ("[Page 1]\nCover.", {"scanned_pages": 1})
