"""Updates of keyed strings: what is particular to each format."""

import json
from itertools import count

import pytest
import yaml

from tests.translation.updating.shouting import Pair
from wordgate.core.errors import BadInputError
from wordgate.translation.updating.digests import line_digests

ANDROID = """<?xml version="1.0" encoding="utf-8"?>
<!-- Licence -->
<resources>
    <string name="app" translatable="false">Ferry</string>
    <!-- On the café's door -->
    <string name="open">Open now</string>
    <string name="shut">Closed today</string>
    <plurals name="boats">
        <item quantity="one">%d boat</item>
        <item quantity="other">%d boats</item>
    </plurals>
    <string-array name="days">
        <item>First day</item>
        <item>Second day</item>
    </string-array>
</resources>
"""
RAILS = """# Header
en:
  defaults: &defaults
    save: Save it # a verb
    leave: Leave it
  form:
    <<: *defaults
    help: |
      First line.
      Second line.
  boats:
    one: One boat
    other: "%{count} boats"
  days: [First day, Second day]
  steps:
  - title: Go aboard
    body: Mind the gap
  - title: Sit down
"""
XLIFF = """<xliff version="1.2">
  <file original="a" source-language="en">
    <body>
      <trans-unit id="1">
        <source>Open now</source>
        <note>On the door</note>
      </trans-unit>
    </body>
  </file>
  <file original="b" source-language="en">
    <body>
      <group id="g">
        <trans-unit id="1">
          <source>Open now</source>
        </trans-unit>
      </group>
      <trans-unit id="2">
        <source>Closed today</source>
      </trans-unit>
    </body>
  </file>
</xliff>
"""
XLIFF_2 = """<xliff version="2.0" srcLang="en">
  <file id="f">
    <unit id="1">
      <segment><source>Open now</source></segment>
    </unit>
    <unit id="2">
      <segment><source>Closed today</source></segment>
    </unit>
  </file>
</xliff>
"""
RESX = """<root>
  <resheader name="version"><value>2.0</value></resheader>
  <data name="Open"><value>Open now</value><comment>On the door</comment></data>
  <data name="Shut"><value>Closed today</value></data>
</root>
"""
STRINGS = '/* On the door */\n"open" = "Open now";\n\n/* At night */\n"shut" = "Closed today"; // short\n'
PROPERTIES = "# On the door\nopen = Open \\\n  now\n\n# At night\nshut = Closed today\n"
SOURCES = {
    "xml": ANDROID,
    "yml": RAILS + "  open: Open now\n  shut: Closed today\n",
    "xlf": XLIFF,
    "xliff": XLIFF_2,
    "resx": RESX,
    "strings": STRINGS,
    "properties": PROPERTIES,
}
each_format = pytest.mark.parametrize("suffix", SOURCES)


@each_format
def test_without_edits_an_update_gives_what_a_translation_would(suffix):
    pair = Pair(suffix, SOURCES[suffix], "ru").change("Closed today", "Closed for good")
    assert (pair.sent, pair.remarks) == (["Closed for good"], [])
    assert pair.output == pair.translate(pair.source)


@each_format
def test_an_edit_follows_a_renamed_key_and_is_reported_when_its_source_changes(suffix):
    pair = Pair(suffix, SOURCES[suffix]).edit("CLOSED TODAY", "Ruhetag")
    source = pair.source.replace("shut", "gone").replace("Shut", "Gone").replace('id="2"', 'id="7"')
    assert (pair.update(source).sent, pair.remarks) == ([], [])
    assert pair.output == pair.translate(source).replace("CLOSED TODAY", "Ruhetag")
    [text] = pair.change("Closed today", "Closed for good").reported
    assert "Ruhetag" in text


@each_format
def test_an_unknown_output_is_adopted_and_what_it_lacks_is_translated(suffix):
    pair = Pair(suffix, SOURCES[suffix])
    whole = pair.output.replace("OPEN NOW", "Offen")
    assert (pair.adopt(whole + "\n").output, pair.sent, pair.remarks) == (whole + "\n", [], [])
    assert (pair.adopt(whole.replace("CLOSED TODAY", "")).output, pair.sent) == (whole, ["Closed today"])
    assert "Offen" in pair.change("Open ", "Ajar ").reported[0]


def test_android_keeps_further_plural_forms_comments_and_namespaces():
    pair = Pair("xml", ANDROID, "ru").edit('"few">%d BOATS', '"few">%d лодки').edit("SECOND DAY", "Вторник")
    pair.edit("<resources>", '<resources xmlns:t="tools">').edit('"open">', '"open" t:ignore="Typos">')
    pair.edit('<string name="shut">', '<!-- Ask Olga -->\n    <string name="shut">')
    expected = pair.output.replace("<item>FIRST", "<item>EVE</item>\n        <item>FIRST").replace("door", "gate")
    pair.update(ANDROID.replace("<item>First", "<item>Eve</item>\n        <item>First").replace("door", "gate"))
    assert (pair.output, pair.sent, pair.remarks) == (expected, ["Eve"], [])
    assert "лодки" in pair.change("%d boats", "%d ships").reported[0]
    assert pair.change('<string name="shut">Closed today</string>', "").reported == ["<!-- Ask Olga -->"]


def test_a_list_that_a_person_has_shortened_is_one_value():
    pair = Pair("xml", ANDROID).edit("<item>FIRST DAY</item>", "").change("Open now", "Ajar")
    assert ("FIRST" in pair.output, pair.sent) == (False, ["Ajar"])
    pair.change("Second day", "Last day")
    assert (pair.sent, ["SECOND DAY" in each for each in pair.reported]) == (["First day", "Last day"], [True])


def test_a_deleted_entry_stays_away_with_its_comment_until_its_source_changes():
    pair = Pair("strings", STRINGS).edit('/* On the door */\n"open" = "OPEN NOW";\n\n', "").change("today", "now")
    assert pair.output == '/* At night */\n"shut" = "CLOSED NOW"; // short\n'
    [remark] = pair.change("Open now", "Ajar").remarks
    assert '"open" = "AJAR";' in pair.output
    assert "deleted" in remark.message


def test_xliff_keeps_each_files_edit_with_its_state_and_notes():
    pair = Pair("xlf", XLIFF).edit('"needs-review-translation" state-qualifier="mt-suggestion">OPEN NOW', '"final">Auf')
    pair.edit("<note>", '<note from="Olga">Short</note>\n        <note>').edit('language="de"', 'language="de-DE"')
    expected = pair.output.replace("the door", "the gate").replace('"2"', '"2" maxwidth="9"')
    pair.update(XLIFF.replace("the door", "the gate").replace('"2"', '"2" maxwidth="9"'))
    assert (pair.output, pair.sent, pair.remarks) == (expected, [], [])
    [text] = pair.change("Open now", "Ajar").reported
    assert all(each in text for each in ("Olga", "final", "Auf"))


def test_xliff_2_gains_and_loses_the_sources_notes():
    noted = XLIFF_2.replace("<segment>", "<notes><note>Door</note></notes><segment>", 1)
    pair = Pair("xliff", XLIFF_2).edit("OPEN NOW", "Auf")
    before = pair.output
    assert "".join(pair.update(noted).output.split()).count("<notes><note>Door</note></notes><segment") == 1
    assert pair.update(XLIFF_2).output == before


def test_an_adopted_xliff_target_of_another_source_is_replaced():
    pair = Pair("xlf", XLIFF)
    pair.adopt(pair.output.replace("Closed today", "Closed once").replace("CLOSED TODAY", "Einmal zu"))
    assert (pair.sent, ["Einmal zu" in each for each in pair.reported]) == (["Closed today"], [True])


def test_yaml_keeps_edits_of_any_shape_in_an_output_with_another_indent():
    pair = Pair("yml", RAILS, "ru")
    data = yaml.safe_load(pair.output.replace("<<: *defaults", "own: {deep: Своё}"))["ru"]
    data["boats"]["few"], data["defaults"]["save"], data["form"]["help"] = "лодки", "Раз\n\nДва", "слово " * 30
    data["steps"][0]["body"], data["extra"] = "Осторожно", {"deep": ["один"]}
    pair.output = yaml.dump({"ru-RU": data}, indent=4, allow_unicode=True)
    pair.change("Sit down", "Stand up")
    data["steps"][1]["title"] = "STAND UP"
    assert (yaml.safe_load(pair.output), pair.sent, pair.remarks) == ({"ru-RU": data}, ["Stand up"], [])


def test_yaml_drops_a_parent_whose_entries_are_all_deleted_and_updates_within_brackets():
    pair = Pair("yml", "en:\n  a:\n    b: Open now\n  c: {d: Shut now, e: Go on}\n").edit("  a:\n    b: OPEN NOW\n", "")
    pair.edit("d: SHUT NOW", "x: Mein").change("Go on}", "Go on, f: Stop it}")
    assert yaml.safe_load(pair.output) == {"de": {"c": {"x": "Mein", "e": "GO ON", "f": "STOP IT"}}}


def test_a_repeated_key_is_known_by_its_turn():
    pair = Pair("properties", "a=One boat\na=Two boats\n").edit("ONE BOAT", "Ein Boot").change("Two", "Ten")
    assert (pair.output, pair.sent) == ("a=Ein Boot\na=TEN BOATS\n", ["Ten boats"])


@pytest.mark.parametrize("output", ["de:\n", "de:\n  a: ~\n", "de:\n  a:\n"])
def test_an_empty_rails_file_is_filled(output):
    assert Pair("yml", "en:\n  a: Old lamp\n").adopt(output).output == "de:\n  a: OLD LAMP\n"


def test_a_yaml_value_that_moves_into_braces_is_quoted():
    pair = Pair("yml", "a: Old lamp\n").edit("OLD LAMP", "Lampe, alt").update("{a: Old lamp}\n")
    assert yaml.safe_load(pair.output) == {"a": "Lampe, alt"}


def test_a_persons_note_in_an_xliff_header_is_reported():
    pair = Pair("xlf", XLIFF).edit("<body>", "<header><note>Mine</note></header><body>")
    assert pair.change("Closed", "Shut").reported == ["<note>Mine</note>"]


@pytest.mark.parametrize(
    ("suffix", "old", "new", "lost"),
    [
        ("xlf", "<body>", '<header><tool tool-id="a>b"/></header><body>', '<tool tool-id="a>b"/>'),
        ("xlf", "<body>", "<header><note><![CDATA[<b>]]></note></header><body>", "<note><![CDATA[<b>]]></note>"),
        ("xlf", '<group id="g">', '<group id="g" translate="no">', '<group id="g" translate="no">'),
        ("xlf", 'source-language="en"', 'source-language="en-GB"', "source-language=en-GB"),
        ("xlf", "</body>", "<?mine yes?></body>", "<?mine yes?>"),
        ("xml", "</string-array>", "<?mine?></string-array>", "<?mine?>"),
        ("xml", "</resources>", "Ask Olga</resources>", "Ask Olga"),
    ],
)
def test_markup_outside_the_entries_is_reported(suffix, old, new, lost):
    pair = Pair(suffix, XLIFF if suffix == "xlf" else ANDROID).edit(old, new)
    assert pair.change("Closed", "Shut").reported == [lost]


def test_the_sources_own_markup_changes_with_no_report():
    pair = Pair(
        "xlf", XLIFF.replace("<body>", '<header><tool tool-id="1"/></header><body>').replace('"a"', '"a" date="1"')
    )
    assert pair.update(pair.source.replace('id="1"/', 'id="2"/').replace('date="1"', 'date="2"')).remarks == []


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        ("xlf", "CLOSED TODAY</target>", "CLOSED TODAY</target><alt-trans><target>Mine</target></alt-trans>"),
        ("xlf", "CLOSED TODAY</target>", "CLOSED TODAY</target><!-- Mine -->"),
        ("xlf", "CLOSED TODAY</target>", 'CLOSED TODAY</target><checked by="Mine"/>'),
        ("xlf", ">CLOSED TODAY", ' phase-name="Mine">CLOSED TODAY'),
        ("xml", '"shut"', '"shut" description="Mine"'),
    ],
)
def test_what_people_put_inside_a_replaced_entry_is_reported(suffix, old, new):
    pair = Pair(suffix, XLIFF if suffix == "xlf" else ANDROID).edit(old, new)
    assert ["Mine" in each for each in pair.change("Closed", "Shut").reported] == [True]


def test_comments_inside_what_changes_its_text_or_shape_are_reported():
    pair = Pair("yml", RAILS).edit("ONE BOAT", "ONE BOAT # Mine")
    assert ["Mine" in each for each in pair.change("One boat", "A boat").reported] == [True]
    pair = Pair("yml", "a:\n  b: Go\n").edit("  b:", "  # Mine\n  b:")
    assert pair.update("a: Stay\n").reported == ["# Mine"]


def test_a_unit_after_the_end_of_its_file_is_refused():
    with pytest.raises(BadInputError, match="in no <file>"):
        Pair("xlf", XLIFF).edit("</xliff>", "<trans-unit><source/></trans-unit></xliff>").change("Closed", "Shut")


def test_a_note_beside_an_empty_target_is_reported_on_adoption():
    pair = Pair("xlf", XLIFF).adopt(XLIFF.replace("today</source>", "today</source><target/><note>Mine</note>"))
    assert ["Mine" in each for each in pair.reported] == [True]


def test_a_comment_is_kept_though_its_digest_is_that_of_an_attribute():
    source = ANDROID.replace("<plurals", "".join(f'<string name="k{i}">Go</string>' for i in range(300)) + "<plurals")
    taken = {line_digests([f"name=k{i}"]) for i in range(300)}
    comment = next(each for i in count() if line_digests([each := f"<!-- {i} -->"]) in taken)
    assert comment in Pair("xml", source).edit("<plurals", f"{comment}<plurals").change("Closed", "Shut").output


def test_text_typed_into_a_catalogs_new_string_is_kept():
    def catalog(value):
        german = {"de": {"stringUnit": {"state": "new", "value": value}}}
        return json.dumps({"sourceLanguage": "en", "strings": {"Open": {"localizations": german}}})

    copied, typed = (Pair("xcstrings", catalog(each)).adopt(catalog(each)) for each in ("Open", "Auf"))
    assert ('"OPEN"' in copied.output, typed.output) == (True, catalog("Auf"))
