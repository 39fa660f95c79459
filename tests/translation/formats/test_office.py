"""What Word, PowerPoint and Excel files have in common."""

import io
import zipfile

import docx
import pptx
import pytest
import xlsxwriter

from tests.support.rewriting import read_file

SIGNATURE = (
    '<Override PartName="/_xmlsignatures/sig1.xml" '
    'ContentType="application/vnd.openxmlformats-package.digital-signature-xmlsignature+xml"/>'
)
each_format = pytest.mark.parametrize("name", ["a.docx", "a.pptx", "a.xlsx"])


def office_file(name, *texts):
    """One paragraph or cell, in which every second text is bold."""
    file = io.BytesIO()
    if name == "a.xlsx":
        with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
            looks = book.add_format(), book.add_format({"bold": True})
            runs = [each for i, text in enumerate(texts) if text for each in (looks[i % 2], text)]
            book.add_worksheet("S1").write_rich_string("B2", *runs)
        return file.getvalue()
    if name == "a.docx":
        document = docx.Document()
        paragraph = document.add_paragraph()
    else:
        document = pptx.Presentation()
        paragraph = document.slides.add_slide(document.slide_layouts[5]).shapes.title.text_frame.paragraphs[0]
    for i, text in enumerate(texts):
        run = paragraph.add_run()
        run.text, run.font.bold = text, bool(i % 2)
    document.save(file)
    return file.getvalue()


@each_format
def test_a_signed_file_says_that_its_signature_no_longer_holds(name):
    content = office_file(name, "Open the ", "door")
    with zipfile.ZipFile(io.BytesIO(content)) as plain, zipfile.ZipFile(file := io.BytesIO(), "w") as signed:
        for part in plain.namelist():
            signed.writestr(part, plain.read(part).replace(b"</Types>", f"{SIGNATURE}</Types>".encode()))
        signed.writestr("_xmlsignatures/sig1.xml", "<Signature/>")
    assert read_file(name, content).warnings == []
    assert [each.code for each in read_file(name, file.getvalue()).warnings] == ["signature_voided"]
