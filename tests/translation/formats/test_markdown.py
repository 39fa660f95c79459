"""Markdown."""

import pytest

from tests.support.rewriting import prose, rewrite
from tests.translation.formats.samples import check_marked


@pytest.mark.parametrize(
    ("name", "marked"),
    [
        ("a.md", '⟦See⟧ <span translate="no">Acme *Co* <b translate="yes">⟦the shop⟧</b> Ltd</span> ⟦now⟧'),
        ("a.md", '⟦See⟧ <span translate="no">Acme <span>*Co*</span> [Ltd](a) ![Inc](b)</span> ⟦now⟧'),
        (
            "a.md",
            '<div translate="no">\n\nAcme <b translate="yes">⟦shop⟧</b>\n\n<div translate="yes">\n\n⟦Hello⟧\n\n'
            '</div>\n\nLtd\n\n<p translate="yes">⟦Yes⟧</p>\n</div>\n<p>⟦After⟧</p>\n\n⟦End⟧',
        ),
        (
            "a.md",
            "import Tabs from '@theme/Tabs';\nimport {\n  One,\n\n  Two\n} from './a'\n\nimport './a.css'\n\n"
            "export const Box = () => {\n  let a = 1\n\n  return a\n}\n\nexport default Layout\n\n⟦Hello⟧",
        ),
        ("a.md", "⟦import duties are high⟧\n\n⟦export default settings from the menu⟧\n\n⟦import goods from China⟧"),
        ("a.md", "<span>\n⟦Press *Save* now.⟧\n</span>\n\n- <a href=x>\n  <b>⟦Go⟧</b>\n  </a>\n\n<i>\n⟦Go⟧</i>"),
        ("a.md", "---\n⟦Read this first.⟧\n\n⟦Note: it is new⟧\n\n---\n⟦Go⟧"),
        ("a.md", "---\n\n⟦Note: back up first.⟧\n\n⟦Then go on.⟧\n\n---\n"),
        ("a.md", "---\n\n# ⟦Setup⟧\n\n⟦Note: back up first.⟧\n\n---\n"),
        ("a.md", "---\nTitle: A day out.\nLast updated: today\nTags:\n- one\n---\n⟦Go⟧"),
        ("a.md", '---\nauthor: "A long\nday."\n---\n⟦Go⟧'),
        ("a.md", "+++\n[menu]\nTitle = 'Home.'\n+++\n⟦Go⟧"),
        ("a.md", "⟦Go⟧ | ⟦On⟧\n:- | -:\n⟦Short⟧\n⟦a⟧ | ⟦b⟧ | unseen\n# ⟦End⟧\n![⟦A⟧](a(b(c))d '⟦A title⟧')"),
    ],
)
def test_only_prose_changes(name, marked):
    check_marked(name, marked)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.md", "> The *train\n> is* late.", ["The train is late."]),
    ],
)
def test_what_makes_one_passage(name, content, expected):
    assert prose(name, content) == expected


@pytest.mark.parametrize(
    ("name", "content", "word", "expected"),
    [
        ("a.md", "Go", "1. Mai", "1\\. Mai"),
        ("a.md", "Go", "*a* [b](c) <i>", "\\*a\\* \\[b\\](c) \\<i>"),
        ("a.md", "**Go**을", '"가"', '<strong>"가"</strong>을'),
        ("a.md", "[Go]\n\n[go]: /x", "Los", "[Los][Go]\n\n[go]: /x"),
        ("a.md", "| Go |\n|-|", "a|b", "| a\\|b |\n|-|"),
        ("a.md", "# Go\n[x](#go)", "Los", '# <a id="go"></a>Los\n[x](#go)'),
    ],
)
def test_what_a_model_writes_stays_text(name, content, word, expected):
    assert rewrite(name, content, lambda text: text.replace("Go", word)) == expected


@pytest.mark.parametrize(
    ("name", "content", "status", "reason"),
    [
        ("a.md", ">" * 30 + " deep", 400, "nested"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_bad_file_is_refused(tiny, name, content, status, reason):
    response = tiny.upload(name, content)
    assert (response.status_code, reason in response.json["error"]) == (status, True), response.json


def test_the_branches_of_a_plural_keep_their_braces(echo):
    text = "You have {n, plural, one {# file} other {# files}}.\n\n{n, plural, one {One door} other {# doors}}\n"
    written = echo.translate(text, format="markdown", glossary={"files": "Dateien", "doors": "Türen"})
    assert ("\\" in written, "# Dateien" in written, "# Türen}}" in written) == (False, True, True)
