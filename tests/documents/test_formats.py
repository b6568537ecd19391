"""PDF, Word, slides, HWPX, web pages and pictures."""

from io import BytesIO

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BalancedColumns, PageBreak

from bot.documents.extract import extract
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
        f"City: Seoul | Grade: {long} | Allowance: 100",
        "City: Busan | Allowance: 90",
        "City: Ulsan | Grade: Junior | Allowance: 80",
        "End.",
    ]


def test_terms_and_their_meanings_get_no_header():
    rows = [["SSO", "One sign-in"], ["VPN", "A tunnel"], ["MFA", "A second check"]]
    assert lines("a.pdf", pdf(table(rows, ruled=False)))[1:] == [" | ".join(row) for row in rows]


@pytest.mark.parametrize(("rows", "between"), [(3, []), (36, [paragraph("Hotels")])])
def test_a_new_table_on_the_next_page_has_its_own_headings(rows, between):
    second = table([["Hotel", "Room", "Rate"], ["Plaza", "Twin", "90"]])
    text = lines("a.pdf", pdf(table(allowances(rows)), PageBreak(), *between, second, running=True))
    assert "Hotel: Plaza | Room: Twin | Rate: 90" in text


def test_a_korean_pdf_table_with_merged_cells():
    pdfmetrics.registerFont(UnicodeCIDFont("HYSMyeongJo-Medium"))
    rows = [["부서", "이름"], ["인사", "김철수"], ["", "이영희"]]
    data = pdf(table(rows, ("FONT", (0, 0), (-1, -1), "HYSMyeongJo-Medium"), ("SPAN", (0, 1), (0, 2))))
    assert lines("a.pdf", data)[-2:] == ["부서: 인사 | 이름: 김철수", "부서: 인사 | 이름: 이영희"]


def test_two_columns_of_prose_are_read_one_after_the_other():
    prose = [" ".join(f"{side}{n}" for n in range(60)) for side in ("left", "right")]
    text = lines("a.pdf", pdf(BalancedColumns([paragraph(part) for part in prose], nCols=2)))
    assert " ".join(text[1:]) == " ".join(prose)


def test_a_pdf_that_only_forbids_printing_is_read():
    locked = StandardEncryption("", ownerPassword="owner", canPrint=0)
    assert lines("a.pdf", pdf(paragraph("Open to all."), encrypt=locked)) == ["[Page 1]", "Open to all."]


def test_scanned_pages_among_others_are_counted():
    result = extract("a.pdf", pdf(paragraph("Cover."), PageBreak(), scan()), 1000)
    assert (result.text, result.omitted) == ("[Page 1]\nCover.", {"scanned_pages": 1})


def drawn(draw, **options):
    canvas = Canvas(BytesIO(), **options)
    draw(canvas)
    return canvas.getpdfdata()


def test_what_was_typed_into_a_pdf_form_is_read():
    def draw(canvas):
        canvas.drawString(72, 700, "Name:")
        canvas.acroForm.textfield(name="name", value="Ana Example", x=130, y=690, height=24)

    assert lines("a.pdf", drawn(draw)) == ["[Page 1]", "Name: Ana Example"]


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
        return extract("a.pdf", data, 1000)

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


def test_slides_give_text_tables_charts_and_notes():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Travel"
    fill(slide.shapes.add_table(2, 3, 0, 2_000_000, 900, 900).table, allowances(1))
    numbers = CategoryChartData()
    numbers.categories = ["March"]
    numbers.add_series("Trips", [12])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 3_000_000, 900, 900, numbers)
    slide.notes_slide.notes_text_frame.text = "Mention trains."
    assert lines("a.pptx", saved(deck.save)) == [
        "[Page 1]",
        "Travel",
        "City | Grade | Allowance",
        *labelled(1),
        "Chart category | Trips",
        "Chart category: March | Trips: 12",
        "Notes: Mention trains.",
    ]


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
        "Contents/section0.xml": section("<t>휴가<tab/>규</t></run><run><t>정</t>"),
    }
    assert lines("규정.HWPX", archive(members)) == [
        "휴가 규정",
        "부서 | 이름",
        "부서: 인사 | 이름: 김철수",
        "부서: 인사 | 이름: 이영희",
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
        *("Menu", "Port | Use", "Port: 443 | Use: Web"),
    ]


def test_struck_out_and_raised_text_stay_marked():
    marked = "<s>90</s> 80 for 10<sup>3</sup>"
    text = lines("a.html", f"<p>{marked}<table><tr><td>Item<td>Price<tr><td>Pens<td>{marked}")
    assert (text[0], text[2]) == ("~~90~~ 80 for 10^3", "Item: Pens | Price: ~~90~~ 80 for 10^3")


@pytest.mark.parametrize("name", ["a.py", "Makefile", "a.txt"])
def test_code_keeps_its_layout(name):
    source = "def f():\n\tif a, b:\n\n\t\treturn '<b>'"
    assert lines(name, source.replace("\n", "\r\n")) == source.split("\n")


def shown(data):
    result = extract("a", data, 0)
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


def test_transparency_becomes_white():
    assert shown(saved(Image.new("RGBA", (4, 4)).save, "PNG")).getpixel((0, 0)) == (255, 255, 255)
