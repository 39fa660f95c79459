"""What Word, PowerPoint and Excel files have in common."""

import io
import zipfile

import docx
import openpyxl
import pptx
import pytest
import xlsxwriter

from tests.support.rewriting import read_file, rewrite
from wordgate.translation.text.placeholders import keeps_structure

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


def written_runs(name, content):
    """Those with text, each with whether it is bold."""
    file = io.BytesIO(content)
    if name == "a.xlsx":
        runs = openpyxl.load_workbook(file, rich_text=True).active["B2"].value
        return [(str(run), bool(hasattr(run, "font") and run.font.b)) for run in runs]
    holder = docx.Document(file) if name == "a.docx" else pptx.Presentation(file).slides[0].shapes.title.text_frame
    return [(run.text, run.font.bold) for run in holder.paragraphs[0].runs if run.text]


@each_format
def test_a_translation_may_leave_plain_text_without_words_but_not_bold(name):
    (passage,) = read_file(name, office_file(name, "The ", "blue", " door")).document
    assert keeps_structure(passage.text, passage.text.replace("The", ""))
    assert not keeps_structure(passage.text, passage.text.replace("blue", "") + " bleue")


@each_format
def test_the_ending_of_an_ordinal_may_go(name):
    file = read_file(name, office_file(name, "The 1", "st", " door"))
    (passage,) = file.document
    translation = passage.text.replace("st", ".")
    assert keeps_structure(passage.text, translation)
    passage.render(translation)
    assert file.warnings == []


@each_format
def test_bold_within_a_word_takes_the_word(name):
    written = rewrite(name, office_file(name, "It is un", "believ", "able now"))
    assert written_runs(name, written) == [("IT IS ", False), ("UNBELIEVABLE", True), (" NOW", False)]


@each_format
def test_bold_that_cannot_be_kept_gets_a_located_warning(name):
    file = read_file(name, office_file(name, "See https://a.org/", "news", " today"))
    (passage,) = file.document
    passage.render(passage.text.replace("See", "Siehe"))
    (warning,) = file.warnings
    assert (warning.code, warning.location) == ("formatting_lost", passage.location)
    assert (warning.source, warning.translated) == ("See https://a.org/news today", "Siehe https://a.org/news today")


@each_format
def test_a_signed_file_says_that_its_signature_no_longer_holds(name):
    content = office_file(name, "Open the ", "door")
    with zipfile.ZipFile(io.BytesIO(content)) as plain, zipfile.ZipFile(file := io.BytesIO(), "w") as signed:
        for part in plain.namelist():
            signed.writestr(part, plain.read(part).replace(b"</Types>", f"{SIGNATURE}</Types>".encode()))
        signed.writestr("_xmlsignatures/sig1.xml", "<Signature/>")
    assert read_file(name, content).warnings == []
    assert [each.code for each in read_file(name, file.getvalue()).warnings] == ["signature_voided"]


@pytest.mark.parametrize("part", ["word/charts/chart1.xml", "word/diagrams/data1.xml", "xl/embeddings/oleObject1.bin"])
def test_an_object_that_is_left_gets_a_warning(part):
    name = "a.xlsx" if part.startswith("xl") else "a.docx"
    with zipfile.ZipFile(file := io.BytesIO(office_file(name, "Open the ", "door")), "a") as archive:
        archive.writestr(part, "<object/>")
    assert [each.code for each in read_file(name, file.getvalue()).warnings] == ["object_not_translated"]
