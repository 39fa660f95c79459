"""A PDF's child process: what it refuses, scans, and its limits."""

import io
import threading
import time

import docx
import gevent
import psutil
import pypdfium2
import pytest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader, simpleSplit

from loadtest.chaos.samples.pdf import pdf_file
from tests.support.pdfs import STORY, drawn, put, texts
from tests.support.rewriting import read_file
from wordgate.core.errors import BadInputError, TooLargeError
from wordgate.translation.documents import Passage
from wordgate.translation.formats.pdf import process


def with_child(monkeypatch, code):
    monkeypatch.setattr(process, "_START", process._START.replace("; main()", f"; {code}; main()"))


def test_a_glossary_holds_and_an_owners_password_is_no_bar(echo):
    pdf = drawn(lambda canvas: put(canvas, ["The ferry is late."]), encrypt=StandardEncryption("", "own", canCopy=0))
    response = echo.upload("News.PDF", pdf, glossary='{"ferry": "Fähre"}')
    assert "News.de.docx" in response.headers["Content-Disposition"]
    assert texts(docx.Document(io.BytesIO(response.data))) == ["The Fähre is late."]


def _scan(canvas):
    page = pypdfium2.PdfDocument(drawn(lambda canvas: put(canvas, simpleSplit(STORY[:109], "Helvetica", 11, 300))))[0]
    image = page.render(2, crop=(40, 680, 200, 70)).to_pil().rotate(1, Image.BICUBIC, fillcolor="white")
    canvas.setPageSize((355, 92))
    canvas.drawImage(ImageReader(image), 0, 0, 355, 92)


def test_without_ocr_a_scan_is_named(monkeypatch):
    with_child(monkeypatch, "sys.modules['rapidocr'] = None")
    (warning,) = read_file("a.pdf", drawn(lambda canvas: put(canvas, ["A cover."]), _scan, _scan)).warnings
    assert warning.code == "scanned_pages"
    assert "pages 2-3" in warning.message
    with pytest.raises(BadInputError, match=r"no text that can be read.*page 1.*sh deploy/setup.sh ocr"):
        read_file("a.pdf", drawn(_scan))


@pytest.mark.judged
def test_a_scan_is_read_by_ocr():
    pytest.importorskip("rapidocr")
    file = read_file("a.pdf", drawn(_scan))
    assert [each.text for each in file.document if isinstance(each, Passage)] == [STORY[:109]]
    assert [each.code for each in file.warnings] == ["ocr_used"]


def test_a_font_without_a_unicode_map_is_named(monkeypatch):
    with_child(monkeypatch, "sys.modules['rapidocr'] = None")
    unmapped = (
        b"/Subtype/Type0/BaseFont/X/Encoding/Identity-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType2/BaseFont/X"
        b"/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>>>]"
    )
    pdf = pdf_file("BT /F 11 Tf 60 700 Td <0037004B0048004B00440055> Tj ET")
    with pytest.raises(BadInputError, match="page 1 is in a font that does not say which letters"):
        read_file("a.pdf", pdf.replace(b"/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding", unmapped))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (drawn(lambda canvas: put(canvas, ["Go."]), encrypt="secret"), "encrypted"),
        (drawn(lambda canvas: put(canvas, ["Go."]))[:-200], "cut short"),
        (b"%PDF-1.4\nnothing\n%%EOF", "damaged"),
        (drawn(lambda canvas: None), "blank"),
        (b"{\\rtf1 Go.}", "it is RTF"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_cause(echo, content, cause):
    response = echo.upload("a.pdf", content)
    assert (response.status_code, cause in response.json["error"]) == (400, True), response.json


def _readers():
    return [child for child in psutil.Process().children() if "extraction" in " ".join(child.cmdline())]


@pytest.mark.parametrize("cap", ["STEP_S = 0.2", "MEMORY_BYTES = 100 << 20"])
def test_a_costly_page_is_stopped(monkeypatch, cap):
    with_child(monkeypatch, f"sys.modules[main.__module__].{cap}")
    pdf = pdf_file("BT /F 1 Tf 60 700 Td " + "(a) Tj 0 .0001 Td " * 400_000 + "ET")
    with pytest.raises(TooLargeError, match="Page 1 of the PDF takes more memory or time"):
        read_file("a.pdf", pdf)


def test_the_loop_runs_meanwhile_and_the_child_ends_with_its_request(monkeypatch):
    with_child(monkeypatch, "import time; time.sleep(60)")
    reading, began_s = gevent.spawn(read_file, "a.pdf", pdf_file("")), time.monotonic()
    while not _readers():
        gevent.sleep(0.01)
    (child,) = _readers()
    reading.kill()
    assert not child.is_running()
    assert time.monotonic() - began_s < 30


def test_files_wait_their_turn_for_a_child(monkeypatch):
    with_child(monkeypatch, "import time; time.sleep(60)")
    monkeypatch.setattr(process, "MOST_CHILDREN", 2)
    readings = [gevent.spawn(read_file, "a.pdf", pdf_file("")) for _ in range(4)]
    try:
        gevent.sleep(0.1)
        first = set(_readers())
        assert len(first) == 2
        gevent.killall([readings[0], readings[2]])
        with gevent.Timeout(30):
            while not set(_readers()) - first:
                gevent.sleep(0.01)
        assert len(_readers()) == 2
    finally:
        gevent.killall(readings)
    assert not _readers()


def test_it_is_read_from_any_thread_and_stops_at_the_limit():
    pdf, errors = drawn(*[lambda canvas: put(canvas, ["Go on and on."] * 9)] * 9), []

    def read():
        with pytest.raises(TooLargeError, match="MAX_CHARACTERS") as refusal:
            read_file("a.pdf", pdf, max_characters=200)
        errors.append(refusal)

    (thread := threading.Thread(target=read)).start()
    thread.join()
    assert len(errors) == 1
