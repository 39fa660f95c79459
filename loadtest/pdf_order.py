"""Measure how many sentences of known text come out of a PDF whole and in order, and what reading them costs.

NTREX's news is set by LibreOffice, Chromium and ReportLab with running headers, justified and hyphenated or ragged.
A sentence counts if one paragraph of the Word document has it letter for letter, after the sentence before it.
"""

import argparse
import html
import io
import os
import random
import re
import subprocess
import sys
import tempfile
import unicodedata
import zipfile
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, product
from pathlib import Path

from lxml import etree
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Frame, PageTemplate, Paragraph

from wordgate.core.settings import Settings
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.pdf.document import PdfReader

TARGET = 0.98
HEADER = "News of the World, Autumn Edition"
FONT_FILE = "/usr/share/fonts/truetype/liberation/LiberationSerif-Regular.ttf"
_VOWELS = "aeiouyäöüéèàáíóúăâî"
# A rough syllable break, as in "trans-la-tion". It breaks more words than a dictionary would.
_BREAK = re.compile(
    rf"(?<=[^\W\d_]{{2}})(?<=[a-z{_VOWELS}])(?=[b-df-gj-np-tv-xz][{_VOWELS}][a-z{_VOWELS}])(?<![qc])",
)
_UNSPACED = ("zh", "ja")
_FONT_TAGS = {"zh": "zh-cn"}
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

# Each article has a headline, and then paragraphs of sentences.
Article = list[list[str]]


@dataclass(frozen=True)
class Layout:
    language: str
    columns: int
    justified: bool

    def text(self, sentences: Sequence[str]) -> str:
        text = ("" if self.language in _UNSPACED else " ").join(sentences)
        if self.justified:
            text = re.sub(r"[^\W\d_]{6,}", lambda word: _BREAK.sub("\u00ad", word[0]), text)
        return html.escape(text, quote=False)

    @property
    def is_right_to_left(self) -> bool:
        return self.language in ("ar", "fa")


def articles_of(folder: Path, language: str, first: int, count: int) -> list[Article]:
    path = next(each for each in (folder / f"{language}.txt", folder / "more" / f"{language}.txt") if each.exists())
    names, chance = (folder / "documents.txt").read_text().splitlines(), random.Random(first)
    lines = list(zip(names, map(_plain, path.read_text().splitlines()), strict=True))[first : first + count]
    articles = []
    for _, group in groupby(lines, key=lambda line: line[0]):
        headline, *rest = [text for _, text in group if text]
        articles.append([[headline]])
        while rest:
            length = chance.randint(1, 5)
            articles[-1].append(rest[:length])
            del rest[:length]
    return articles


def _plain(text: str) -> str:
    """Without the marks that no page shows."""
    return " ".join(unicodedata.normalize("NFC", re.sub("[\u00ad\u200b-\u200f\u202a-\u202e\ufeff]", "", text)).split())


def by_chromium(articles: list[Article], layout: Layout, folder: Path) -> bytes:
    body = "".join(
        f"<h2>{html.escape(head[0])}</h2>" + "".join(f"<p>{layout.text(each)}</p>" for each in paragraphs)
        for head, *paragraphs in articles
    )
    setting = "text-align: justify; margin: 0; text-indent: 1.5em" if layout.justified else "margin: 0 0 .6em"
    style = (
        f'@page {{size: A4; margin: 24mm 20mm; @top-left {{content: "{HEADER}"; font-size: 9pt}} '
        "@bottom-center {content: counter(page); font-size: 9pt}} "
        f"main {{font: 11pt/1.35 'Liberation Serif'; columns: {layout.columns}; column-gap: 1.2em}} "
        f"h1 {{text-align: center}} h2 {{font-size: 14pt}} p {{{setting}}}"
    )
    direction = "rtl" if layout.is_right_to_left else "ltr"
    page = f'<html lang={layout.language} dir={direction}><meta charset="utf-8"><style>{style}</style><h1>News</h1>'
    return printed(f"{page}<main>{body}</main>", folder)


def printed(page: str, folder: Path) -> bytes:
    (source := folder / "page.html").write_text(page)
    options = "--headless --no-sandbox --disable-background-networking --no-pdf-header-footer".split()
    places = [f"--user-data-dir={folder / 'chromium'}", f"--print-to-pdf={folder / 'page.pdf'}", source.as_uri()]
    subprocess.run(["chromium", *options, *places], check=True, capture_output=True)
    return (folder / "page.pdf").read_bytes()


def by_libreoffice(articles: list[Article], layout: Layout, folder: Path) -> bytes:
    body = "".join(
        f'<text:h text:style-name="H">{html.escape(head[0])}</text:h>'
        + "".join(f'<text:p text:style-name="P">{layout.text(each)}</text:p>' for each in paragraphs)
        for head, *paragraphs in articles
    )
    names = {"office": "office", "text": "text", "style": "style", "fo": "xsl-fo-compatible"}
    spaces = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in names.items())
    mode = f'style:writing-mode="{"rl-tb" if layout.is_right_to_left else "lr-tb"}"'
    setting = 'fo:text-align="justify" fo:text-indent="5mm"' if layout.justified else 'fo:margin-bottom="2mm"'
    setting += ' fo:text-align="end"' * (layout.is_right_to_left and not layout.justified)

    def style(name: str, paragraph: str, size: int, more: str = "") -> str:
        sizes = f'fo:font-size="{size}pt" style:font-size-asian="{size}pt" style:font-size-complex="{size}pt"'
        return (
            f'<style:style style:name="{name}" style:family="paragraph"><style:paragraph-properties {mode} '
            f"{paragraph}/><style:text-properties {sizes} {more}/></style:style>"
        )

    (source := folder / "text.fodt").write_text(
        f'<?xml version="1.0" encoding="UTF-8"?><office:document {spaces} office:version="1.3" '
        'office:mimetype="application/vnd.oasis.opendocument.text"><office:styles>'
        + style("P", setting, 11)
        + style("H", 'fo:margin-top="4mm" fo:margin-bottom="2mm"', 14, 'fo:font-weight="bold"')
        + '</office:styles><office:automatic-styles><style:page-layout style:name="L"><style:page-layout-properties '
        f'fo:page-width="210mm" fo:page-height="297mm" fo:margin="16mm" {mode}><style:columns '
        f'fo:column-count="{layout.columns}" fo:column-gap="5mm"/></style:page-layout-properties>'
        '<style:header-style><style:header-footer-properties fo:margin-bottom="5mm"/></style:header-style>'
        '<style:footer-style><style:header-footer-properties fo:margin-top="5mm"/></style:footer-style>'
        '</style:page-layout></office:automatic-styles><office:master-styles><style:master-page style:name="Standard" '
        f'style:page-layout-name="L"><style:header><text:p>{HEADER}</text:p></style:header><style:footer><text:p>Page '
        "<text:page-number/></text:p></style:footer></style:master-page></office:master-styles>"
        f"<office:body><office:text>{body}</office:text></office:body></office:document>"
    )
    profile = f"-env:UserInstallation={(folder / 'libreoffice').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", "--outdir", str(folder), str(source)]
    subprocess.run(command, check=True, capture_output=True)
    return (folder / "text.pdf").read_bytes()


def by_reportlab(articles: list[Article], layout: Layout, _: Path) -> bytes:
    def decorate(canvas: Canvas, document: BaseDocTemplate) -> None:
        canvas.setFont("Serif", 9)
        canvas.drawString(56, 800, HEADER)
        canvas.drawRightString(539, 36, f"Page {document.page}")

    pdfmetrics.registerFont(TTFont("Serif", FONT_FILE))
    body = ParagraphStyle("body", fontName="Serif", fontSize=10, leading=12.5, spaceAfter=6)
    body.alignment, body.embeddedHyphenation = 4 * layout.justified, 1
    heading = ParagraphStyle("heading", fontName="Serif", fontSize=14, leading=17, spaceBefore=10, spaceAfter=6)
    width = 495 / layout.columns
    frames = [Frame(50 + i * width, 56, width, 726) for i in range(layout.columns)]
    document = BaseDocTemplate(file := io.BytesIO(), pageTemplates=[PageTemplate(frames=frames, onPage=decorate)])
    story = []
    for head, *paragraphs in articles:
        story.append(Paragraph(html.escape(head[0]), heading))
        story += [Paragraph(layout.text(each), body) for each in paragraphs]
    document.build(story)
    return file.getvalue()


PROGRAMS = {"libreoffice": by_libreoffice, "chromium": by_chromium, "reportlab": by_reportlab}
_REPORTLAB_SETS = ("en", "de", "fr", "es", "ro", "vi")


def converted(pdf: bytes) -> bytes:
    """The Word document, with nothing translated."""
    file = PdfReader("de", Budget(10**8)).read(pdf, None, Settings())
    return file.write(
        "".join(each if isinstance(each, str) else (each.render or str)(each.text) for each in file.document)
    )


def missed(sentences: Sequence[str], docx: bytes) -> list[str]:
    body = etree.fromstring(zipfile.ZipFile(io.BytesIO(docx)).read("word/document.xml"))
    text = "\n".join(_plain("".join(t.text or "" for t in p.iter(f"{_WORD}t"))) for p in body.iter(f"{_WORD}p"))
    # The longest chain of sentences whose places rise.
    ends: list[int] = []
    chains: list[tuple[int, ...]] = []
    for i, sentence in enumerate(sentences):
        for place in reversed([found.start() for found in re.finditer(re.escape(sentence), text)]):
            at = bisect_left(ends, place)
            ends[at : at + 1], chains[at : at + 1] = [place], [(*(chains[at - 1] if at else ()), i)]
    whole = set(chains[-1] if chains else ())
    return [sentence for i, sentence in enumerate(sentences) if i not in whole]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ntrex", type=Path, help="the folder with en.txt and documents.txt")
    parser.add_argument("--languages", nargs="+", default=["en", "de", "fr", "es", "ro"])
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--columns", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--first", type=int, default=500, help="line; the reader was tuned on those before 400")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--keep", type=Path, help="a folder for the PDFs, and for lists of the sentences missed")
    arguments, total, lost = parser.parse_args(), 0, 0
    for language in arguments.languages:
        if not subprocess.run(["fc-list", f":lang={_FONT_TAGS.get(language, language)}"], capture_output=True).stdout:
            parser.error(f"no font here has the letters of {language}; install fonts-noto-core and fonts-noto-cjk")
    with tempfile.TemporaryDirectory() as folder:
        for language, program, columns, justified in product(
            arguments.languages, arguments.programs, arguments.columns, (True, False)
        ):
            if program == "reportlab" and language not in _REPORTLAB_SETS:
                continue
            articles = articles_of(arguments.ntrex, language, arguments.first, arguments.count)
            sentences = [sentence for article in articles for paragraph in article for sentence in paragraph]
            pdf = PROGRAMS[program](articles, Layout(language, columns, justified), Path(folder))
            began_s, docx = sum(os.times()[:4]), converted(pdf)
            cost_ms, misses = 1000 * (sum(os.times()[:4]) - began_s) / len(sentences), missed(sentences, docx)
            total, lost = total + len(sentences), lost + len(misses)
            name = f"{language}-{program}-{columns}-{'justified' if justified else 'ragged'}"
            print(f"{name:32} {1 - len(misses) / len(sentences):7.1%} {cost_ms:5.1f} ms of CPU a sentence", flush=True)
            if arguments.keep:
                (arguments.keep / f"{name}.pdf").write_bytes(pdf)
                (arguments.keep / f"{name}.txt").write_text("\n".join(misses))
    print(f"{total - lost} of {total} sentences are whole and in order: {1 - lost / total:.2%}")
    sys.exit(1 - lost / total < TARGET)


if __name__ == "__main__":
    main()
