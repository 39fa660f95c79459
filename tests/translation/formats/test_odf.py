"""OpenDocument files, written by hand. Those that LibreOffice makes are in test_odf_judged.py."""

import io
import json
import re
import zipfile

import pytest

from loadtest.chaos.reader_samples import check_xml, zipped
from loadtest.chaos.samples.open_document import NAMESPACES, open_document
from tests.support.rewriting import read_file, rewrite
from wordgate.core.errors import BadInputError, TooLargeError
from wordgate.translation.documents import FileOptions, SentenceNotice
from wordgate.translation.formats.odf.parts import Part
from wordgate.translation.formats.odf.styles import Styles
from wordgate.translation.formats.xml_elements import find_elements

BOLD = '<text:span text:style-name="b">{}</text:span>'.format
NOTE = '<text:note text:note-class="footnote"><text:note-body><text:p>{}</text:p></text:note-body></text:note>'.format


def style(name, properties, family="text", kind="text"):
    content = f"<style:{kind}-properties {properties}/>"
    return f'<style:style style:name="{name}" style:family="{family}">{content}</style:style>'


def part_of(file, name="content.xml"):
    check_xml(xml := zipfile.ZipFile(io.BytesIO(file)).read(name))
    return xml.decode()


def body_of(file):
    return re.search(r"<office:body><[^>]*>(.*)</office:\w+></office:body>", part_of(file), re.DOTALL)[1]


def paragraph(content, change=str.upper, **options):
    written = rewrite("a.odt", open_document("text", f"<text:p>{content}</text:p>", **options), change)
    return body_of(written).removeprefix("<text:p>").removesuffix("</text:p>")


def backwards(text):
    return " ".join(reversed(text.upper().split(" ")))


def located(name, file):
    return [(each.text, each.location) for each in read_file(name, file).document]


def cell(text, attributes=""):
    return f'<table:table-cell office:value-type="string" {attributes}><text:p>{text}</text:p></table:table-cell>'


def formula(text):
    return f"<table:table-cell table:formula='of:={text}'/>"


def sheet(*rows, after=""):
    rows = "".join(
        row if row.startswith("<table:table-row") else f"<table:table-row>{row}</table:table-row>" for row in rows
    )
    return open_document("spreadsheet", f'<table:table table:name="Stock">{rows}</table:table>{after}')


def test_spans_links_and_fields_move_with_their_words():
    link, field = '<text:a xlink:href="a.html">{}</text:a>'.format, "<text:date>May 1</text:date>"
    source = f"open {BOLD('red')} {link('doors')} on {field}"
    assert paragraph(source, backwards) == f"{field} ON {link('DOORS')} {BOLD('RED')} OPEN"


def test_a_note_is_translated_within_its_sentence():
    assert paragraph(f"see this{NOTE('a small print')} now", backwards) == f"NOW THIS{NOTE('PRINT SMALL A')} SEE"


def test_spans_that_only_record_editing_do_not_split_words():
    styles = style("b", 'fo:font-weight="bold"') + style("c", 'fo:font-weight="bold" fo:language="en"')
    styles += style("r", 'style:rsid="1"')
    span = '<text:span text:style-name="{}">{}</text:span>'.format
    source = f"the ho{span('r', 'use')} {BOLD('is ')}{span('c', 'red')}"
    assert paragraph(source, styles=styles) == f"THE HOUSE {BOLD('IS RED')}"


@pytest.mark.parametrize(
    "source",
    [
        "<text:s/>one <text:s/>two<text:tab/>three<text:line-break/>four",
        'name:<text:s text:c="999999999"/>value <text:s text:c="4"/>unit',
        '<text:a xlink:href="#a">chapter one<text:tab/>3</text:a>',
        'a <text:bookmark-start text:name="m"/>marked word<text:bookmark-end text:name="m"/> here',
        'an <text:change-start text:change-id="c"/>added<text:change-end text:change-id="c"/> word',
    ],
)
def test_spaces_breaks_and_marks_survive(source):
    assert paragraph(source) == re.sub(r"(?:^|>)[^<]*", lambda text: text[0].upper(), source)


def test_a_translation_cannot_become_markup():
    assert paragraph("go", lambda _: "<b> &\0x") == "&lt;b&gt; &amp; x"


def test_a_placeholder_is_whole_across_spans():
    assert paragraph(f"dear {{{{na{BOLD('me}} sir')}") == f"DEAR {{{{name}}}}{BOLD(' SIR')}"


def test_locations_in_a_text_document_and_what_is_left():
    box = "<draw:frame><draw:text-box><text:p>Boxed</text:p></draw:text-box><svg:desc>A box</svg:desc></draw:frame>"
    body = (
        "<text:tracked-changes><text:deletion><text:p>Deleted</text:p></text:deletion></text:tracked-changes>"
        f"<text:p/><text:h>{box}</text:h><text:p>{NOTE('Noted')}"
        "<office:annotation><dc:creator>Ann</dc:creator><text:p>Said</text:p></office:annotation></text:p>"
        '<table:table><table:table-row><table:table-cell office:value-type="date"><text:p>May</text:p>'
        f"</table:table-cell>{cell('Cell')}</table:table-row></table:table>"
    )
    assert located("a.odt", open_document("text", body)) == [
        ("Boxed", {"paragraph": 2}),
        ("A box", {"paragraph": 2}),
        ("Noted", {"paragraph": 1, "part": "footnotes"}),
        ("Said", {"paragraph": 1, "part": "comments"}),
        ("Cell", {"paragraph": 5}),
    ]


def test_other_prefixes_are_read():
    xml = part_of(open_document("text", "<text:p>one <text:s/>two</text:p>"))
    xml = xml.replace("text:", "t:").replace("xmlns:text=", "xmlns:t=").replace("xmlns:t:1.0", "xmlns:text:1.0")
    assert body_of(rewrite("a.odt", open_document("text", "", **{"content.xml": xml}))) == "<t:p>ONE <t:s/>TWO</t:p>"


def test_language_and_direction_there_and_back():
    styles = style("b", 'fo:font-weight="bold"')
    styles += style("p", 'style:writing-mode="lr-tb" fo:text-align="start"', "paragraph", "paragraph")
    hebrew = rewrite("a.odt", open_document("text", "<text:p>Hello</text:p>", styles), lambda _: "שלום", "he")
    assert 'style:language-complex="he" style:country-complex="IL"' in part_of(hebrew, "styles.xml")
    assert 'style:font-weight-complex="bold"' in part_of(hebrew)
    assert 'style:writing-mode="rl-tb" fo:text-align="right"' in part_of(hebrew)
    back = rewrite("a.odt", hebrew, lambda _: "Olá", "pt-PT")
    assert 'fo:language="pt" fo:country="PT"' in part_of(back, "styles.xml")
    assert 'style:writing-mode="lr-tb" fo:text-align="left"' in part_of(back)
    assert "rl-tb" not in part_of(back, "styles.xml")


def test_doubts_become_comments():
    file = read_file("a.odt", open_document("text", "<text:p>One</text:p><text:p>Two</text:p>"))
    file.document[1].render("Drei")
    assert file.mark([SentenceNotice("number_changed", "A <number> changed.", "Two", "Drei", {"paragraph": 2})])
    assert re.search(r"Drei<office:annotation>.*A &lt;number&gt; changed.*Source: Two", body_of(file.write("")))


@pytest.mark.parametrize(
    ("properties", "change", "expected"),
    [
        ('fo:wrap-option="wrap"', lambda text: text * 4, 'style:shrink-to-fit="true"'),
        ('fo:wrap-option="no-wrap"', lambda text: text * 2, r'fo:font-size="1[0-4]\.\dpt"'),
        ('fo:wrap-option="wrap"', lambda text: text[:5], None),
    ],
)
def test_text_that_has_grown_is_set_to_fit(properties, change, expected):
    frame = '<draw:frame draw:style-name="g" svg:width="7cm" svg:height="1.2cm">'
    box = "<draw:text-box><text:p>Plans for next year</text:p></draw:text-box>"
    body = f"<draw:page>{frame}{box}</draw:frame></draw:page>"
    xml = part_of(
        rewrite("a.odp", open_document("presentation", body, style("g", properties, "graphic", "graphic")), change)
    )
    assert ('style-name="fitted1"' in xml) == bool(expected)
    assert not expected or re.search(f'style:name="fitted1".*{expected}', xml)


def test_text_that_is_set_very_small_gets_a_warning():
    frame = '<draw:frame svg:width="3cm" svg:height="1cm"><draw:text-box><text:p>Plans</text:p></draw:text-box>'
    file = read_file("a.odp", open_document("presentation", f"<draw:page>{frame}</draw:frame></draw:page>"))
    file.document[0].render("Sehr viele Pläne " * 9)
    file.write("")
    assert [(each.code, each.location) for each in file.warnings] == [("text_shrunk", {"slide": 1})]


def test_repeated_rows_and_columns_count_in_addresses():
    gap = '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
    file = sheet(gap, '<table:table-cell table:number-columns-repeated="27"/>' + cell("Far away") + cell("SKU-12"))
    assert located("a.ods", file) == [("Far away", {"sheet": "Stock", "cell": "AB1000001"})]


def test_a_string_value_follows_its_paragraph():
    written = rewrite("a.ods", sheet(cell("Ripe pears", 'office:string-value="Ripe pears"')), backwards)
    assert cell("PEARS RIPE", 'office:string-value="PEARS RIPE"') in body_of(written)


@pytest.mark.parametrize(
    ("text", "translated"),
    [
        ("SUM([.A1:.B2])", ["Apples", "Green", "Pears", "Ripe"]),
        ('COUNTIF([.A1:.A2];"App*")', ["Green", "Pears", "Ripe"]),
        ("LEN([$Stock.$B$2])", ["Apples", "Green", "Pears"]),
        ("VLOOKUP([.D1];[.A1:.B2];2)", ["Green", "Ripe"]),
        ("VLOOKUP([.D1];[.A1:.B2];2;FALSE())", ["Apples", "Green", "Pears", "Ripe"]),
    ],
)
def test_text_that_a_formula_depends_on_is_kept_with_a_warning(text, translated):
    file = read_file("a.ods", sheet(cell("Apples") + cell("Green") + formula(text), cell("Pears") + cell("Ripe")))
    assert [each.text for each in file.document] == translated
    kept = [each.source for each in file.warnings if each.code == "kept_for_formulas"]
    assert sorted(kept + translated) == ["Apples", "Green", "Pears", "Ripe"]


def test_texts_that_a_formula_tells_apart_do_not_become_one():
    file = read_file("a.ods", sheet(cell("Shut") + cell("Closed") + cell("Locked") + formula("[.A1]=[.B1]")))
    for passage in file.document:
        passage.render("Geschlossen")
    assert cell("Shut") + cell("Closed") + cell("Geschlossen") in body_of(file.write(""))
    assert [each.location["cell"] for each in file.warnings if each.code == "kept_for_formulas"] == ["A1", "B1"]


def test_a_chosen_column_is_split_from_its_equal_neighbours():
    repeated = 'table:number-columns-repeated="{}"'.format
    file = sheet(cell("Name") + cell("Note") + cell("Owner"), cell("Unknown", repeated(3)))
    written = rewrite("a.ods", file, options=FileOptions(["note"]))
    assert "".join(cell(text, repeated(1)) for text in ("Unknown", "UNKNOWN", "Unknown")) in body_of(written)
    assert cell("Note") in body_of(written)
    with pytest.raises(BadInputError, match=r"no column 'Colour'.*2 \(Note\)"):
        read_file("a.ods", file, options=FileOptions(["Colour"]))


def test_what_cannot_be_translated_or_kept_valid_is_named():
    embedded = '<draw:frame><draw:object-ole xlink:href="./O"/></draw:frame>'
    body = f"<text:p><text:drop-down>Small</text:drop-down>{embedded}</text:p>"
    file = open_document("text", body, **{"O": "x", "META-INF/documentsignatures.xml": "<SignatureValue/>"})
    codes = [each.code for each in read_file("a.odt", file).warnings]
    assert codes == ["field_not_translated", "object_not_translated", "signature_voided"]


ENCRYPTED = f"<manifest:manifest{NAMESPACES}><manifest:file-entry><manifest:encryption-data/></manifest:file-entry>"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (open_document("text", "", **{"META-INF/manifest.xml": f"{ENCRYPTED}</manifest:manifest>"}), "password"),
        (zipped({"mimetype": "application/vnd.oasis.opendocument.text", "encrypted-package": "x"}), "password"),
        (open_document("spreadsheet", ""), "it is a .ods file"),
        (open_document("graphics", ""), "it is a .odg file"),
        (b'<?xml version="1.0"?><a mimetype="application/vnd.oasis.opendocument.text"/>', "flat OpenDocument"),
        (open_document("text", "<text:p>"), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(echo, content, reason):
    response = echo.upload("a.odt", content)
    assert response.status_code == 400
    assert reason in response.text


def test_a_glossary_finds_a_partly_bold_term(echo):
    file = open_document("text", f"<text:p>Open the {BOLD('customer')} portal now.</text:p>")
    response = echo.upload("a.odt", file, glossary=json.dumps({"customer portal": "Kundenportal"}))
    assert body_of(response.data) == f"<text:p>Open the {BOLD('Kundenportal')} now.</text:p>"


def test_a_model_keeps_spans_and_notes(t5):
    file = open_document("text", f"<text:p>Open the {BOLD('red')} door{NOTE('The house is old.')}.</text:p>")
    body = body_of(t5.upload("a.odt", file).data)
    assert NOTE(t5.translate("The house is old.")) in body
    assert re.search(BOLD(r"\w[^<]*"), body)
    assert "Open the" not in body


def slide_of(frames, styles):
    file = open_document("presentation", f"<draw:page>{frames}</draw:page>")
    with zipfile.ZipFile(io.BytesIO(file)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    holder = f"<office:automatic-styles>{styles}</office:automatic-styles><office:body>"
    parts["content.xml"] = parts["content.xml"].replace(b"<office:body>", holder.encode())
    return zipped(parts)


def frame_of(name, content):
    size = f'draw:style-name="{name}" svg:width="1cm" svg:height="1pt"'
    return f"<draw:frame {size}><draw:text-box>{content}</draw:text-box></draw:frame>"


def test_a_large_style_is_gone_through_once():
    kinds = ("".join(f' fo:a{j}x{i}=""' for i in range(100)) for j in range(80))
    large = "".join(f"<style:graphic-properties{each}/>" for each in kinds)
    styles = Styles(Part("styles.xml", bytearray()))
    xml = f'<s><style name="large" family="graphic">{large}<text-properties fo:font-size="9pt"/></style>'
    xml += "".join(f'<style name="g{i}" family="graphic" parent-style-name="large"/>' for i in range(100))
    find_elements(f"{xml}</s>".encode(), ("style",), lambda element, _: styles.add(element, False))
    assert all(styles.properties("graphic", f"g{i}") == {"font-size": "9pt"} for i in range(100))


def test_the_copies_of_a_large_style_are_bounded():
    styles = style("large", f'fo:font-family="{"a" * 1_000_000}"', "paragraph")
    styles += "".join(style(f"g{i}", f'fo:font-size="{20 + i}pt"', "graphic") for i in range(40))
    frames = "".join(frame_of(f"g{i}", '<text:p text:style-name="large">Hay</text:p>') for i in range(40))
    with pytest.raises(TooLargeError, match="styles"):
        rewrite("a.odp", slide_of(frames, styles), lambda text: text * 2)


def test_words_in_a_number_format_get_a_warning_at_its_first_cell():
    style = '<n:number-style xmlns:n="urn:n"><n:number/><n:text> {}</n:text></n:number-style>'.format
    number = '<table:table-cell office:value-type="float"><text:p>{}</text:p></table:table-cell>'.format
    row = cell("Some days") + "".join(map(number, ["2 kg", "3 days", "4 days"]))
    table = f'<table:table table:name="S1"><table:table-row>{row}</table:table-row></table:table>'
    (warning,) = read_file("a.ods", open_document("spreadsheet", table, style("days") + style("kg"))).warnings
    assert (warning.code, warning.source, warning.location["cell"]) == ("text_in_number_format", "3 days", "C1")


@pytest.mark.parametrize(
    "formulas",
    [
        ["[.A1]", "LEN([.C1])"],
        ['[.A1]&amp;"s"', *(f"[.{column}1]" for column in "CDEFGHIJ"), "LEFT([.K1];2)"],
        ['IF([.A1]&gt;"m";1;0)'],
        ['COUNTIF([.A1:.A9];"&gt;=m")'],
    ],
)
def test_a_text_stays_if_its_spelling_counts_through_other_formulas_or_by_its_order(formulas):
    file = read_file("a.ods", sheet(cell("Red door") + cell("Free text") + "".join(map(formula, formulas))))
    assert [each.text for each in file.document] == ["Free text"]
