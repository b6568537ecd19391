"""PDF, Word, slides, HWPX, web pages and pictures."""

import sys
from io import BytesIO

import docx
import pillow_heif
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from reportlab.lib.enums import TA_JUSTIFY
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BalancedColumns, PageBreak, Paragraph

from bot.documents.extract import extract
from bot.documents.result import Unreadable
from tests.documents.files import archive, lines, paragraph, pdf, picture, saved, scan, table

HEADER = ["City", "Grade", "Allowance"]


def allowances(count):
    return [HEADER, *([f"Town {n}", "Senior", str(100 + n)] for n in range(count))]


def labelled(count):
    return [f"City: Town {n} | Grade: Senior | Allowance: {100 + n}" for n in range(count)]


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


def fill(grid, rows):
    for y, row in enumerate(rows):
        for x, text in enumerate(row):
            grid.cell(y, x).text = text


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
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "text")
    )
    body = (
        '<office:body><office:text><text:h text:outline-level="2">Leave</text:h></office:text></office:body>'
    )
    content = f"<office:document-content {spaces}>{body}</office:document-content>"
    members = {"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content}
    assert lines("a.odt", archive(members)) == ["## Leave"]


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


def test_a_web_page_gives_what_a_reader_sees():
    page = """<title>x</title><style>p{}</style><script>alert(1)</script><!-- old -->
        <h2>VPN</h2><p>Use <b>Gate</b>way, see <a href="https://example.com/vpn">the guide</a>.
        <pre>a\n  b</pre><ul><li><p>One</ul>
        <table><tr><th>Owner<td>Ana<tr><th>Team<td>IT</table>
        <table><tr><td>Menu<td><table><tr><td>Port<td>Use<tr><td>443<td>Web</table></table>"""
    assert lines("a.HTM", page) == [
        "## VPN",
        "Use Gateway, see the guide (https://example.com/vpn).",
        *("a", "  b", "- One"),
        *("Owner | Ana", "Team | IT"),
        *("Menu", "Port | Use", "443 | Web"),
    ]


def test_hidden_digits_and_choices_do_not_join_the_numbers_of_a_web_page():
    page = """<p>Price <span style="display: none">0<b>0</b></span>5</p><p>Days<input value="12"></p>
    <p><select><option>1<option selected>2</select></p><input type="password" value="hunter2">"""
    assert lines("a.html", page) == ["Price 5", "Days 12", "☐ 1 ☒ 2"]


def test_a_sloppy_web_page_loses_nothing():
    page = """<p @click="x" ["b]=2><input type=checkbox checked>\x01Tea<o:p> now</o:p><a:b:c>!</a:b:c><!-- c -->
        <table><form><tr><td>in<td>form</tr></form></table><table><td>no<td>row</table>"""
    assert lines("a.html", "<dl><dt>VPN<dd>A tunnel</dl><div>One</div>Two") == [
        "VPN",
        "A tunnel",
        "One",
        "Two",
    ]
    assert lines("a.html", page + "<font>" * 300 + "end") == ["☒ Tea now!", "in | form", "no | row", "end"]


def test_struck_out_and_raised_text_stay_marked():
    marked = "<s>90</s> 80 for 10<sup>3</sup>"
    text = lines("a.html", f"<p>{marked}<table><tr><td>Item<td>Price<tr><td>Pens<td>{marked}")
    assert (text[0], text[2]) == ("~~90~~ 80 for 10^3", "Pens | ~~90~~ 80 for 10^3")


@pytest.mark.parametrize("name", ["a.py", "Makefile", "a.txt"])
def test_code_keeps_its_layout(name):
    source = "def f():\n\tif a, b:\n\n\t\treturn '<b>'"
    assert lines(name, source.replace("\n", "\r\n")) == source.split("\n")


def shown(data):
    result = extract("a", data, 0, ["images"])
    image = Image.open(BytesIO(result.media))
    assert result.media_type == Image.MIME[image.format]
    return image


def test_a_photo_is_shrunk_turned_upright_and_loses_its_notes():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Example Camera"})
    image = shown(picture((4096, 3072), "JPEG", exif=exif))
    assert (image.format, image.size, dict(image.getexif())) == ("JPEG", (1536, 2048), {})


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WEBP", "TIFF", "BMP"])
def test_a_small_picture_keeps_its_size_in_a_format_that_the_model_takes(kind):
    image = shown(picture(kind=kind))
    assert (image.format, image.size) == ("PNG", (40, 30))


def test_heic_is_read_with_its_extra_and_names_it_without(monkeypatch):
    data = saved(pillow_heif.from_pillow(Image.new("RGB", (64, 48), "teal")).save)
    assert (shown(data).format, shown(data).size) == ("JPEG", (64, 48))
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(Unreadable, match="no_heic"):
        shown(data)


def test_transparency_becomes_white():
    assert shown(saved(Image.new("RGBA", (4, 4)).save, "PNG")).getpixel((0, 0)) == (255, 255, 255)
