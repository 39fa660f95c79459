"""MDX, and what MkDocs Material and Docusaurus add to Markdown."""

import pytest
import yaml

from tests.support.rewriting import prose, read_file, rewrite
from tests.translation.formats.samples import check_marked, unmarked
from tests.translation.updating.shouting import Pair
from wordgate.translation.formats.markdown import titles

MKDOCS = """\
---
title: ⟦Getting started⟧ # shown in the tab
description: "⟦All you need⟧"
sidebar_label: ⟦Start⟧
slug: getting-started
---

# ⟦Guide⟧

[TOC]

## ⟦Install⟧ { #setup .wide }

!!! warning inline end "⟦Be *careful*⟧"
    ⟦Back up first.⟧

    ??? note "⟦Why⟧"

        ⟦Disks fail.⟧

            make backup

=== "⟦On a laptop⟧"

    ```md
    !!! note "Code"
    ```

===+ "⟦On a server⟧"
    - ⟦Log in.⟧

::: pkg.Client
    options:
      show_source: false
      members: [open, close]

/// warning | ⟦Mind the gap⟧
    attrs: {class: wide}
⟦It is deep.⟧
///

--8<-- "includes/the notice.md"

--8<--
first file.md
--8<--

⟦Press⟧ ++ctrl+alt+del++ ⟦and⟧ [⟦sign up⟧](a.md){ .md-button target=_blank } ⟦with⟧ ==⟦care⟧==.[^1]
{: .lead #first }

⟦See⟧ [⟦the client⟧][pkg.Client].

⟦Ferry⟧

:   ⟦A boat.⟧

    ⟦It is slow.⟧

[^1]: ⟦A note.⟧

    ⟦Its second paragraph.⟧

<figure markdown="span">
  ![⟦A map⟧](the-map.png){ width="300" }
  <figcaption>⟦The bay⟧</figcaption>
</figure>

| ⟦Size⟧ { .wide } |
|-|

*[HTML]: ⟦Hyper Text Markup Language⟧
*[CSS]: ⟦Cascading Style Sheets⟧
"""
MDX = """\
import Tabs from '@theme/Tabs';

export const Note = ({children}) => <p>{children}</p>;

{/* A comment,

in two paragraphs */}

## ⟦Install⟧ {/* #setup */}

:::tip[⟦A *good* idea⟧]{.wide}
⟦Do it now.⟧
:::

:::note ⟦Old style⟧

⟦It works.⟧

:::

<Tabs groupId="fruit" values={[{label: '⟦Green apple⟧', value: 'apple'}]}>
  <TabItem value="apple" label="⟦Apple⟧" default>⟦This is an apple.⟧</TabItem>
  <TabItem
    value="pear"
    label={"⟦Pear⟧"}
    onClick={() => a > b}>
      ⟦This is a⟧ <Mark color={{a: '}'}} title="⟦Ripe⟧">⟦pear⟧</Mark> ⟦of⟧ {props.size > 1 ? "big" : "small"} ⟦size⟧.
      </TabItem>
  <TabItem value="plum">

      ```js
      const plum = <b>ripe</b>;
      ```

      - ⟦Pick it.⟧
  </TabItem>
</Tabs>

<CodeBlock language="sh">
  make all
</CodeBlock>

<details>
  <summary>⟦More⟧</summary>
  <>⟦Nothing more.⟧</>
</details>
"""
TITLES = """\
⟦See⟧ [⟦the map⟧](a.md "⟦A large map⟧"){ .wide } ⟦or⟧ [⟦this⟧][one].

![](<the bay.png> '⟦The bay⟧')

```py title="⟦Sorting a list⟧" linenums="1"
first = a | b

second = 2
```

- ~~~{ .sh title='⟦Output⟧' }
  done
  ~~~

[one]: a.md "⟦The first⟧"

> [two]: <b.md>
>   (⟦The second⟧)

⟦It is⟧ {--⟦very⟧--} {++⟦*quite* good⟧++} ⟦for⟧ {==⟦us⟧==}.

⟦We like⟧ {~~⟦cats⟧~>⟦dogs⟧~~}.

⟦It rains.⟧{>> ⟦Is that so?⟧ <<}

## ⟦A long heading⟧ { #long data-toc-label="⟦Short⟧" }

⟦Mind⟧ :material-alert:{ title="⟦A warning⟧" } ⟦this.⟧

{++⟦A new paragraph.⟧

⟦And another.⟧++}

<Tabs>
  <TabItem value="apple" label="⟦Apple⟧">

    ⟦This is an apple⟧ {props.size}.

    ```html
    </Tabs>
    ```

  </TabItem>
</Tabs>

<Card
  title="⟦Pears⟧"
  style={{color: 'green'}}
/>

⟦Then run:⟧

    make all
"""
PAGES = [("a.md", MKDOCS), ("a.mdx", MDX), ("a.md", TITLES), ("a.md", MDX)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "marked"), PAGES, ids=["mkdocs", "mdx", "titles", "mdx in md"])
def test_only_prose_changes(name, marked, line_end):
    check_marked(name, marked.replace("\n", line_end))


@pytest.mark.parametrize(
    ("name", "content", "word", "expected"),
    [
        ("a.mdx", "Go", "a < b {c}", "a \\< b \\{c\\}"),
        ("a.mdx", "Go", "import goods", "&#105;mport goods"),
        ("a.mdx", '<A label="Go" />', 'a "b"', '<A label="a &quot;b&quot;" />'),
        ("a.mdx", "<A label={'Go'} />", "l'a\\", "<A label={'l\\'a\\\\'} />"),
        ("a.md", ":::tip[Go]", "a] b", ":::tip[a\\] b]"),
        ("a.md", "Go", "!!! note", "&#33;!! note"),
        ("a.md", '[a](b "Go \\"on\\"")', "c\\\n", '[a](b "c&#92;  &#34;on&#34;")'),
        ("a.md", "[a]: b (Go\n  on)", "(c)", "[a]: b (&#40;c&#41; on)"),
        ("a.md", '|[a](b "Go")|\n|-|', "c|d", '|[a](b "c\\|d")|\n|-|'),
        ("a.md", '```sh title="Go"\n```', '"a" `b`', "```sh title=\"'a' ’b’\"\n```"),
        ("a.md", "{>>Go<<}", "a <<} b", "{>>a <<\\} b<<}"),
        ("a.md", "# Go", "a {#b}", "# a \\{#b\\}"),
    ],
)
def test_what_a_model_writes_stays_text(name, content, word, expected):
    assert rewrite(name, content, lambda text: text.replace("Go", word)) == expected


@pytest.mark.parametrize("value", ["Go on", "'Go on'", ">-\n  Go\n  on", "Go\n  on", "\n  Go on"])
@pytest.mark.parametrize("word", ['Los: "jetzt" #1', "no", "- a"])
def test_front_matter_stays_yaml(value, word):
    written = rewrite("a.md", f"---\ntitle: {value}\nid: a\n---\n", lambda text: text.replace("Go on", word))
    assert yaml.safe_load(written.strip("-\n")) == {"title": word, "id": "a"}


def test_attributes_move_with_their_element():
    def reverse(text):
        return " ".join(reversed(text.split()))

    assert rewrite("a.md", "See [it](a){ .b } and `c`{ #d } now", reverse) == "now `c`{ #d } and [it](a){ .b } See"


def test_sections_keep_the_names_that_each_site_gives_them():
    page = "# Top\n\n## Café & [tea](a)\n\n## Use\n\n## Use\n\n## Own {#mine}\n\n## API\n"
    links = "[1](#cafe-tea) [2](#use) [3](#use_1) [4](#mine) [5](#api)\n\n"
    assert rewrite("a.md", links + page).split("\n\n")[1:] == [
        "# TOP",
        '## <a id="café--tea"></a><a id="cafe-tea"></a>CAFÉ & [TEA](a)',
        '## <a id="use"></a>USE',
        '## <a id="use-1"></a><a id="use_1"></a>USE',
        "## OWN {#mine}",
        "## API\n",
    ]


def test_prose_in_an_expression_is_named():
    page = "Hello\n\n{open && <p>We are open.</p>}\n"
    (warning,) = read_file("a.mdx", page.encode()).warnings
    assert (warning.code, "line 3" in warning.message, prose("a.mdx", page)) == ("text_in_expression", True, ["Hello"])


@pytest.mark.parametrize(("name", "marked"), PAGES[:3], ids=["mkdocs", "mdx", "titles"])
def test_each_passage_is_updated_by_itself(name, marked):
    pair = Pair(name[2:], unmarked(marked) + "\nThe end.\n\n## API\n\n## Use\n\n## Use\n").edit("THE END.", "Schluss.")
    for count in range(1, marked.count("⟦") + 1):
        source = unmarked(marked.replace("⟦", "⟦new ", count)) + "\nThe end.\n\n## API\n\n## Use\n\n## Use\n"
        pair.update(source)
        assert pair.remarks == []
        assert 1 <= len(pair.sent) <= 2
        assert pair.output == pair.translate(source).replace("THE END.", "Schluss.")
    pair.update(source + "\n[1](#use-2)\n\n## Use\n")
    assert pair.output.endswith('\n\n## <a id="use-2"></a><a id="use_2"></a>USE\n')
    assert pair.change("## API\n\n", "").remarks == []


def test_a_page_goes_through_the_route_with_a_glossary(echo):
    page = '<Tab label="Ferry">\n  The Ferry is late.\n</Tab>\n'
    response = echo.upload("a.mdx", page, glossary='{"Ferry": "Fähre"}')
    assert response.text == page.replace("Ferry", "Fähre")


def test_an_element_that_has_a_line_to_itself_keeps_it():
    page = "<details>\n<summary>More</summary>\nHidden text\nis here.\n</details>\n"
    assert rewrite("a.mdx", page) == "<details>\n<summary>MORE</summary>\nHIDDEN TEXT IS HERE.\n</details>\n"


@pytest.mark.parametrize(
    "marked",
    [
        "⟦Take⟧ \\(a_b + cost\\), \\(\\frac{one}{two}\\) ⟦or⟧ \\(f(x)\\).\n",
        "⟦Take it⟧ \\(⟦if it is⟧ a_b\\) \\(⟦optional⟧\\) \\(⟦if so⟧\\) \\[⟦draft⟧\\].\n",
        "\\[\ncost = price\n- discount\n\\]\n\n⟦Then:⟧\n\n\\[ cost = \\alpha \\]\n",
        "!!! note\n    $$\n    cost = price\n\n    + tax\n    $$\n\n    ⟦Done.⟧\n",
        "\\begin{align}\ncost &= price \\\\\ntax\n\\end{align}\n\n⟦Done.⟧\n",
        "- $$\n\n⟦Dear.⟧\n\n- $$\n",
    ],
)
def test_tex_is_left_and_words_in_escaped_brackets_are_not(marked):
    check_marked("a.md", marked)


@pytest.mark.parametrize(
    ("source", "is_named"),
    [
        ("Go {open && <b>We are open</b>} now.", True),
        ("Go <Tip body={<p>Some words</p>} /> now.", True),
        ('```mdx-code-block\n<TabItem value="a" label="Apple pie">\n```', True),
        ("```mdx-code-block\nSome words.\n```", True),
        ("```mdx-code-block\nimport Tabs from '@theme/Tabs';\n\n</Tabs>\n```", False),
        ("Go {count} and `{a && <b>code</b>}` now.", False),
    ],
)
def test_prose_that_is_left_in_script_is_named(source, is_named):
    warnings = read_file("a.mdx", f"Hi.\n\n{source}\n".encode()).warnings
    assert [each.message[-7:] for each in warnings] == ["line 3."] * is_named


@pytest.mark.parametrize("name", ["std::vector", "my_list.size"])
def test_a_name_from_code_ends_where_a_script_without_spaces_begins(name):
    assert prose("a.md", f"{name}是一个容器，请使用{name}。") == ["是一个容器，请使用。"]


@pytest.mark.parametrize(
    "title", ["main.py", "src/pages", ".env", "Dockerfile", "Python", "useState", "bash", "npm install", "ls -l", "f()"]
)
def test_a_fence_that_is_named_for_a_file_or_code_is_left(title):
    assert prose("a.md", f'```python title="{title}"\ncode\n```\n') == []


@pytest.mark.parametrize(
    "source",
    [
        "[//]: # (A comment)",
        '![](a.png ":size=50")',
        '![](a.png "the_bay.png")',
        '<div translate="no">\n\n[a](b "Some words")\n\n```sh title="Some words"\n```\n\n</div>',
        "<Aside>\n\n    make all\n",
        "{--flag}",
    ],
)
def test_what_only_looks_like_a_title_a_component_or_a_change_is_left(source):
    assert prose("a.md", source) == []


def test_a_comment_and_replaced_words_are_no_part_of_the_sentence():
    assert prose("a.md", "We like {~~cats~>dogs~~}{>>Why?<<} a lot.") == ["cats", "Why?", "We like dogs a lot."]


def test_an_update_does_not_repeat_a_title_that_an_earlier_release_copied(monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(titles, "_is_prose", lambda _: False)
        pair = Pair("md", '```py title="Sort it"\nx = 1\n```\n\n[a]: a.md "The first"\n[b]: b.md\n\nThe end.\n')
    pair.change("The end", "An end")
    assert (pair.output, pair.remarks) == (pair.translate(pair.source), [])
