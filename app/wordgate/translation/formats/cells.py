"""What spreadsheets share: which cells hold prose, how columns are named, and which texts formulas name."""

import re

import regex

from wordgate.core.listing import first_few
from wordgate.core.pacing import pace
from wordgate.translation.documents import Notice
from wordgate.translation.formats.bad_files import too_many
from wordgate.translation.text.segmenting import has_letters

# No id or address is longer, and the patterns need not be fit for more.
LONGEST_VALUE = 2000
# Each is tried on every text.
MAX_PATTERNS = 500
LISTED_SHEETS = 10
IN_NUMBER_FORMAT = "Words in a number format are not translated. Change them in the format of the cells."
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)"
)
_UNIT = r"(?:[kmcµ]?[gml]|lbs?|oz|in|ft|pcs|[KMGT]B|[kM]?Wh?|V|°[CF]|h|min|m?s|px|pt|USD|EUR|GBP|CHF|JPY|CAD|AUD)"
_VALUES = [
    r"(?i:true|false|null|nan|n/a|#n/a|#(?:ref|value|num|null|div/0)!|#name\?)",
    r"(?:[A-Za-z][A-Za-z0-9+]{1,20}://|www\.|mailto:|[A-Z]:\\|\\\\|\.{0,2}/)\S++",
    r"[^\s@]++@[^\s@]++(?:[,;] ?[^\s@]++@[^\s@]++)*+",
    r"(?=[!-~]*?[0-9_\\])(?![0-9]++-[A-Za-z][a-z]{2,}+$)[!-~]++",  # SKU-0042 and in_stock, but not 2-pack
    r"[A-Za-z][A-Za-z-]++(?:\.[A-Za-z-]{2,}+)++",  # a file, a host or a key
    r"[a-z]++(?:[A-Z][a-z]++)++|[a-z]{2}-[A-Z]{2}",
    r"\p{LC}|(?!(?:YES|NO|NEW|DAY|TAX|AGE|END|ALL|SUM|LOW|RED|OFF|ON|DUE|FEE|NET)$)[A-Z]{2,3}",
    r"[A-Z]{1,4}+(?:[-/][A-Z]{1,4}+)++",
    r"(?=.*?[0-9])(?!.*?(?<![A-Z0-9])[A-Z]{5,}+(?![0-9]))[A-Z0-9 ./:+#-]++",  # a postcode, an IBAN or a time
    rf"(?i:(?=.*?[0-9])(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*+,? )?(?:[0-9]++(?:st|nd|rd|th)?[ .-]++)?{_MONTH}"
    r"(?:[0-9 ,.:+-]|[ap]m|utc|gmt|st|nd|rd|th)*+)",
    r"[0-9 :./-]++(?i:[ap]\.?m\.?)",
    rf"(?:{_UNIT} )?[-+]?[0-9][0-9.,]*+(?: ?[x\u00d7] ?[0-9][0-9.,]*+)*+ ?{_UNIT}?",
    r"[0-9]++[A-Za-z]? (?:\p{Lu}[\w.]*+ ){1,3}(?:St|Street|Ave|Avenue|Rd|Road|Blvd|Lane|Ln|Dr|Drive|Way)\.?(?:,.*)?",
    r'(?s:=[A-Z.]*+[($0-9].*|\{\s*+".*\}|\[\s*+["{].*\])',  # a formula or JSON
]
_VALUE = regex.compile("|".join(f"(?:{each})" for each in _VALUES))
_SHORT_WORD = r"(?:(?=[A-Z]{0,3}[AEIOUY])[A-Z]{4}|YES|NO|ON|OFF|IN|OUT|TO|DO|UP|DAY|TAX|NET|TOP)"
# These have a value's shape.
_HEADINGS = [
    r"(?=.*?[ /-])"
    rf"(?:(?:[0-9]{{1,4}}|[QH][1-4]|FY[0-9]{{2,4}}) )?{_SHORT_WORD}(?:[ /-]{_SHORT_WORD})*+(?: [0-9]{{1,4}}:?)?",
    r"[0-9]{1,2}[.)][A-Z][a-z]{2,}+",
    r"[A-Z][a-z]{2,}+(?:\([0-9][^\s()]*+\)|/[0-9]++[a-z]++)",
]
_HEADING = regex.compile("|".join(f"(?:{each})" for each in _HEADINGS))
_BETWEEN_WORDS = re.compile(r"[\W_]")
_LITERAL = re.compile(r"""'[^']*+'|"((?:[^"]++|"")*+)"?""")
_SEARCHING = re.compile(r"\b(?:SEARCHB?|FINDB?|SUBSTITUTE|LEFTB?|RIGHTB?|MIDB?|TEXTBEFORE|TEXTAFTER)\(", re.IGNORECASE)
_OPERATOR = re.compile(r"<>|[<>]?=|[<>]")
_WILDCARD = re.compile(r"~[*?~]|.", re.DOTALL)


def is_prose(text: str) -> bool:
    """False for a number, an id, a code, a date, a quantity or an address."""
    text = text.strip()
    is_value = len(text) <= LONGEST_VALUE and _VALUE.fullmatch(text) and not _HEADING.fullmatch(text)
    return has_letters(text) and not is_value


def is_format_prose(text: str) -> bool:
    """Of what a number format shows beside its number: `days`, but not `kg` or `EUR`."""
    return is_prose(text) and is_prose(f"1 {text.strip()}")


def column_letters(number: int) -> str:
    """1 is A, and 27 is AA."""
    letters = ""
    while number > 0:
        number, rest = divmod(number - 1, 26)
        letters = chr(ord("A") + rest) + letters
    return letters


def column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def comparable(text: str) -> str:
    """Spreadsheets ignore letter case when they compare, and formulas often trim."""
    return text.strip().casefold()


def string_literals(formula: str) -> list[str]:
    """In Excel's syntax or OpenDocument's."""
    literals = []
    for found in _LITERAL.finditer(formula):
        pace()
        if found[1]:
            literals.append(found[1].replace('""', '"'))
    return literals


class NamedTexts:
    """The texts that formulas, filters and lists spell out. A cell `in` it must keep its text, or results change."""

    def __init__(self) -> None:
        self._whole: set[str] = set()
        self._names: set[str] = set()
        self._patterns: set[str] = set()
        self._any_pattern: re.Pattern[str] | None = None

    def add(self, text: str) -> None:
        self._whole.add(comparable(text))

    def add_name(self, name: str) -> None:
        """A range's has no spaces, so formulas drop them or put underscores."""
        self._names.add(_BETWEEN_WORDS.sub("", comparable(name)))

    def add_part(self, text: str) -> None:
        """For what is searched for inside cells."""
        self._add_wildcards(f"*{text}*")

    def add_criterion(self, criterion: str) -> None:
        """As COUNTIF takes it: `Paid`, `<>Paid` or `Over*`."""
        self.add(criterion)
        text = criterion[operator.end() :] if (operator := _OPERATOR.match(criterion)) else criterion
        self.add(text)
        # A question or a link is far likelier than a pattern.
        is_question = "://" in text or (" " in text and "?" not in text.rstrip("?"))
        if "*" in text or ("?" in text and not is_question):
            self._add_wildcards(text)

    def add_formula(self, formula: str) -> None:
        is_searching = '"' in formula and bool(_SEARCHING.search(formula))
        for literal in string_literals(formula):
            self.add_criterion(literal)
            if is_searching:
                self.add_part(literal)

    def __contains__(self, text: str) -> bool:
        text = comparable(text)
        if self._names and _BETWEEN_WORDS.sub("", text) in self._names:
            return True
        if text in self._whole or not self._patterns:
            return text in self._whole
        self._any_pattern = self._any_pattern or re.compile("|".join(sorted(self._patterns)), re.DOTALL)
        return bool(self._any_pattern.fullmatch(text))

    def _add_wildcards(self, pattern: str) -> None:
        """One without letters, such as "*", matches a translation too. Excel takes none over 255 characters."""
        if len(pattern) > 257 or not has_letters(pattern):
            return
        pieces = [""]
        for token in _WILDCARD.findall(comparable(pattern)):
            if token == "*":
                pieces.append("")
            else:
                pieces[-1] += "." if token == "?" else re.escape(token[-1])
        first, *rest = pieces
        # The first place that fits a piece is as good as any, so nothing is tried twice.
        middle = "".join(f"(?>.*?{piece})" for piece in rest[:-1] if piece)
        self._patterns.add(f"{first}{middle}.*{rest[-1]}" if rest else first)
        self._any_pattern = None
        if len(self._patterns) > MAX_PATTERNS:
            raise too_many(MAX_PATTERNS, "different wildcards and searches in its formulas")


def sheet_names_kept(names: list[str]) -> Notice:
    listing = first_few(names, LISTED_SHEETS)
    message = f"The names of sheets stay, since formulas, links and other files refer to them: {listing}."
    return Notice("sheet_names_kept", message)
