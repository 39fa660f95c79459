"""The cells whose text a spreadsheet's results depend on: through formulas, conditions, filters and pivot tables."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from wordgate.core.pacing import pace
from wordgate.translation.formats.cells import NamedTexts, column_number, comparable, string_literals
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.odf.grid import Area
from wordgate.translation.formats.xml_elements import Element

LAST = 1 << 30
# Each cell is checked against each. Any more stand for their whole rows.
MOST_COLUMN_SPANS = 50
# Of formulas that hand a text on to each other. Past them, every formula is taken to be in the chain.
FOLLOWED_LINKS = 6
_CORNER = r"\$?('(?:[^']|'')*+'|[^.:\]\[']*+)\.\$?([A-Z]{0,3}+)\$?([0-9]{0,9}+)"
_TOKEN = re.compile(rf'"[^"]*+"|\[{_CORNER}(?::{_CORNER})?\]|([^\W\d][\w.]*+)(\(?)|([(){{}};])')
# A heading may stand for its column, as in SUM('Price').
_LABEL = re.compile(r"""\[[^\]]*+\]?|"[^"]*+"?|'((?:[^']|'')*+)'?""")
_ADDRESS = re.compile(rf"{_CORNER}(?::{_CORNER})?")
# These take a text apart, or take it for a number or a name.
_SPELLING = frozenset(
    "LEN LENB LEFT LEFTB RIGHT RIGHTB MID MIDB FIND FINDB SEARCH SEARCHB CODE UNICODE REGEX REPLACE SUBSTITUTE VALUE "
    "NUMBERVALUE DATEVALUE TIMEVALUE INDIRECT CONVERT ARABIC DECIMAL HEX2DEC TEXTBEFORE TEXTAFTER TEXTSPLIT".split()
)
# By the place of the argument that turns off a search in sorted order.
_SORTED_LOOKUPS = {"VLOOKUP": 3, "HLOOKUP": 3, "MATCH": 2, "LOOKUP": LAST}
_COMPARING = re.compile(r"LOOKUP\(|MATCH\(|[A-Z]IFS?\(|\bD[A-Z]{3,7}\(|[^:]=|<>")
# As in A1>"m" and COUNTIF(A:A;">m").
_ORDERING = re.compile(r"""(?:(?<!<)[<>]=? *+"|; *+"[<>]=?)[^\W\d]""")
_CRITERION = re.compile(r"[<>=]|.*\*")
_REGULAR_EXPRESSION = re.compile(r"\.[*+]|[\[\]()|^$]")
_FILTERS = frozenset({"filter-condition", "filter-set-item"})
_PIVOT_NAMES = {"data-pilot-field": "source-field-name", "data-pilot-member": "name", "data-pilot-group-member": "name"}


@dataclass(slots=True)
class _Call:
    name: str
    start: int  # of its latest argument
    argument: int = 0
    table: Area | str | None = None  # its second argument
    is_exact: bool = False


class _Cells:
    """Says whether an area overlaps any of these."""

    def __init__(self, areas: Iterable[Area]) -> None:
        spans: dict[str, dict[tuple[int, int], list[tuple[int, int]]]] = defaultdict(dict)
        for area in areas:
            pace()
            own, columns = spans[area.sheet], (area.left, area.right)
            if columns not in own and len(own) >= MOST_COLUMN_SPANS:
                columns = (1, LAST)
            own.setdefault(columns, []).append((area.top, area.bottom))
        self._rows: dict[str, dict[tuple[int, int], tuple[list[int], list[int]]]] = defaultdict(dict)
        for sheet, own in spans.items():
            for columns, rows in own.items():
                pace()
                rows.sort()
                self._rows[sheet][columns] = [top for top, _ in rows], list(accumulate((end for _, end in rows), max))

    def __contains__(self, area: Area) -> bool:
        for (left, right), (tops, bottoms) in self._rows[area.sheet].items():
            above = bisect_right(tops, area.bottom) if left <= area.right and area.left <= right else 0
            if above and bottoms[above - 1] >= area.top:
                return True
        return False


class Dependencies:
    """`note` every element, `note_text` every cell's text, and `finish`; then ask `needs`."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._named, self._criteria = NamedTexts(), set[str]()
        self._compares = self._has_regular_expressions = False
        self._spellings: dict[str, str] = {}
        self._unsteady: set[str] = set()  # texts that might no longer be equal to their like
        self._spelled, self._read = set[Area | str](), set[Area | str]()  # ranges, and names of ranges
        self._spelled_cells = self._read_cells = _Cells(())
        self._text_formulas: list[tuple[Area, str]] = []
        self._range_names: dict[str, list[Area]] = defaultdict(list)

    def note(self, element: Element, sheet: str) -> None:
        name = element.name
        if name == "calculation-settings":
            has_wildcards = element.get("use-wildcards") == "true"
            self._has_regular_expressions = not has_wildcards and element.get("use-regular-expressions") != "false"
        elif name in _FILTERS:
            is_whole = element.get("operator", "=") in ("=", "!=")
            (self._named.add if is_whole else self._named.add_part)(element.get("value"))
        elif name in _PIVOT_NAMES:
            self._named.add(element.get(_PIVOT_NAMES[name]))
        elif name == "named-range" and (found := _ADDRESS.fullmatch(element.get("cell-range-address"))):
            self._range_names[element.get("name").upper()].append(_area(found, sheet))
        elif name in ("content-validation", "map", "condition", "named-expression"):
            self._compares = True
            self.note_formula(
                condition := element.get("condition") or element.get("expression") or element.get("value")
            )
            if condition.startswith(("contains-", "not-contains-", "begins-", "ends-")):
                for literal in string_literals(condition):
                    self._named.add_part(literal)

    def note_formula(self, formula: str, sheet: str = "") -> None:
        self._named.add_formula(formula)
        self._compares = self._compares or bool(_COMPARING.search(formula, 1))
        for literal in string_literals(formula) if self._has_regular_expressions else ():
            if len(pieces := _REGULAR_EXPRESSION.split(literal)) > 1:
                for piece in pieces:
                    self._named.add_part(piece)
        for label in _LABEL.finditer(formula) if "'" in formula else ():
            pace()
            self._named.add((label[1] or "").replace("''", "'"))
        is_ordering = bool(_ORDERING.search(formula))
        for reference, is_spelled in _references(formula, sheet):
            (self._spelled if is_spelled or is_ordering else self._read).add(reference)
        self._budget.check_count("attributes", len(self._spelled) + len(self._read))

    def note_text_formula(self, formula: str, area: Area) -> None:
        """One whose result may be a text."""
        self._text_formulas.append((area, formula))

    def note_text(self, text: str, is_translated: bool) -> None:
        """A model may translate `Pears` and `pears` differently, which a look-up would then tell apart."""
        spelling = text.strip() if is_translated else ""
        if self._spellings.setdefault(key := comparable(text), spelling) != spelling:
            self._unsteady.add(key)
        if _CRITERION.match(text) and len(text.split()) <= 3:
            self._criteria.add(text)

    def finish(self) -> None:
        self._spellings.clear()
        for criterion in self._criteria if self._compares else ():
            pace()
            self._named.add_criterion(criterion)
        self._follow_results()
        self._read_cells = self._cells_of(self._read if self._compares else ())

    def _follow_results(self) -> None:
        """What takes a formula's result apart does so with the cells that it has its text from."""
        waiting, self._text_formulas = self._text_formulas, []
        for link in range(FOLLOWED_LINKS + 1):
            self._spelled_cells = self._cells_of(self._spelled)
            others = []
            for area, formula in waiting:
                pace()
                if link == FOLLOWED_LINKS or area in self._spelled_cells:
                    self._spelled.update(reference for reference, _ in _references(formula, area.sheet))
                else:
                    others.append((area, formula))
            if len(others) == len(waiting):
                return
            waiting = others
        self._spelled_cells = self._cells_of(self._spelled)

    def _cells_of(self, references: Iterable[Area | str]) -> _Cells:
        return _Cells(
            area
            for each in references
            for area in (self._range_names.get(each, ()) if isinstance(each, str) else [each])
        )

    def needs(self, text: str, area: Area) -> bool:
        is_unsteady = self._compares and comparable(text) in self._unsteady
        return is_unsteady or self.names(text) or area in self._spelled_cells

    def names(self, text: str) -> bool:
        return text in self._named

    def may_compare(self, area: Area) -> bool:
        return area in self._read_cells


def _references(formula: str, sheet: str) -> Iterator[tuple[Area | str, bool]]:
    """Each range or name, with whether the formula goes by its spelling or its alphabetical order."""
    calls, spelling_depth = [_Call("", 0)], 0
    for token in _TOKEN.finditer(formula):
        pace()
        call, word, mark = calls[-1], (token[7] or "").upper(), token[9]
        if token[8] or mark in ("(", "{"):
            calls.append(_Call(word.rpartition(".")[2], token.end()))
            spelling_depth += calls[-1].name in _SPELLING
        elif mark and len(calls) > 1:
            if call.argument == _SORTED_LOOKUPS.get(call.name):
                call.is_exact = formula[call.start : token.start()].strip().upper() in ("", "0", "FALSE", "FALSE()")
            call.argument, call.start = call.argument + 1, token.end()
            if mark != ";":
                spelling_depth -= calls.pop().name in _SPELLING
                if call.name in _SORTED_LOOKUPS and call.table and not call.is_exact:
                    yield _keys(call.name, call.table), True
        elif word or token[0].startswith("["):
            reference = word or _area(token, sheet)
            yield reference, bool(spelling_depth)
            if call.argument == 1:
                call.table = reference


def _keys(function: str, table: Area | str) -> Area | str:
    if isinstance(table, str) or function not in ("VLOOKUP", "HLOOKUP"):
        return table
    return replace(table, right=table.left) if function == "VLOOKUP" else replace(table, bottom=table.top)


def _area(found: re.Match[str], sheet: str) -> Area:
    name, left, top, _, right, bottom = found.groups()[:6]
    if right is None:
        right, bottom = left, top
    if name.startswith("'"):
        name = name[1:-1].replace("''", "'")
    return Area(
        name or sheet, int(top or 1), column_number(left) or 1, int(bottom or LAST), column_number(right) or LAST
    )
