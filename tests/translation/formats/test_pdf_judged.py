"""PDFs that LibreOffice and Chromium make, and Word documents that LibreOffice opens."""

import base64
import io
import re
import shutil

import docx
import pytest
from PIL import Image

from loadtest import pdf_order
from tests.support.helpers import need
from tests.support.judges import libreoffice, run
from tests.support.pdfs import STORY
from tests.support.rewriting import rewrite

pytestmark = pytest.mark.judged


def report_page():
    Image.new("RGB", (60, 40), "navy").save(picture := io.BytesIO(), "PNG")
    note = '<a class="sdfootnoteanc" name="sdfootnote1anc" href="#sdfootnote1sym"><sup>1</sup></a>'
    return f"""<html><meta charset="utf-8"><body style="font-family: 'Liberation Serif'">
    <h1>Harbour report</h1><p>The <b>official</b> figures are <i>final</i>.{note} See
    <a href="https://example.org/fees">the fees</a> first. {STORY}</p><h2>Duties</h2>
    <ul><li>Moor the boat<ul><li>Use two lines</li></ul></li><li>{STORY}</li></ul>
    <ol><li>Pay the fee</li><li>Keep the receipt</li></ol>
    <table border="1" width="400" style="border-collapse: collapse"><tr><th colspan="2">Boats</th><th>Fee</th></tr>
    <tr><td rowspan="2">Sail</td><td>A yawl with two masts, which needs the long berth by the wall</td><td>12</td></tr>
    <tr><td>Dinghy</td><td>4</td></tr></table>
    <p><img src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}" width="120" height="80"></p>
    <p>{STORY}</p><div id="sdfootnote1"><p class="sdfootnote" style="font-size: 9pt"><a class="sdfootnotesym"
    name="sdfootnote1sym" href="#sdfootnote1anc">1</a> As of last May.</p></div></body></html>"""


def test_a_report_keeps_its_structure_and_libreoffice_opens_it(tmp_path):
    need(shutil.which("chromium"), "chromium")
    pdfs = {"chromium": pdf_order.printed(report_page(), tmp_path)}
    profile = f"-env:UserInstallation={(tmp_path / 'libreoffice').as_uri()}"
    as_text_document = ["--infilter=HTML (StarWriter)", "--convert-to", "pdf", "--outdir", tmp_path]
    run("soffice", profile, "--headless", *as_text_document, tmp_path / "page.html")
    pdfs["writer"] = (tmp_path / "page.pdf").read_bytes()
    for name, pdf in pdfs.items():
        (tmp_path / f"{name}.docx").write_bytes(rewrite("a.pdf", pdf, str.upper))
        document = docx.Document(tmp_path / f"{name}.docx")
        assert [(each.style.name, each.text[:16]) for each in document.paragraphs if each.text] == [
            ("Heading 1", "HARBOUR REPORT"),
            ("Normal", "THE OFFICIAL FIG"),
            ("Heading 2", "DUTIES"),
            ("List Bullet", "MOOR THE BOAT"),
            ("List Bullet", "USE TWO LINES"),
            ("List Bullet", STORY.upper()[:16]),
            ("List Number", "PAY THE FEE"),
            ("List Number", "KEEP THE RECEIPT"),
            ("Normal", STORY.upper()[:16]),
        ], name
        first = document.paragraphs[1]
        assert [(each.text, bool(each.bold)) for each in first.runs if each.bold or each.italic] == [
            ("OFFICIAL", True),
            ("FINAL", False),
        ]
        assert [(link.text, link.url) for link in first.hyperlinks] == [("THE FEES", "https://example.org/fees")]
        cells = [[cell.text[-8:] for cell in row.cells] for row in document.tables[0].rows]
        assert cells == [["BOATS", "BOATS", "FEE"], ["SAIL", "THE WALL", "12"], ["SAIL", "DINGHY", "4"]]
        assert len(document.inline_shapes) == 1
    for opened in libreoffice([tmp_path / f"{name}.docx" for name in pdfs], "fodt", tmp_path / "opened"):
        assert re.search(rb"(?s)FINAL.{0,400}<text:note .{0,500}AS OF LAST MAY\.", opened)


@pytest.mark.parametrize(("program", "language"), [("libreoffice", "de"), ("chromium", "en"), ("reportlab", "fr")])
def test_sentences_come_whole_and_in_order_from_two_hyphenated_columns(shared, tmp_path, program, language):
    need(shutil.which("chromium") and shutil.which("soffice"), "chromium and soffice")
    articles = pdf_order.articles_of(shared / "data" / "ntrex", language, 500, 250)
    sentences = [sentence for article in articles for paragraph in article for sentence in paragraph]
    pdf = pdf_order.PROGRAMS[program](articles, pdf_order.Layout(language, 2, justified=True), tmp_path)
    assert len(sentences) == 250
    assert len(pdf_order.missed(sentences, pdf_order.converted(pdf))) <= (1 - pdf_order.TARGET) * len(sentences)
