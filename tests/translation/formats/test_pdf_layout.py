"""A PDF's columns, headers, lists, tables and pictures."""

import io

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader, simpleSplit
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont

from tests.support.pdfs import STORY, drawn, in_this_process, put, texts, word
from tests.support.rewriting import read_file
from wordgate.translation.documents import Passage


@pytest.fixture(autouse=True)
def _no_child():
    with in_this_process():
        yield


def test_a_paragraph_goes_on_across_columns_pages_a_picture_and_a_running_header():
    lines = simpleSplit(f"{STORY} {STORY}", "Helvetica", 11, 150)

    def page(number, canvas):
        put(canvas, ["Harbour News"], y=800)
        put(canvas, [f"Page {number}"], y=30)

    def first(canvas):
        page(1, canvas)
        for row in reversed(range(7)):  # across the columns, and from the bottom
            for column in range(3):
                put(canvas, [lines[7 * column + row]], 60 + 165 * column, 700 - 14 * row)
        canvas.setFont("Helvetica", 20)
        canvas.drawCentredString(300, 740, "The bridge closes for the spring")

    def second(canvas):
        page(2, canvas)
        canvas.drawImage(ImageReader(Image.new("RGB", (30, 20), "red")), 60, 660, 150, 100)
        put(canvas, ["Figure 1: The bridge"], y=640)
        put(canvas, lines[21:], y=610)

    document = word(drawn(first, second))
    assert texts(document) == ["The bridge closes for the spring", f"{STORY} {STORY}", "Figure 1: The bridge"]
    assert [each.style.name for each in document.paragraphs] == ["Heading 1", "Normal", "Normal", "Caption"]
    assert document.sections[0].header.paragraphs[0].text == "Harbour News"
    assert 'w:instr="PAGE"' in document.sections[0].footer._element.xml
    (image,) = document.part.package.image_parts
    assert Image.open(io.BytesIO(image.blob)).getpixel((10, 10)) == (255, 0, 0)


def test_turned_pages_chinese_and_a_filled_field():
    def turned(canvas):
        canvas.translate(595, 0)
        canvas.rotate(90)
        put(canvas, simpleSplit(STORY, "Helvetica", 11, 700), y=480)

    def chinese(canvas):
        pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
        canvas.setFont("STSong-Light", 30)
        canvas.drawString(60, 700, "港务长说那座旧桥将在三月关闭船只")
        canvas.drawString(60, 664, "必须等待涨潮。")

    def form(canvas):
        canvas.acroForm.textfield(name="wish", value="A ferry, please.", x=60, y=600, width=200, fontSize=11)
        canvas.textAnnotation("Ask the council", Rect=(300, 600, 320, 620))

    file = read_file("a.pdf", drawn(turned, chinese, form))
    found = [(each.text, each.location["page"]) for each in file.document if isinstance(each, Passage)]
    assert found == [(STORY, 1), ("港务长说那座旧桥将在三月关闭船只必须等待涨潮。", 2), ("A ferry, please.", 3)]
    assert [(each.code, "page 3" in each.message) for each in file.warnings] == [("comments_left_out", True)]


def test_lists_tables_formatting_and_links_are_real():
    def page(canvas):
        text = canvas.beginText(60, 760)
        for font, words in [("Helvetica", "Read the "), ("Helvetica-Bold", "rules"), ("Helvetica", " on our site.")]:
            text.setFont(font, 11)
            text.textOut(words)
        canvas.drawText(text)
        canvas.linkURL("https://example.org/?a=1&b=2", (174, 756, 193, 770))
        put(canvas, ["3. Moor the boat", "4. Pay the fee"], y=720)
        put(canvas, ["• In cash"], 80, 692)
        canvas.grid([60, 160, 260], [660, 640, 620])
        for x, cells in [(64, ["Boat", "Yawl"]), (164, ["Fee", "12"])]:
            canvas.drawString(x, 646, cells[0])
            canvas.drawString(x, 626, cells[1])
        put(canvas, ["The tides of this week are as follows, and may change with the wind."], y=590)
        for x, cells in [(60, ["Day", "Monday", "Friday"]), (200, ["Tide", "High", "Low"])]:
            put(canvas, cells, x, 560)

    document = word(drawn(page), lambda text: " ".join(reversed(text.upper().split())) + " <&", "ar")
    first, *items = document.paragraphs[:4]
    assert [run.text for run in first.runs if run.bold] == ["RULES"]
    assert [(link.text, link.url) for link in first.hyperlinks] == [("SITE.", "https://example.org/?a=1&b=2")]
    assert first.text == "SITE. OUR ON RULES THE READ <&"
    assert "<w:bidi/>" in first._element.xml
    assert 'w:bidi="ar-SA"' in first._element.xml
    assert [(each.style.name, each._p.pPr.numPr.ilvl.val, each.text) for each in items] == [
        ("List Number", 0, "BOAT THE MOOR <&"),
        ("List Number", 0, "FEE THE PAY <&"),
        ("List Bullet", 1, "CASH IN <&"),
    ]
    assert '<w:start w:val="3"/>' in document.part.numbering_part.element.xml
    cells = [[cell.text.removesuffix(" <&") for row in table.rows for cell in row.cells] for table in document.tables]
    assert cells == [["BOAT", "FEE", "YAWL", "12"], ["DAY", "TIDE", "MONDAY", "HIGH", "FRIDAY", "LOW"]]


def test_numbered_clauses_are_no_table_and_go_on_over_the_page():
    lines = simpleSplit(STORY, "Helvetica", 11, 430)

    def first(canvas):
        put(canvas, ["1.1", "1.2", "1.3"], y=300)
        put(canvas, ["Boats wait.", "Fees are due.", *lines[:2]], 96, 300)

    def second(canvas):
        put(canvas, lines[2:], 96)
        put(canvas, ["1", "2"], y=600)
        put(canvas, ["Moor", "Pay"], 80, 600)

    expected = ["1.1 Boats wait.", "1.2 Fees are due.", f"1.3 {STORY}", "Moor", "Pay"]
    assert texts(word(drawn(first, second))) == expected


def lines_at(*places):
    return lambda canvas: [put(canvas, [text], y=y) for y, text in places]


def test_what_is_near_an_edge_is_not_lost_as_a_header_or_a_page_number():
    pages = [
        lines_at((760, f"Question {i}"), (725, ask), (400, "Answer below."), (90, last), (30, str(i)))
        for i, ask, last in [(1, "Who?", "2024"), (2, "Why?", "€ 450"), (3, "Who?", "Sign")]
    ]
    assert " ".join(texts(word(drawn(*pages)))) == (
        "Question 1 Who? Answer below. 2024 Question 2 Why? Answer below. € 450 Question 3 Who? Answer below. Sign"
    )


def test_a_line_in_the_top_margin_of_one_page_comes_first():
    assert texts(word(drawn(lines_at((800, "Draft."), (700, "Boats wait."))))) == ["Draft.", "Boats wait."]


def test_a_header_that_differs_only_by_a_number_is_named():
    pages = [lines_at((800, f"Invoice {n}, page {i}"), (500, "Pay.")) for i, n in enumerate((1001, 1001, 77), 1)]
    (warning,) = read_file("a.pdf", drawn(*pages)).warnings
    assert (warning.code, "on page 3 " in warning.message) == ("headers_left_out", True)


def test_a_row_goes_on_over_pages_but_the_next_row_stays_apart():
    lines = simpleSplit(STORY, "Helvetica", 11, 190)

    def page(*rows, height=70):
        def draw(canvas):
            canvas.grid([60, 120, 320], [760, *(740 - height * i for i in range(len(rows) + 1))])
            for y, (name, text) in [(746, ("No", ["Text"])), *zip(range(726, 0, -height), rows, strict=False)]:
                put(canvas, [name], 64, y)
                put(canvas, text, 64 + 60, y)

        return draw

    last = page(("", lines[8:]), ("B", ["a yawl"]))
    pdf = drawn(page(("A", lines[:4])), page(("", lines[4:8]), height=600), last, page(("", ["a dinghy"])))
    (table,) = word(pdf).tables
    expected = [["No", "Text"], ["A", STORY], ["B", "a yawl"], ["", "a dinghy"]]
    assert [[cell.text for cell in row.cells] for row in table.rows] == expected


def test_a_picture_on_a_turned_and_cropped_page_is_upright():
    picture = Image.new("RGB", (40, 20), "blue")
    picture.paste("red", (0, 0, 20, 10))

    def page(canvas):
        canvas.setCropBox((20, 30, 580, 800))
        canvas.translate(595, 0)
        canvas.rotate(90)
        put(canvas, ["The flag of the harbour."], y=500)
        canvas.drawImage(ImageReader(picture), 60, 300, 200, 100)

    (part,) = word(drawn(page)).part.package.image_parts
    image = Image.open(io.BytesIO(part.blob))
    assert [image.getpixel(at) for at in [(5, 5), (35, 5), (5, 15)]] == [(255, 0, 0), (0, 0, 255), (0, 0, 255)]


def test_code_is_kept_and_named_but_a_typewritten_letter_is_prose():
    def typed(canvas):
        canvas.setFont("Courier", 11)
        put(canvas, ["make all"], y=600)

    def manual(canvas):
        put(canvas, ["To build the program, type this."])
        typed(canvas)

    assert texts(word(drawn(manual), str.upper)) == ["TO BUILD THE PROGRAM, TYPE THIS.", "make all"]
    assert [each.code for each in read_file("a.pdf", drawn(manual)).warnings] == ["code_kept"]
    assert texts(word(drawn(typed), str.upper)) == ["MAKE ALL"]
