"""MDX's tags and expressions: where each ends, and which of a tag's strings people read."""

import re
from collections import defaultdict
from collections.abc import Iterator

from wordgate.core.pacing import pace
from wordgate.translation.formats.html.tokens import Kind, Token
from wordgate.translation.text.segmenting import has_letters

_NAME = re.compile(r"<(/?)([^\W\d][\w.$:-]*+(?=[\s/>{])|(?=>))")
_ATTRIBUTE = re.compile(r"""\s*+(?:([^\W\d][\w$:-]*+)(?:\s*+=\s*+(?:("[^"]*+"|'[^']*+')|(?=\{)))?|(?=\{))""")
_TAG_END = re.compile(r"\s*+(/?)>")
# An apostrophe after a letter is in the text of an element, and opens no string.
_SCRIPT = re.compile(
    r"""[{}]|/\*(?s:.*?)(?:\*/|\Z)|(?<![:\w])//[^\n{}]*+|(?<!\\)`(?:[^`\\]++|\\(?s:.))*+`"""
    r"""|(?<!\\)"(?:[^"\\\n]++|\\.)*+"|(?<![\w\\])'(?:[^'\\\n]++|\\.)*+'"""
)
_READ = frozenset(
    "alt aria-label caption description heading label placeholder subtitle summary text title tooltip".split()
)
_STRING = r"""("(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')"""
_ONLY_STRING = re.compile(rf"\{{\s*+{_STRING}\s*+\}}")
_PROPERTY = re.compile(rf"[{{,]\s*+(?:label|title|description)\s*+:\s*+{_STRING}(?=\s*+[,}}])")
_ELEMENT_TEXT = re.compile(r"(?<![=\s])>\s*+[^\W\d_][^<>{}]*+</")
_LINE_OF_PROSE = re.compile(r"(?m)^[ \t#*-]*+(?!import |export )[^\W\d_]++[ ,][^\n=;{}]*+$")
_READ_ATTRIBUTE = re.compile(rf"""\b(?:{"|".join(sorted(_READ))})(?:=|: ?)["'][^\W\d_]""")
_TAG_OR_CODE = re.compile(
    r"</(?P<end>[A-Z][\w.]*+)>|<(?P<start>[A-Z][\w.]*+)(?![^<>]*+(?<=/)>)"
    r"|(?m:^)[ \t>]*+(?:(?:[-*+]|\d++[.)]) ++)?(?P<fence>`{3,}+(?![^`\n]*+`)|~{3,}+)|`[^`\n]++`"
)
_CODE_COMPONENTS = ("codeblock", "code", "tex", "math", "mermaid")
# What never closes is searched to the end. After this many, the file is no MDX that compiles, and the rest is text.
MOST_UNCLOSED = 8


class Scanner:
    """For one text."""

    def __init__(self, text: str) -> None:
        self._text, self._failures = text, 0

    def end_of(self, start: int) -> int:
        """Of the tag or the expression that begins there; 0 if none does."""
        if self._failures > MOST_UNCLOSED:
            return 0
        if self._text.startswith("{", start):
            end = _expression_end(self._text, start)
        elif self._text.startswith("<!--", start):
            end = (found := self._text.find("-->", start)) >= 0 and found + len("-->")
        elif name := _NAME.match(self._text, start):
            position = max((end for _, _, end in _attributes(self._text, name.end())), default=name.end())
            if closing := _TAG_END.match(self._text, position):
                return closing.end()
            if position - start < 200 and not self._text[position : position + 200].lstrip().startswith(("=", "{")):
                return 0
            end = 0
        else:
            return 0
        self._failures += not end
        return end


def component_ends(text: str) -> dict[int, int]:
    """Where each element with a capital ends, by its start. Tags in code do not count."""
    ends, starts, fence = {}, defaultdict[str, list[int]](list), ""
    for found in _TAG_OR_CODE.finditer(text):
        pace()
        if fence:
            fence = "" if (found["fence"] or "").startswith(fence) else fence
        elif found["fence"]:
            fence = found["fence"]
        elif found["start"]:
            starts[found["start"]].append(found.start())
        elif opened := starts.get(found["end"]):
            ends[opened.pop()] = found.end()
    return ends


def as_token(tag: str) -> Token:
    """As HTML's rules see it. A component that shows code counts as `pre`."""
    if not (name := _NAME.match(tag)):
        return Token("void", 0, "!", raw=tag)
    attributes = {
        key.lower().replace("classname", "class"): tag[start:end].strip("\"'")
        for key, start, end in _attributes(tag, name.end())
        if key in ("translate", "class", "className")
    }
    kind: Kind = "end" if name[1] else "void" if tag.endswith("/>") else "start"
    is_code = name[2].lower() in _CODE_COMPONENTS
    return Token(kind, 0, "pre" if is_code else name[2].lower(), attributes or None, tag)


def prose_strings(tag: str) -> Iterator[tuple[int, int, bool]]:
    """The span of each, with its quotes, and whether it is JavaScript's, as in `values={[{label: 'Apple'}]}`."""
    name = _NAME.match(tag)
    for key, start, end in _attributes(tag, name.end()) if name else ():
        if not tag.startswith("{", start):
            spans = [(start, end, False)] if key in _READ else []
        elif key in _READ and (only := _ONLY_STRING.fullmatch(tag, start, end)):
            spans = [(*only.span(1), True)]
        else:
            spans = [(*found.span(1), True) for found in _PROPERTY.finditer(tag, start, end)]
        yield from (span for span in spans if has_letters(tag[span[0] : span[1]]))


def has_unread_prose(markup: str) -> bool:
    """Whether an expression in it has an element with words, as in `{open && <p>We are open.</p>}`."""
    return "{" in markup and bool(_ELEMENT_TEXT.search(markup)) and not markup.startswith(("{/*", "{`", "<!--"))


def has_prose(mdx: str) -> bool:
    return any(each.search(mdx) for each in (_LINE_OF_PROSE, _READ_ATTRIBUTE, _ELEMENT_TEXT))


def _attributes(text: str, position: int) -> Iterator[tuple[str, int, int]]:
    """Each one's name, and the span of its value."""
    while found := _ATTRIBUTE.match(text, position):
        pace()
        start, position = found.span(2) if found[2] else (found.end(), found.end())
        if not found[2] and text.startswith("{", start) and not (position := _expression_end(text, start)):
            yield "", start, start
            return
        yield found[1] or "", start, position


def _expression_end(text: str, start: int) -> int:
    depth = 0
    for found in _SCRIPT.finditer(text, start):
        pace()
        depth += (found[0] == "{") - (found[0] == "}")
        if not depth:
            return found.end()
    return 0
