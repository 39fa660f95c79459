"""Files that the tests of several formats use, and the checks that every format gets."""

import io

import docx

from tests.support.helpers import HOUSE
from tests.support.rewriting import rewrite

TEXT = HOUSE["src_text"]
TIMES = "00:00:01,000 --> 00:00:02,000"
VTT_TIMES = TIMES.replace(",", ".")
DASHED = VTT_TIMES.replace("-->", "-")
PO = f"""# A comment
msgid ""
msgstr ""
"Language: \\n"
"Content-Type: text/plain; charset=CHARSET\\n"

#: main.c:1
msgid "{TEXT}"
msgstr ""

msgctxt "verb"
msgid "Open"
msgstr "Aufmachen"

#, c-format
msgctxt "count"
msgid "One file"
msgid_plural "%d files are \\"open\\".\\n"
msgstr[0] ""
msgstr[1] ""

#~ msgid "Old"
#~ msgstr ""
""".replace('"One file"', '"One file is open.\\n"')

# What is prose is in ⟦ ⟧.
MARKED = [
    ("a.html", "<!DOCTYPE html><title>⟦Home⟧</title><P class=x>⟦Open the ⟧<b id='a'>⟦red⟧</b>⟦ door.⟧</P>\n"),
    ("a.html", "<script>if (a<b) go()</script><style>p {x: y}</style><p>⟦Run ⟧<code>make <i>it</i></code><!-- a -->"),
    ("a.html", '<div translate="No"><p>Acme<p>Two</div><p class="a notranslate">Acme<p>⟦Yes ⟧<a translate=no>Go</a>'),
    (
        "a.html",
        """<p title='⟦A hint⟧'>⟦See ⟧<img src=red alt="⟦A red door⟧" data-title="no">⟦ now⟧<br>⟦Then⟧</p>""",
    ),
    (
        "a.html",
        "<p>⟦You⟧&nbsp;&amp; ⟦I say⟧ &lt; {{ a > b }} https://example.com/?a=1&amp;b=c</p><pre>a\n b</pre><!-- open",
    ),
    ("a.md", "---\ntitle: ⟦Home⟧\n---\n# ⟦Home⟧ #\n\n⟦Title⟧\n===\n\n```sh\nmake it\n```\n\n    code it\n"),
    ("a.md", '⟦Use⟧ `a b`, **⟦b⟧ _⟦it⟧_** [⟦to⟧](<a b> "⟦t⟧") ![⟦alt⟧](x.png) <http://a.b/c> \\* &copy; ~~⟦no⟧~~'),
    (
        "a.md",
        "- [x] ⟦Go⟧\n  1. ⟦On⟧  \n     ⟦line⟧\\\n     ⟦last⟧\n\n> [!NOTE]\n> ⟦Mind⟧ $a_b*c*$ ⟦it⟧[^one] :tada:\n",
    ),
    (
        "a.md",
        "| ⟦One⟧ | ⟦Two⟧ |\n|---|:-:|\n| `a\\|b` ⟦or⟧ | ⟦One⟧<br>⟦two⟧ |\n\n[⟦Docs⟧][d]\n\n[d]: "
        "http://a.b/c '⟦Docs⟧'\n",
    ),
    (
        "a.md",
        '<p align="center">\n  <img alt="⟦Logo⟧"> ⟦Hello⟧\n</p>\n\n⟦Press⟧ <kbd>Enter</kbd> <img alt="⟦Key⟧">.\r\n',
    ),
    (
        "a.srt",
        f"1\n{TIMES} X1:4\n{{\\an8}}<i>⟦Hello⟧</i>\n\n2\n{TIMES}\n- ⟦Yes⟧\n- ⟦No⟧\n\n3\n{TIMES}\n\n4\n{TIMES}\n1999\n",
    ),
    (
        "a.vtt",
        f"WEBVTT\n\nNOTE no\n\nSTYLE\n::cue {{}}\n\nid\n{VTT_TIMES} line:0\n<v Jo>⟦You⟧ &amp; <c.red>⟦me⟧</c>\n",
    ),
    (
        "a.json",
        '{\n\t"open": "⟦Open⟧ \\"{name}\\"",  "n": [1.50, null, "⟦Two⟧"], "@open": {"note": "a note"}, "z": "⟦Z z⟧"}',
    ),
    ("a.vtt", f"WEBVTT\n\n{VTT_TIMES}\n \n⟦the train is late⟧\n \nid\n{VTT_TIMES}\n⟦Yes⟧"),
    ("a.md", "--- \n# a note\ntitle: ⟦Home⟧\n...\n⟦Term⟧\n: ⟦meaning⟧\n\n[^1]: ⟦Short⟧\n[^2]: ⟦The house.⟧\n"),
    (
        "a.md",
        '!!! note\n\n    ⟦The house⟧ [[Wiki]]\n\n> <p>⟦Hello⟧</p>\n\n<div translate="no">\n\nAcme\n\n</div>\n\n⟦Yes⟧',
    ),
    ("a.html", '<p>⟦Hello⟧ <?php echo $a->b; ?> &own; &#123;</p><textarea placeholder="⟦Write⟧">mine</textarea>'),
    ("a.txt", "⟦One⟧\r\n\r\n  ⟦two⟧ %s\n"),
]


def unmarked(marked, change=str):
    first, *rest = marked.split("⟦")
    return first + "".join(change(text) + after for text, _, after in (part.partition("⟧") for part in rest))


def word_document(*paragraphs):
    document = docx.Document()
    for runs in paragraphs:
        paragraph = document.add_paragraph()
        for text in runs:
            paragraph.add_run(text.strip("*")).bold = text.startswith("*")
    document.add_table(1, 1).cell(0, 0).text = document.sections[0].header.paragraphs[0].text = TEXT
    document.save(file := io.BytesIO())
    return file.getvalue()


def runs_of(content):
    return [
        [(run.text, run.bold) for run in each.runs if run.text]
        for each in docx.Document(io.BytesIO(content)).paragraphs
    ]


def check_marked(name, marked):
    """A stand-in translator that shouts shows exactly what is taken for prose."""
    assert rewrite(name, unmarked(marked)) == unmarked(marked, str.upper)
    assert rewrite(name, unmarked(marked), str) == unmarked(marked)
    check_as_people_save_it(name, unmarked(marked))


def check_as_people_save_it(name, content):
    content = content.replace("\r\n", "\n")
    clean = rewrite(name, content.encode())
    for encoding in ("utf-8-sig", "utf-16", "utf-32"):
        assert rewrite(name.upper(), content.encode(encoding)) == clean
    assert rewrite(name, content.replace("\n", "\r\n").encode()) == clean.replace(b"\n", b"\r\n")
