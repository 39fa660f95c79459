"""Find the numbers in a sentence, each with every meaning that it may have there."""

import re
import unicodedata
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto

from wordgate.core.pacing import pace
from wordgate.translation.numbers import english
from wordgate.translation.numbers.conventions import Conventions, is_cased

DIGIT = re.compile(r"\d")
LONGEST_DIGITS = 24
PERIOD_REACH = 22  # characters between a time and its "in the evening"
CURRENCIES = "$£€¥₹₩₽₺₫฿₪"
MARKS = dict(zip("\u00a0\u202f\u2009．：／’‑İ", "   .:/'-i", strict=True))
_TO_FOLD = re.compile(rf"[\d{''.join(MARKS)}](?<![0-9])")
_MERIDIEM = r"(?: ?(?P<meridiem>[ap])(?:\. ?m\b\.?|m\b))"
_TOKEN = re.compile(
    r"(?P<date>(?:\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4}|\d\d?/\d\d?/\d\d)(?![.,/-]?\d))"
    r"|(?P<hour>[01]?\d|2[0-4])(?:"
    r"(?:[:։]|\.(?=\d\d ?(?:[ap]\.? ?m\b|uhr|h\b))| ?h ?| uhr | heures | giờ | ?টা | बजकर )"
    r"(?P<minute>[0-5]\d)(?![.,:]?\d)"
    r"| ?[時时点點시] ?(?:(?P<minute_cjk>[0-5]?\d)(?!\d) ?[分분]?|(?P<half>[半반]))"
    rf"|(?= ?[ap](?:\. ?m\b|m\b))){_MERIDIEM}?"
    r"|(?P<plain>[1-9]\d{0,2}(?:[ ']\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,٫٬]\d+|،\d{3}(?!\d))*|(?<![^ (])\.\d+)"
)
# In these languages "am" is an everyday word.
AM_IS_A_WORD = {"de", "lb", "ro", "cy", "gd"}
_CLOCK_AFTER = re.compile(r" ?(?:uhr|h\b|heures?\b|horas\b|o'clock|giờ|น\.|ໂມງ|बजे|টা|[時时点點시])")
_LABEL_BEFORE = re.compile(
    r"(?:[§¶#№]|\b(?:v|ver|versions?|versión|versione|releases?|builds?|sections?|sec|clauses?|articles?|art|pp|pages?"
    r"|paragraphs?|para|chapters?|rules?|tables?|figures?|fig|items?|annex|appendix|schedules?|steps?|no|nr"
    r"|abschnitt|artikel|absatz|abs"
    r"|ziffer|kapitel|paragraphe|chapitre|artículo|sección|cláusula|apartado)\.?) ?$"
)
_IN_LIST = re.compile(r",? (?:and |or |to |und |oder |bis |et |ou |y )?|[-–]")
CURRENCY_BEFORE = re.compile(rf"(?:[{CURRENCIES}]|\b(?:eur|usd|gbp|chf|jpy|cny|inr|cad|aud|rs\.?)) ?$")
_CODE_BEFORE = re.compile(r"(?:[a-z_@\\][-/:=]?|\d:)$")
# The words that follow these are not the number's value.
_IN_FRACTION = re.compile(r"\b(?:half|quarters?|thirds?|point)[ -](?:of )?(?:a[ -])?$")
_LETTER_AFTER = re.compile(r"[a-d]\b")
_HOURS_RANGE = re.compile(r" ?(?:[-–]|to|and|or|until) ?")
# These start with a scale word, but are units: kilogram, kilometre, kilowatt, percent.
_NOT_A_SCALE = re.compile(r"千[克米瓦卡]|百分|만에")
_BEFORE_SCALE = re.compile(r"[ -]?(?:de |多|余|여 ?)?")
_RANGE = re.compile(r" ?\D{1,6} ?")
_ENDING = re.compile(r"[^\W\d_]*")
_NOTATIONS = {
    decimal: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group}٬، ']\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:[{decimal}٫](\d+))?"
    )
    for decimal, group in ((".", ","), (",", "."))
}


class Kind(Enum):
    PLAIN = auto()
    TIME = auto()
    DATE = auto()
    WORDS = auto()


@dataclass(eq=False)
class Number:
    start: int
    end: int
    digits: str  # as written, in ASCII digits, without any scale word
    kind: Kind = Kind.PLAIN
    values: set[Decimal] = field(default_factory=set)
    power: int = 0  # of its scale words
    minutes: set[int] = field(default_factory=set)  # since midnight, if it were a time
    on_clock: bool = False  # something says that it is a time
    meridiem: bool = False  # it has its own a.m. or p.m.
    label: bool = False  # a section, version or code, whose separators are no notation
    letter: str = ""  # the b of "stage 3b"
    whole: "Number | None" = None  # the number that this is a part of
    parts: list["Number"] = field(default_factory=list)  # another reading, as several numbers


def fold(text: str) -> str:
    """Lower case, ASCII digits and plain spaces, with every character left at its index."""
    if not text.isascii():
        text = _TO_FOLD.sub(lambda found: MARKS.get(found[0]) or str(unicodedata.decimal(found[0])), text)
    return text.lower()


def value_of(digits: str, decimal: str) -> Decimal | None:
    """None if it is not a number in the notation that has this decimal separator."""
    match = _NOTATIONS["," if decimal == "," else "."].fullmatch(digits) if len(digits) <= LONGEST_DIGITS else None
    return Decimal(f"0{re.sub(r'[^0-9]', '', match[1])}.{match[2] or 0}") if match else None


def read_numbers(text: str, conventions: Conventions) -> list[Number]:
    """The numbers of a folded text, in order."""
    numbers: list[Number] = []
    position = 0
    if conventions.language in AM_IS_A_WORD:
        text = text.replace(" am ", " __ ")
    while DIGIT.search(text, position) and (match := _TOKEN.search(text, position)):
        pace()
        if match["date"]:
            number = Number(*match.span(), match[0], Kind.DATE, parts=_parts(text, *match.span()))
        elif match["hour"]:
            number = _time(text, match, conventions)
        else:
            number = _plain(text, match, conventions)
            _read_scale(text, number, conventions)
            if numbers and _continues_labels(text, numbers[-1], number):
                number.label, number.parts = True, _parts(text, *match.span())
            if numbers and number.power:
                _share_scale(text, numbers[-1], number)
        if numbers and number.kind is Kind.TIME and number.meridiem:
            _share_clock(text, numbers[-1], number)
        for part in number.parts:
            part.whole = number
        numbers.append(number)
        position = number.end
    if conventions.language == "en":
        words = [
            Number(start, end, text[start:end], Kind.WORDS, {Decimal(value)})
            for start, end, value in english.numbers_in_words(text)
            if not any(number.start < end and start < number.end for number in numbers)
            and not _IN_FRACTION.search(text, max(start - 20, 0), start)
            and not text.startswith((" point ", " and a half"), end)
        ]
        for number in words:
            _read_as_time(text, number, int(max(number.values)), 0, conventions)
        numbers = sorted(numbers + words, key=lambda number: number.start)
    return numbers


def _continues_labels(text: str, last: Number, number: Number) -> bool:
    """As in "sections 2.101 and 2.102"."""
    is_alike = "." in last.digits and "." in number.digits and not number.power
    return last.label and is_alike and bool(_IN_LIST.fullmatch(text, last.end, number.start))


def _parts(text: str, start: int, end: int) -> list[Number]:
    runs = re.compile(r"\d+").finditer(text, start, end)
    return [Number(*run.span(), run[0], values={Decimal(run[0])}) for run in runs]


def _time(text: str, match: re.Match[str], conventions: Conventions) -> Number:
    hour, minute = int(match["hour"]), 30 if match["half"] else int(match["minute"] or match["minute_cjk"] or 0)
    number = Number(*match.span(), match[0], Kind.TIME, on_clock=True)
    if match["meridiem"]:
        number.meridiem = True
        hour = hour if hour > 12 else hour % 12 + (12 if match["meridiem"] == "p" else 0)
        number.minutes = {hour % 24 * 60 + minute}
    else:
        number.parts = _parts(text, *match.span())  # it may be a score or a duration
        _read_as_time(text, number, hour, minute, conventions)
    return number


def _read_as_time(text: str, number: Number, hour: int, minute: int, conventions: Conventions) -> None:
    if hour > 24 or minute > 59:
        return
    near = conventions.period.findall(text, max(number.start - PERIOD_REACH, 0), number.end + PERIOD_REACH)
    if near and hour <= 12:
        number.minutes = {(hour % 12 + added) * 60 + minute for word in near for added in conventions.periods[word]}
        number.meridiem = True
    else:
        number.minutes = {hour % 24 * 60 + minute}
    number.on_clock |= bool(_CLOCK_AFTER.match(text, number.end))


def _plain(text: str, match: re.Match[str], conventions: Conventions) -> Number:
    digits = match[0]
    number = Number(*match.span(), digits)
    nearby = max(number.start - 12, 0), number.start
    in_code = _CODE_BEFORE.search(text, *nearby) and not CURRENCY_BEFORE.search(text, *nearby)
    number.label = bool(in_code or _LABEL_BEFORE.search(text, *nearby))
    if letter := _LETTER_AFTER.match(text, number.end):
        number.letter = letter[0]
    if digits.isdigit():
        number.values = {Decimal(digits)}
    else:
        own, other = value_of(digits, conventions.decimal), value_of(digits, "." if conventions.decimal == "," else ",")
        readings = [own] if own is not None and conventions.certain else [own, other]
        number.values = {value for value in readings if value is not None}
        if not number.values or " " in digits or own is None or number.label:
            number.parts = _parts(text, *match.span())
    if clock := re.fullmatch(r"(\d\d?)(?:\.(\d\d))?|(\d\d)(\d\d)", digits):
        _read_as_time(text, number, int(clock[1] or clock[3]), int(clock[2] or clock[4] or 0), conventions)
    return number


def _scale_at(text: str, position: int, conventions: Conventions) -> re.Match[str] | None:
    gap = _BEFORE_SCALE.match(text, position)
    for start in (position, gap.end() if gap else position):
        if not _NOT_A_SCALE.match(text, start) and (match := conventions.scale.match(text, start)):
            return match
    return None


def _read_scale(text: str, number: Number, conventions: Conventions) -> None:
    """Extend a number over its scale words, and over what follows them in 1億5000万 or 2 lakh 50 हजार."""
    scale = _scale_at(text, number.end, conventions)
    before = text[max(number.start - 14, 0) : number.start]
    if not number.values or before.endswith(("제", "제 ")):  # 제3조 is Article 3
        return
    if scale is None:
        if conventions.language in ("si", "sw"):  # the scale word comes first
            for word in conventions.scale.findall(before)[-1:]:
                number.values |= {value.scaleb(conventions.scales[word]) for value in number.values}
        return
    if len(scale[0]) == 1 and is_cased(scale[0]):
        # 5m is five million or five metres, and only a currency settles which.
        scaled = {value.scaleb(conventions.scales[scale[0]]) for value in number.values}
        if not before.endswith(tuple(CURRENCIES)):
            number.values |= scaled
            return
    readings = [[value] for value in number.values]
    while scale:
        power = conventions.scales[scale[0]]
        for terms in readings:
            count = terms.pop()
            while terms and terms[-1] < 10**power:
                count += terms.pop()
            terms.append(count.scaleb(power))
        number.power = max(number.power, power)
        ending = _ENDING.match(text, scale.end()) if is_cased(scale[0]) else None
        number.end = (ending or scale).end()
        scale = _scale_at(text, number.end, conventions)
        if scale and len(scale[0]) == 1 and is_cased(scale[0]):
            break
        if not scale and (rest := _remainder(text, number.end, power, conventions)):
            number.end = rest.end()
            for terms in readings:
                terms.append(Decimal(rest[1].replace(",", "")))
            scale = _scale_at(text, number.end, conventions)
    number.values = {sum(terms, Decimal()) for terms in readings}
    number.minutes = set()
    number.parts = []


def _remainder(text: str, position: int, power: int, conventions: Conventions) -> re.Match[str] | None:
    rest = re.compile(r"(?: | و |)(\d,\d{3}|\d{1,4})(?![.,]?\d)").match(text, position)
    if rest is None or int(rest[1].replace(",", "")) >= 10**power:
        return None
    if scale := _scale_at(text, rest.end(), conventions):
        return rest if conventions.scales[scale[0]] < power else None
    return rest if power <= 4 and not is_cased(text[position - 1]) else None


def _share_clock(text: str, first: Number, second: Number) -> None:
    """In "2 to 4 p.m." and "11 to 2 p.m.", the first number is a time too."""
    if not first.meridiem and _HOURS_RANGE.fullmatch(text, first.end, second.start):
        first.on_clock = True
        first.minutes |= {minute + 12 * 60 for minute in first.minutes if minute + 12 * 60 < max(second.minutes)}


def _share_scale(text: str, first: Number, second: Number) -> None:
    """In "5 to 10 million", the five may be millions too."""
    if first.kind is Kind.PLAIN and not first.power and _RANGE.fullmatch(text, first.end, second.start):
        first.values |= {value.scaleb(second.power) for value in first.values}
