"""The child process. It takes a PDF on standard input, and answers with a line of JSON for each message."""

import base64
import gc
import json
import os
import resource
import signal
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import fields
from typing import Any, TextIO

import pypdfium2
import pypdfium2.raw as pdfium

from wordgate.translation.formats.pdf.blocks import Table
from wordgate.translation.formats.pdf.layout import Layout
from wordgate.translation.formats.pdf.pages import PageReader, open_document

# Address space, of which ONNX Runtime reserves far more than it uses.
MEMORY_BYTES, MEMORY_BYTES_PER_PAGE, OCR_MEMORY_BYTES = 1 << 30, 1 << 18, 3 << 30
# CPU time. No step may take longer than the first, and all of them no longer than that and an allowance for each page.
STEP_S, PAGE_S, OCR_PAGE_S = 20, 0.5, 120
IMAGE_CHUNK_BYTES = 3 << 16
# Words are many, long-lived and in no cycle, so frequent collections find nothing.
GC_THRESHOLD = 200_000


class _Caps:
    """The kernel enforces them, since PDFium cannot be interrupted."""

    def __init__(self) -> None:
        self._allowed_s, self._memory_bytes = float(STEP_S), MEMORY_BYTES
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would put the upload on the disk
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        self._apply(STEP_S, 0)

    def allow_page(self) -> None:
        self._allowed_s += PAGE_S
        self._memory_bytes += MEMORY_BYTES_PER_PAGE
        self._apply(STEP_S, OCR_MEMORY_BYTES if "onnxruntime" in sys.modules else 0)

    def allow_ocr(self) -> None:
        self._allowed_s += OCR_PAGE_S
        self._apply(OCR_PAGE_S, OCR_MEMORY_BYTES)

    def allow_the_rest(self) -> None:
        self._allowed_s += STEP_S
        signal.setitimer(signal.ITIMER_PROF, max(0.01, self._allowed_s - time.process_time()))

    def _apply(self, step_s: float, more_bytes: int) -> None:
        signal.setitimer(signal.ITIMER_PROF, max(0.01, min(step_s, self._allowed_s - time.process_time())))
        wanted, hard = self._memory_bytes + more_bytes, resource.getrlimit(resource.RLIMIT_AS)[1]
        with suppress(ValueError):  # macOS has no such cap
            resource.setrlimit(resource.RLIMIT_AS, (wanted if hard < 0 else min(wanted, hard), hard))


class _Answer:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def send(self, kind: str, content: object) -> None:
        print(json.dumps([kind, content], default=_fields), file=self._stream, flush=True)

    def send_image(self, image: bytes) -> None:
        self.send("image", None)
        for start in range(0, len(image), IMAGE_CHUNK_BYTES):
            self.send("image_data", base64.b64encode(image[start : start + IMAGE_CHUNK_BYTES]).decode())


def _fields(value: Any) -> dict[str, object]:
    return {each.name: getattr(value, each.name) for each in fields(value)}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.closerange(3, 1024)  # a server's listening socket is inherited
    gc.set_threshold(GC_THRESHOLD)
    caps, data = _Caps(), sys.stdin.buffer.read()
    with os.fdopen(os.dup(1), "w") as stream:
        os.dup2(2, 1)  # whatever libraries print is not the answer
        answer = _Answer(stream)
        try:
            _extract(data, caps, answer)
        except (MemoryError, BrokenPipeError):
            pass
        except Exception as error:  # for the server's log, and so without the message, which may quote the file
            answer.send("failure", type(error).__name__ + "\n" + "".join(traceback.format_tb(error.__traceback__)))
        os._exit(0)  # PDFium's objects need not be taken apart


def _extract(data: bytes, caps: _Caps, answer: _Answer) -> None:
    try:
        document = open_document(data)
    except pypdfium2.PdfiumError as error:
        causes = {pdfium.FPDF_ERR_PASSWORD: "password", pdfium.FPDF_ERR_SECURITY: "security"}
        return answer.send("refusal", causes.get(error.err_code, "damaged"))
    if document.get_formtype() == pdfium.FORMTYPE_XFA_FULL:
        return answer.send("refusal", "xfa")
    answer.send("pages", len(document))
    reader, layout = PageReader(document, answer.send_image, caps.allow_ocr), Layout()
    summary, characters = reader.summary, 0
    for number in range(1, len(document) + 1):
        caps.allow_page()
        answer.send("page", [number, characters])
        try:
            page, grids = reader.read(number)
        except pypdfium2.PdfiumError:
            summary.damaged.append(number)
            continue
        layout.add(page, grids)
        characters += sum(len(word.text) for phrase in page.phrases for word in phrase.words)
        characters += sum(len(word.text) for grid in grids for row in grid.rows for cell in row for word in cell.words)
        if number == 1:
            summary.width, summary.height = page.width, page.height
    caps.allow_the_rest()
    answer.send("page", [0, characters])
    for block in layout.blocks(summary):
        if isinstance(block, Table):  # by rows, since the server parses each line at once
            answer.send("table", Table(block.widths, [], block.ruled))
            for row in block.rows:
                answer.send("row", row)
        else:
            answer.send(type(block).__name__.lower(), block)
    answer.send("summary", summary)
