"""PDFs drawn with ReportLab, and read back as Word documents."""

import io
import json
from contextlib import contextmanager
from unittest.mock import Mock, patch

import docx
from reportlab.pdfgen.canvas import Canvas

from tests.support.rewriting import rewrite
from wordgate.translation.formats.pdf import extraction, process

STORY = (
    "The harbour master said that the old bridge would close in March, and that boats must then wait for the tide. "
    "Nobody in Port Ellen had been told of it before the notice went up on the door of the Customs House. "
    "Some of the owners met that evening and wrote to the council, which has not yet answered them. "
    "They ask for a later date and for a ferry while the work goes on."
)


def drawn(*pages, **options):
    canvas = Canvas(file := io.BytesIO(), **options)
    for draw in pages:
        canvas.setFont("Helvetica", 11)
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def put(canvas, lines, x=60, y=740):
    for i, line in enumerate(lines):
        canvas.drawString(x, y - 14 * i, line)


def word(pdf, change=str, target="de"):
    return docx.Document(io.BytesIO(rewrite("a.pdf", pdf, change, target)))


def texts(document):
    return [paragraph.text for paragraph in document.paragraphs if paragraph.text]


@contextmanager
def in_this_process():
    """Starting a child takes most of a test's time, so those that are not about it run its code here."""

    @contextmanager
    def extracting(data):
        extraction._extract(data, Mock(), extraction._Answer(stream := io.StringIO()))
        yield map(json.loads, stream.getvalue().splitlines())

    with patch.object(process, "_child", extracting):
        yield
