"""A PDF's letters, spaces and hyphens, in several scripts."""

import pytest
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont

from loadtest.chaos.samples.pdf import pdf_file
from tests.support.pdfs import drawn, in_this_process, put, texts, word
from tests.support.rewriting import read_file
from wordgate.translation.formats.pdf.blocks import Run
from wordgate.translation.formats.pdf.joining import Joiner
from wordgate.translation.formats.pdf.korean import KoreanSpacing
from wordgate.translation.formats.pdf.lines import Line


@pytest.fixture(autouse=True)
def _no_child():
    with in_this_process():
        yield


@pytest.mark.parametrize(
    ("lines", "elsewhere", "joined"),
    [
        ("a trans-|lation", "", "a translation"),
        ("we re-|sign it", "Others re-sign too", "we re-sign it"),
        ("we re-|sign it", "Others resign too", "we resign it"),
        ("a well-|known man", "", "a well-known man"),
        ("the anti-|Roman side", "", "the anti-Roman side"),
        ("Ein-|und Ausgang", "", "Ein- und Ausgang"),
        ("רב-|ערך", "", "רב-ערך"),
        ("a 13-|year term", "", "a 13-year term"),
        ("a tie-|break or trans\u2010|lation", "", "a tie-break or translation"),
        ("see https://a.example/b-|c/|d now", "", "see https://a.example/b-c/d now"),
    ],
)
def test_hyphens_are_mended_by_the_documents_own_words(lines, elsewhere, joined):
    *own, other = (Line(0, 0, 0, 0, [Run(text)], text, 11, 0, False) for text in [*lines.split("|"), elsewhere or "."])
    assert "".join(run.text for run in Joiner([*own, other]).join(own)) == joined


def test_asian_text_has_the_spaces_that_are_written_and_no_others():
    def page(canvas):
        pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
        x = 60
        for text in ["旧桥在", "3", "月关闭", " ", "BBC", "说。"]:
            font = "Helvetica" if text.isascii() else "STSong-Light"
            canvas.setFont(font, 12)
            canvas.drawString(x, 700, text)
            x += 3 + canvas.stringWidth(text.strip(), font, 12) * bool(text.strip()) - 3 * text.isspace()

    assert texts(word(drawn(page))) == ["旧桥在3月关闭 BBC说。"]


def test_letters_drawn_singly_in_a_font_that_is_missing_are_not_lost():
    def page(canvas):
        pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
        canvas.setFont("STSong-Light", 12)
        for i, letter in enumerate("谢谢，旧桥将在三月关闭。"):
            canvas.drawString(60 + 12 * i, 600, letter)

    assert texts(word(drawn(page))) == ["谢谢，旧桥将在三月关闭。"]


def test_a_lone_space_in_an_embedded_font_is_kept():
    def page(canvas):
        pdfmetrics.registerFont(TTFont("Vera", "Vera.ttf"))
        canvas.setFont("Vera", 10)
        for x, text in [(60, "Go"), (74, " "), (75, "on")]:
            canvas.drawString(x, 600, text)

    assert texts(word(drawn(page))) == ["Go on"]


def test_a_syllable_of_several_glyphs_is_read_once_and_whole():
    def syllable(text, *glyphs):
        return f"/Span<</ActualText<FEFF{text.encode('utf-16-be').hex()}>>>BDC {' '.join(glyphs)} EMC "

    first = syllable("जै", "(n) Tj", "12 0 Td (.) Tj")
    second = syllable("सी", "-1 0 Td (m) Tj", "16 0 Td (H) Tj")
    third = syllable("है", "22 0 Td (o) Tj")
    assert texts(word(pdf_file(f"BT /F 20 Tf 60 700 Td {first}{second}{third} ET"))) == ["जैसी है"]


def test_korean_is_spaced_at_a_lines_end_as_it_is_elsewhere():
    spacing = KoreanSpacing(["그 상원 의원은 말했다", "한 상원 의원이 왔다", "지원의 뜻을 말했다"])
    assert spacing.has_space("다른 상원", "의원은 갔다")
    assert not spacing.has_space("많은 지원", "의 뜻")
    *own, other = (Line(0, 0, 0, 0, [Run(text)], text, 11, 0, False) for text in ["헤이그", "(Hague)", "리그(League)"])
    assert Joiner([*own, other]).join(own) == [Run("헤이그(Hague)")]


def test_arabic_is_put_in_the_order_of_reading_with_a_warning():
    pdf = arabic("/F 11 Tf (cba) Tj 21 0 Td (bd) Tj")
    assert texts(word(pdf)) == ["في بيت"]
    assert [each.code for each in read_file("a.pdf", pdf).warnings] == ["spelling_uncertain"]


def arabic(content):
    """Beh, yeh, teh and feh are drawn as a to d."""
    names = b"<</BaseEncoding/WinAnsiEncoding/Differences[97/uni0628/uni064A/uni062A/uni0641]>>"
    widths = b"/FirstChar 97/LastChar 100/Widths[500 500 500 500]"
    return pdf_file(f"BT /F 20 Tf 400 700 Td {content} ET").replace(b"/WinAnsiEncoding", names + widths)


def test_an_arabic_letter_keeps_a_mark_that_is_drawn_first_and_above_it():
    cluster = "/Span<</ActualText<FEFF064A0651>>>BDC 12 13 Td (.) Tj -2 -13 Td (H) Tj EMC"
    assert texts(word(arabic(f"(c) Tj {cluster} 14 0 Td (a) Tj"))) == ["بيّت"]


def test_a_stroke_that_stretches_an_arabic_word_is_no_letter():
    stroke = "/Span<</ActualText<FEFF0640>>>BDC 10 0 Td (H) Tj EMC"
    assert texts(word(arabic(f"(c) Tj {stroke} 14 0 Td (ba) Tj"))) == ["بيت"]


def test_dots_are_a_leader_only_before_a_page_number():
    lines = ["Tides ........ 12", "They waited......then"]
    assert texts(word(drawn(lambda canvas: put(canvas, lines)))) == ["Tides\t12", lines[1]]


def test_a_mark_with_no_ink_of_its_own_is_kept():
    def page(canvas):
        pdfmetrics.registerFont(TTFont("Vera", "Vera.ttf"))
        canvas.setFont("Vera", 20)
        for x, glyph, text in [(60, "H", "चि"), (74, " ", "ं"), (74, "M", "ता")]:
            canvas.addLiteral(f"/Span<</ActualText<FEFF{text.encode('utf-16-be').hex()}>>>BDC")
            canvas.drawString(x, 600, glyph)
            canvas.addLiteral("EMC")

    assert texts(word(drawn(page))) == ["चिंता"]
