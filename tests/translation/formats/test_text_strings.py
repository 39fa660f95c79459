"""Apple's strings and string catalogs, YAML and Java's properties."""

import json
import plistlib

import pytest
import yaml

from tests.support import judges
from tests.support.rewriting import prose, read_file, rewrite
from wordgate.core.errors import BadInputError
from wordgate.translation.documents import Passage


def backwards(text):
    return " ".join(reversed(text.upper().split(" ")))


def xcode(strings):
    root = {"sourceLanguage": "en", "strings": strings, "version": "1.0"}
    return json.dumps(root, indent=2, separators=(",", " : "), sort_keys=True, ensure_ascii=False)


def unit(value, state="translated"):
    return {"stringUnit": {"state": state, "value": value}}


def plural(state="translated", **forms):
    return {"variations": {"plural": {name: unit(text, state) for name, text in forms.items()}}}


def codes(name, source, target="de"):
    return [each.code for each in read_file(name, source.encode(), target).warnings]


STRINGS = '/* "a" = "b"; */\n"k" = "caf\\U00e9 \\"x\\" %1$@";\nbare = word; // c\n"Key alone";\n"n" = "%d";\n'
RAILS = """\
# café 😀
en:
  base: &base
    hello: Hello dear %{name} # kept
    quoted: !!str &q 'It''s here'
  copy:
    <<: *base
    list: [one thing, *q, 3, true, ~]
    order:
    - :year
  literal: |+ # kept
    first line

  folded: >-
    one two
    three

    four
  date:
    formats:
      long: "%B %-d, %Y"
  number:
    currency:
      format:
        unit: usd
---
- other words
"""


@pytest.mark.parametrize(
    ("name", "source"),
    [("a.strings", STRINGS), ("a.yml", RAILS), ("a.properties", "é = caf\\u00e9 é\\\n  b {0,choice,0#a|1#b}\r\n")],
)
def test_what_is_not_translated_comes_back_the_same(name, source):
    assert rewrite(name, source, str, "en") == source


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_strings(encoding):
    assert rewrite("a.strings", STRINGS.encode(encoding), backwards).decode() == (
        '/* "a" = "b"; */\n"k" = "%1$@ \\"X\\" CAFÉ";\nbare = "WORD"; // c\n"Key alone" = "ALONE KEY";\n"n" = "%d";\n'
    )


def test_a_percent_sign_is_doubled_only_in_a_format():
    source = 'a = "%lld of ^[%@ item](inflect: true)"; b = "half";'
    translated = rewrite("a.strings", source, lambda text: text.upper() + " 5%")
    assert translated == 'a = "%lld OF ^[%@ ITEM](inflect: true) 5%%"; b = "HALF 5%";'


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.strings", plistlib.dumps({"a": "b"}, fmt=plistlib.FMT_BINARY), "binary property list"),
        ("a.strings", b'\n"a" = "b"\n"c" = "d";', "Line 2 lacks ';'"),
        ("a.strings", b'"a" = "b;', "never ends"),
        ("a.xcstrings", b"{}", "not a string catalog"),
        ("a.yml", b"a: b\nc: d: e", "line 2"),
        ("a.yml", b"en: {a: b}\nfr: {a: c}", "several languages"),
        ("a.properties", b"\na=C:\\users", "Line 2 has"),
    ],
)
def test_a_bad_file_is_explained(name, data, cause):
    with pytest.raises(BadInputError, match=cause):
        read_file(name, data)


@pytest.mark.parametrize(
    "typed",
    [unit("Auf", "new"), plural("new", one="", other="Auf"), {"stringSet": {"state": "new", "values": ["Auf"]}}],
)
def test_a_catalog_keeps_and_names_text_that_is_marked_as_new(typed):
    catalog = xcode({"Open": {"localizations": {"de": typed}}})
    [warning] = read_file("a.xcstrings", catalog.encode()).warnings
    assert (rewrite("a.xcstrings", catalog), warning.code) == (catalog, "targets_kept")
    assert warning.message.endswith(": Open.")


def test_a_catalog_gains_the_target_in_xcodes_layout():
    def catalog(is_done):
        def added(localization):
            return {"zh-Hans": localization} if is_done else {}

        def counted(sentence, forms):
            return {**sentence, "substitutions": {"n": {"argNum": 1, "formatSpecifier": "lld", **forms}}}

        new, phrases = "needs_review", {"stringSet": {"state": "new", "values": ["Open ${app}"]}}
        localizations = {
            "Only key": added(unit("KEY ONLY", new)),
            "between": {"en": unit("a b"), "zu": unit("c"), **added(unit("B A", new))},
            "device": {
                "en": {"variations": {"device": {"mac": unit("Click")}}},
                **added({"variations": {"device": {"mac": unit("CLICK", new)}}}),
            },
            "done": {"zh-Hans": unit("好")},
            "new": {"zh-Hans": unit("NEW", new) if is_done else unit("", "new")},
            "siri": {"en": phrases, **added({"stringSet": {"state": new, "values": ["${app} OPEN"]}})},
            "sub": {
                "en": counted(unit("Has %1$#@n@"), plural(zero="none", one="%arg file", other="%arg files")),
                **added(counted(unit("%1$#@n@ HAS", new), plural(new, zero="NONE", other="FILES %arg"))),
            },
        }
        strings = {key: {"localizations": each} if each else {} for key, each in localizations.items()}
        return xcode(strings | {"fixed": {"shouldTranslate": False}, "old": {"extractionState": "stale"}})

    assert rewrite("a.xcstrings", catalog(False), backwards, "zh") == catalog(True)


def test_a_catalog_gets_the_targets_plural_forms():
    source = xcode({"k": {"localizations": {"en": plural(one="One file", other="%lld files")}}})
    russian = json.loads(rewrite("a.xcstrings", source, target="ru"))["strings"]["k"]["localizations"]["ru"]
    assert russian == plural("needs_review", **dict.fromkeys(["one", "few", "many", "other"], "%lld FILES"))
    assert codes("a.xcstrings", source, "ru") == ["plural_forms_added"]


@pytest.mark.parametrize("new_line", ["\n", "\r\n"])
def test_yaml_keeps_all_but_its_prose(new_line):
    expected = RAILS
    for old, new in {
        "en:": "pt-BR:",
        "Hello dear": "HELLO DEAR",
        "It''s here": "IT''S HERE",
        "one thing": "ONE THING",
        "first line": "FIRST LINE",
        "one two\n    three\n\n    four": "ONE TWO THREE\n\n    FOUR",
        "other words": "OTHER WORDS",
    }.items():
        expected = expected.replace(old, new)
    assert rewrite("a.yml", RAILS.replace("\n", new_line), target="pt-BR") == expected.replace("\n", new_line)


SAID = [
    "no",
    "1.0",
    "a: b",
    "a #b",
    "*a",
    "%a",
    'it\'s "so"',
    "a, b]",
    "a\nb\n\n c\nd",
    "a\\b",
    "- a",
    ":a",
    "é😀 " * 40 + "a",
]


@pytest.mark.parametrize("said", SAID)
def test_what_the_model_writes_stays_a_yaml_string(said):
    source = "a: w\nb: 'w'\nc: \"w\"\nd: [w]\ne: |-\n  w\nf: >-\n  w\ng:\n- >2-\n   w\n"
    loaded = yaml.safe_load(rewrite("a.yml", source, lambda _: said))
    assert loaded == {**dict.fromkeys("abcef", said), "d": [said], "g": [said]}


@pytest.mark.parametrize(
    "forms",
    [
        "\n    zero: None\n    one: One file # c\n    other: '%{count} files'",
        "\n    other: |-\n      %{count} files\n    zero: None\n    one: One file # c",
        " {zero: None, one: One file, other: '%{count} files'}",
    ],
)
@pytest.mark.parametrize(("target", "categories"), [("ru", "one few many other"), ("ja", "other")])
def test_rails_plurals_get_the_targets_forms(forms, target, categories):
    loaded = yaml.safe_load(rewrite("a.yml", f"en:\n  n:{forms}\n  z: end\n", target=target))
    assert loaded == {
        target: {"n": {"zero": "NONE", **dict.fromkeys(categories.split(), "%{count} FILES")}, "z": "END"}
    }


def test_norwegian_is_not_false_and_html_is_escaped():
    translated = rewrite(
        "a.yml", "en:\n  a_html: w\n  b_html: <b>w</b>\n", lambda text: text.replace("w", "x & y"), "no"
    )
    assert yaml.safe_load(translated) == {"no": {"a_html": "x &amp; y", "b_html": "<b>x &amp; y</b>"}}


def test_symfonys_intervals_stay_before_their_forms():
    translated = rewrite("a.yml", "a: '{0} No pears|]0,Inf[ %count% pears'", str.upper)
    assert translated == "a: '{0} NO PEARS|]0,Inf[ %count% PEARS'"


def test_a_percent_sign_is_doubled_for_string_format():
    assert rewrite("a.properties", "a=%,d on %1$tB\nb=x", lambda text: text + " 5%") == "a=%,d on %1$tB 5%%\nb=x 5%"


def test_aliases_are_not_expanded():
    source = "a0: &a0 [word]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
    assert prose("a.yml", source) == ["word"]


def test_what_is_left_is_named():
    assert codes("a.yml", "a: Yes") == codes("a.properties", "a={0,choice,word}") == ["values_not_translated"]


def test_latin_1_is_read_and_written_as_escapes():
    assert rewrite("a.properties", "clé=café\n".encode("latin-1")) == b"cl\\u00E9=CAF\\u00C9\n"


def test_each_branch_of_a_choice_is_a_whole_sentence():
    assert prose("a.properties", "a=There {0,choice,0#isn''t any|1<are {0}}.") == ["There isn't any.", "There are {0}."]


@pytest.mark.parametrize(
    ("name", "source", "key"),
    [
        ("a.strings", '\n"k" = "The cart";', "k"),
        ("a.xcstrings", '{"sourceLanguage": "en", "strings":\n{"The cart": {}}}', "The cart"),
        ("a.yml", "en:\n  k: [The cart]", "k[0]"),
        ("a.properties", "\nk The cart", "k"),
    ],
)
def test_locations_and_glossaries(echo, name, source, key):
    passages = [each for each in read_file(name, source.encode()).document if isinstance(each, Passage)]
    assert [each.location for each in passages] == [{"key": key, "line": 2}]
    assert "The Korb" in echo.upload(name, source, glossary=json.dumps({"cart": "Korb"})).text


JAVA = """
import java.io.*;
import java.util.*;
public class Load {
    public static void main(String[] files) throws Exception {
        Properties latin = new Properties(), utf8 = new Properties();
        latin.load(new FileInputStream(files[0]));
        utf8.load(new InputStreamReader(new FileInputStream(files[0]), "UTF-8"));
        if (!latin.equals(utf8)) throw new Error("The encodings disagree");
        for (String key : latin.stringPropertyNames()) {
            String text = latin.getProperty(key);
            if (key.startsWith("m")) text = java.text.MessageFormat.format(text, 2, 0);
            System.out.println(HexFormat.of().formatHex((key + "=" + text).getBytes("UTF-8")));
        }
    }
}
"""


@pytest.mark.judged
def test_java_loads_and_formats_what_the_model_said(tmp_path):
    said = ["l'été 😀", " =a\\b\nc", ": #1 | <2 '", "a { b", "}'{"]
    shapes = {
        "p{}=@": "@",
        "p{}\\:b @\\\n   \\u0020\\ud83d\\ude00": "@ 😀",
        "m{} : @ '' {0} '{1}'": "@ ' 2 {1}",
        "m{}b=@ {0,choice,0#-|1<{0} ''''}": "@ 2 '",
        "m{}c={1,choice,0#@|1#-}": "@",
        "m{}d={1,choice,0#@|1#-} @ {0,choice,0#-|1<{0} @}": "@ @ 2 @",
    }
    lines = [shape.replace("{}", str(i)).replace("@", f"w{i}") for i in range(len(said)) for shape in shapes]

    def model(text):
        for i, words in enumerate(said):
            text = text.replace(f"w{i}", words)
        return text

    (tmp_path / "a.properties").write_bytes(rewrite("a.properties", "\n".join(["# é\\", *lines]).encode(), model))
    (tmp_path / "Load.java").write_text(JAVA)
    output = judges.run("java", "Load.java", "a.properties", cwd=tmp_path)
    values = [bytes.fromhex(line).decode().partition("=")[2] for line in output.split()]
    assert sorted(values) == sorted(result.replace("@", words) for words in said for result in shapes.values())


def test_an_expression_keeps_its_dollar_from_the_model():
    assert prose("a.properties", "a=Under ${inclusive ? 'or at ' : ''}{value} now\n") == ["Under  now"]


def test_the_names_of_days_and_months_in_rails_are_the_targets_own():
    source = "en:\n  date:\n    abbr_day_names: [Sun, Mon]\n    month_names:\n    -\n    - January\n    - 'February'\n"
    assert yaml.safe_load(rewrite("en.yml", source))["de"]["date"] == {
        "abbr_day_names": ["So.", "Mo."],
        "month_names": [None, "Januar", "Februar"],
    }


def test_the_names_of_days_are_in_the_script_of_the_targets_region():
    assert "週日" in rewrite("en.yml", "en:\n  date:\n    abbr_day_names: [Sun]\n", target="zh-TW")


def test_the_ids_in_hugos_list_stay():
    source = "- id: home\n  translation: Start here\n- id: more\n  translation: Read on\n"
    assert rewrite("en.yaml", source) == source.replace("Start here", "START HERE").replace("Read on", "READ ON")
