"""Presentations."""

import io
import re
import zipfile

import openpyxl
import pypdfium2
import pytest
from lxml import etree
from PIL import Image
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.enum.shapes import MSO_SHAPE
from pptx.util import Pt

from loadtest.chaos.reader_samples import zipped
from loadtest.chaos.samples.slides import presentation_file
from tests.support.judges import libreoffice
from tests.support.rewriting import read_file, rewrite
from wordgate.core.errors import BadInputError
from wordgate.translation.formats.drawingml import DrawingPart
from wordgate.translation.formats.fitting import Box, Paragraph, font_scale
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.notices import Warnings
from wordgate.translation.formats.pptx.shapes import ShapeTree
from wordgate.translation.text.placeholders import ANY, keeps_structure

SENTENCE = "The harvest came early this year and the barns are full"
RELATIONSHIP = '<Relationship Id="x{0}" Type="http://schemas.microsoft.com/office/{0}" Target="../{0}.xml"/>'


def grown(text):
    """Each word is longer, and each pair of them is turned round."""
    return re.sub(r"[A-Za-z]{3,}", lambda word: f"{word[0].upper()}EN", re.sub(r"(\w+) (\w+)", r"\2 \1", text))


def saved(deck):
    deck.save(file := io.BytesIO())
    return file.getvalue()


def opened(data):
    return Presentation(io.BytesIO(data))


def parts_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def text_box(shapes, text, top=100, width=300, height=30, wraps=True):
    shape = shapes.add_textbox(Pt(40), Pt(top), Pt(width), Pt(height))
    shape.text_frame.word_wrap, shape.text_frame.text = wraps, text
    return shape


def written(data, change=grown, target="de"):
    """The file, and the codes of its warnings."""
    file = read_file("a.pptx", data, target)
    for passage in file.document:
        passage.render(change(passage.text))
    return file.write(""), [each.code for each in file.warnings]


def slide_xml(shapes, change=str.upper, target="de"):
    return parts_of(rewrite("a.pptx", presentation_file(shapes), change, target))["slide.xml"].decode()


def shape_xml(paragraph, settings="<a:bodyPr/>", width=200, height=30):
    size = f'<a:xfrm><a:ext cx="{Pt(width)}" cy="{Pt(height)}"/></a:xfrm>'
    return f"<p:sp><p:spPr>{size}</p:spPr><p:txBody>{settings}<a:p>{paragraph}</a:p></p:txBody></p:sp>"


def run_xml(text, settings=""):
    return f"<a:r>{settings}<a:t>{text}</a:t></a:r>"


@pytest.fixture(scope="module")
def deck():
    deck = Presentation()
    chart_slide = deck.slides.add_slide(deck.slide_layouts[6])
    data = CategoryChartData()
    data.categories = ["North", "South", "SKU-1042"]
    data.add_series("Apples", (3, 4, 5))
    chart = chart_slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 0, Pt(400), Pt(250), data).chart
    chart.chart_title.text_frame.text, chart.value_axis.axis_title.text_frame.text = "Sales", "Tonnes"
    table = chart_slide.shapes.add_table(2, 2, Pt(20), Pt(300), Pt(440), Pt(60)).table
    for cell, text in zip(table.iter_cells(), ["Crop", "Yield", "Red apples from the hill", "12"], strict=True):
        cell.text = text
    Image.new("RGB", (4, 4), "red").save(picture := io.BytesIO(), "PNG")
    for description in ("A red barn", "barn.png"):
        shape = chart_slide.shapes.add_picture(picture, Pt(500), Pt(20), Pt(40))
        shape._element.xpath(".//p:cNvPr")[0].set("descr", description)
    oval = chart_slide.shapes.add_group_shape().shapes.add_shape(MSO_SHAPE.OVAL, Pt(500), Pt(100), Pt(150), Pt(90))
    oval.text = "Sold out in one day"

    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = "What the farm grew this year"
    slide.placeholders[1].text = "\n".join([SENTENCE] * 4)
    slide.notes_slide.notes_text_frame.text = "Speak slowly"
    for layout, text in {1: "Company secret", 2: "Never shown"}.items():
        deck.slide_layouts[layout].shapes._spTree.append(text_box(slide.shapes, text, top=480)._element)
    order = deck.slides._sldIdLst
    order.insert(0, order[1])
    return saved(deck)


def test_all_that_is_shown_is_read_in_order(deck):
    found = [(*each.location.values(), each.text) for each in read_file("a.pptx", deck).document]
    assert found == [
        (1, "What the farm grew this year"),
        *[(1, SENTENCE)] * 4,
        (1, "notes", "Speak slowly"),
        (1, "layout", "Company secret"),
        *[(2, text) for text in ("Crop", "Yield", "Red apples from the hill", "A red barn", "Sold out in one day")],
        *[(2, "chart", text) for text in ("Sales", "Apples", "North", "South", "Tonnes")],
    ]
    assert rewrite("a.pptx", deck, str) == deck


def test_a_chart_and_its_workbook_have_the_same_names(deck):
    data, warnings = written(deck)
    chart = opened(data).slides[1].shapes[0].chart
    rows = list(openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob)).active.values)
    assert (chart.series[0].name, *chart.plots[0].categories) == ("APPLESEN", "NORTHEN", "SOUTHEN", "SKU-1042")
    assert (rows, warnings) == ([(None, "APPLESEN"), ("NORTHEN", 3), ("SOUTHEN", 4), ("SKU-1042", 5)], [])


@pytest.mark.parametrize(("formula", "heading"), [("=B2*2", "APPLESEN"), ('=COUNTIF(A:A,"North")', "Apples")])
def test_a_workbook_is_changed_only_if_nothing_depends_on_its_names(deck, formula, heading):
    workbook = openpyxl.Workbook()
    for row in (["Place", "Apples"], ["North", 3], ["South", formula]):
        workbook.active.append(row)
    workbook.active.add_table(openpyxl.worksheet.table.Table(displayName="Table1", ref="A1:B3"))
    name = next(name for name in parts_of(deck) if name.endswith(".xlsx"))
    data, warnings = written(zipped(parts_of(deck) | {name: saved(workbook)}))
    sheet = openpyxl.load_workbook(io.BytesIO(parts_of(data)[name])).active
    assert (sheet["B1"].value, sheet.tables["Table1"].column_names) == (heading, ["Place", heading])
    assert warnings == ["chart_data_not_translated"] * (heading == "Apples")


def test_diagrams_and_comments_are_translated(deck):
    parts, links = parts_of(deck), "ppt/slides/_rels/slide1.xml.rels"
    added = {
        "diagramData": f"<dgm:pt><dgm:t><a:bodyPr/><a:p>{run_xml('Plan the sowing')}</a:p></dgm:t></dgm:pt>",
        "diagramDrawing": shape_xml(run_xml("Plan the sowing", '<a:rPr sz="2000"/>'), width=170, height=35),
        "comments": "<p:cmLst><p:cm><p:text>Too long</p:text></p:cm></p:cmLst>",
    }
    parts[links] = parts[links].replace(b"</", "".join(map(RELATIONSHIP.format, added)).encode() + b"</")
    parts = parts_of(written(zipped(parts | {f"ppt/{kind}.xml": xml for kind, xml in added.items()}))[0])
    assert all(b"THEEN PLANEN SOWINGEN" in parts[f"ppt/diagram{kind}.xml"] for kind in ("Data", "Drawing"))
    assert int(re.search(rb'sz="(\d+)"', parts["ppt/diagramDrawing.xml"])[1]) < 2000
    assert b"<p:text>LONGEN TOOEN</p:text>" in parts["ppt/comments.xml"]


def test_formatting_links_fields_and_breaks_stay_with_their_words():
    link = '<a:rPr b="1"><a:hlinkClick r:id="r9" tooltip="Opens a page"/></a:rPr>'
    field = '<a:fld type="slidenum"><a:t>7</a:t></a:fld>'
    split = run_xml("Re", '<a:rPr lang="en-US" err="1"/>') + run_xml("ad ", '<a:rPr dirty="0"/>')
    runs = [split, run_xml("the guide", link), run_xml(" on page "), field, run_xml(" now"), "<a:br/>"]
    shapes = shape_xml("".join([*runs, run_xml("or later."), "<a:br/>", run_xml("Thanks")]), height=400)
    passages = [ANY.sub("¦", each.text) for each in read_file("a.pptx", presentation_file(shapes)).document]
    assert passages == ["Read ¦¦the guide¦¦ on page ¦ now ¦or later.", "Thanks", "Opens a page"]
    xml = slide_xml(shapes, lambda text: text.upper().replace("LATER", "<&\1>"))
    texts = ["READ ", "", "THE GUIDE", " ON PAGE ", "7", " NOW", "OR <& >.", "THANKS"]
    assert [each.text or "" for each in etree.fromstring(xml).iter("{*}t")] == texts
    assert '<a:rPr b="1" lang="de-DE"><a:hlinkClick r:id="r9" tooltip="OPENS A PAGE"/></a:rPr><a:t>THE GUIDE' in xml
    assert (field in xml, xml.count("<a:br/>"), "en-US" in xml) == (True, 2, False)


def test_direction_turns_and_centred_text_stays_centred(deck):
    arabic, _ = written(deck, lambda text: "نص", "ar")
    for data, direction, side in (arabic, "1", "r"), (written(arabic, lambda text: "Text", "en")[0], "0", "l"):
        first, second = opened(data).slides
        title, body = (dict(shape.text_frame.paragraphs[0]._p.pPr.attrib) for shape in first.shapes)
        assert (title, body) == ({"rtl": direction}, {"rtl": direction, "algn": side})
        assert second.shapes[1].table._tbl.tblPr.get("rtl") == direction
        assert second.shapes[1]._element.xpath(".//a:pPr/@algn") == [side] * 4  # the number's too


def test_only_text_that_has_grown_is_set_to_fit(deck):
    def autofits(data):
        return [shape._element.xpath(".//a:bodyPr/*") for shape in opened(data).slides[0].shapes]

    assert autofits(written(deck, lambda text: text[:-1])[0]) == [[], []]
    data, _ = written(deck)
    # Their boxes and sizes are the master's.
    assert all(50_000 <= int(autofit.get("fontScale")) <= 95_000 for (autofit,) in autofits(data))
    assert written(deck, lambda text: f"{text} " * 30)[1] == ["text_shrunk"]


def test_a_table_grows_only_into_free_space(deck):
    def sizes(data):
        return set(opened(written(data)[0]).slides[1].shapes[1]._element.xpath(".//a:rPr/@sz"))

    crowded = opened(deck)
    text_box(crowded.slides[1].shapes, "Below", top=372)
    (size,) = sizes(saved(crowded))
    assert (sizes(deck), 1000 < int(size) < 1800) == (set(), True)


@pytest.mark.parametrize(
    ("settings", "height", "expected"),
    [
        ("<a:bodyPr/>", 200, "<a:bodyPr><a:normAutofit/></a:bodyPr>"),
        ("<a:bodyPr><a:spAutoFit/></a:bodyPr>", 200, "<a:bodyPr><a:spAutoFit/></a:bodyPr>"),
        ("<a:bodyPr><a:spAutoFit/></a:bodyPr>", 30, r'<a:bodyPr><a:normAutofit fontScale="6\d+"/></a:bodyPr>'),
        ('<a:bodyPr wrap="none"/>', 30, r'<a:bodyPr wrap="square"><a:normAutofit fontScale="6\d+"/></a:bodyPr>'),
        ('<a:bodyPr><a:normAutofit fontScale="50%"/></a:bodyPr>', 30, 'fontScale="50%"'),
        ("<a:bodyPr><a:prstTxWarp/><a:sp3d/></a:bodyPr>", 30, "<a:prstTxWarp/><a:normAutofit [^>]+><a:sp3d/>"),
        ("<a:bodyPr/>", 1, r'<a:bodyPr/>.*sz="1[01]\d0"'),
    ],
)
def test_each_kind_of_box_is_fitted_in_its_own_way(settings, height, expected):
    assert re.search(expected, slide_xml(shape_xml(run_xml("The barns are full"), settings, 200, height), grown))


def test_the_estimate_knows_wide_scripts_long_words_and_a_source_that_overflows():
    box, source = Box(100, 22), [Paragraph("The barn", 18)]
    assert font_scale(box, source, [Paragraph("納屋は満杯です", 18)]) == 0.775
    assert font_scale(Box(100, 500), source, [Paragraph("Getreidespeicher", 18)]) < 0.8
    assert font_scale(box, [Paragraph(SENTENCE, 18)], [Paragraph(f"{SENTENCE}.", 18)]) == 1


def test_a_missing_slide_and_an_embedded_object_are_named(deck):
    parts = parts_of(deck)
    del parts["ppt/slides/slide1.xml"]
    with pytest.raises(BadInputError, match="slide 2 is missing"):
        read_file("a.pptx", zipped(parts))
    assert written(presentation_file("<p:oleObj/>"))[1] == ["object_not_translated"]


def test_a_glossary_reaches_every_part(echo, deck):
    response = echo.upload("a.pptx", deck, glossary='{"barn": "Scheune", "Apples": "Äpfel", "slowly": "langsam"}')
    first, second = opened(response.data).slides
    assert first.notes_slide.notes_text_frame.text == "Speak langsam"
    assert second.shapes[0].chart.series[0].name == "Äpfel"
    assert second.shapes[2]._element.xpath(".//@descr") == ["A red Scheune"]


@pytest.mark.judged
def test_libreoffice_shows_grown_text_inside_its_box(deck, tmp_path):
    (source := tmp_path / "source.pptx").write_bytes(deck)
    (resaved,) = libreoffice([source], "pptx", tmp_path / "resaved")
    files = [tmp_path / "python.pptx", tmp_path / "impress.pptx"]
    for file, data in zip(files, (deck, resaved), strict=True):
        file.write_bytes(rewrite("a.pptx", data, grown))
    body = opened(deck).slides[0].placeholders[1]
    for pdf in libreoffice(files, "pdf", tmp_path / "shown"):
        first, second = (page.get_textpage() for page in pypdfium2.PdfDocument(pdf))
        bottom = 540 - body.top.pt - body.height.pt
        assert first.get_text_bounded(bottom=bottom).count("FULLEN") == 4
        assert "SECRETEN" in first.get_text_bounded()
        assert all(word in second.get_text_bounded() for word in ("SALESEN", "NORTHEN", "HILLEN", "SOLDEN"))


LINKED = (
    "<a:r><a:t>Open the </a:t></a:r><a:r><a:rPr><a:hlinkClick/></a:rPr><a:t>blue</a:t></a:r><a:r><a:t> door</a:t></a:r>"
)


def test_a_translation_that_leaves_a_link_with_no_words_is_not_accepted():
    data = presentation_file(shape_xml(LINKED))
    (source,) = (each.text for each in read_file("a.pptx", data).document)
    assert keeps_structure(source, source.upper())
    assert not keeps_structure(source, source.replace("blue", "").replace("Open the", "Ouvrez la porte bleue"))
    assert re.findall("<a:t>(.*?)<", slide_xml(shape_xml(LINKED))) == ["OPEN THE ", "BLUE", " DOOR"]


def test_labels_that_a_chart_takes_from_cells_are_translated():
    deck, data = Presentation(), CategoryChartData()
    data.categories = ["Apples"]
    data.add_series("Sold", [1])
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, Pt(99), Pt(99), data)
    parts = parts_of(saved(deck))
    (name,) = (each for each in parts if re.fullmatch(r"ppt/charts/chart\d+.xml", each))
    labels = b'<dlblRangeCache><c:pt idx="0"><c:v>Best year</c:v></c:pt></dlblRangeCache>'
    parts[name] = parts[name].replace(b"</c:ser>", labels + b"</c:ser>")
    assert b"<c:v>BEST YEAR</c:v>" in parts_of(rewrite("a.pptx", zipped(parts)))[name]


def test_a_shape_holds_only_the_settings_that_fit_its_text():
    xml = bytearray(shape_xml("<a:r><a:t>Hay</a:t></a:r>", '<a:bodyPr wrap="none" other="1"/>').encode())
    tree = ShapeTree(DrawingPart(xml, "de", Budget(), [], Warnings()), {})
    tree.read({"slide": 1})
    assert tree.shapes[0].settings == {"wrap": "none"}
