"""Updates of CSV, and of a string catalog."""

import json

import pytest

from tests.translation.updating.shouting import Pair
from wordgate.core.errors import BadInputError

TABLE = "id,text,price\n1,Red door,5\n2,Old lamp,6\n3,Big gate,7\n4,Low chair,8\n"
LIST = "Red door\nOld lamp\nBig gate\nLow chair\n"


def test_edits_stay_with_their_cells_as_rows_and_columns_move():
    pair = Pair("csv", TABLE).edit("OLD LAMP", '"Lampe, alt"').edit("BIG GATE", "Tor").edit("text", "Inhalt")
    pair.update("id,price,text\n9,1,Long table\n4,8,Low chair\n2,60,Old lamp\n3,7,Wide gate\n")
    assert pair.output == 'id,price,Inhalt\n9,1,LONG TABLE\n4,8,LOW CHAIR\n2,60,"Lampe, alt"\n3,7,WIDE GATE\n'
    assert (pair.sent, [(each.line, each.text) for each in pair.remarks]) == (["Long table", "Wide gate"], [(4, "Tor")])
    assert pair.change("2,60,Old lamp\n", "").reported == ["Lampe, alt"]


def test_edits_follow_their_texts_when_rows_are_numbered_anew():
    pair = Pair("csv", "id,text\n1,Red door\n2,Old lamp\n").edit("RED DOOR", "Tür")
    pair.update("id,text\n1,Big gate\n2,Red door\n3,Old lamp\n")
    assert (pair.output, pair.sent, pair.remarks) == ("id,text\n1,BIG GATE\n2,Tür\n3,OLD LAMP\n", ["Big gate"], [])


def test_peoples_rows_columns_and_deletions_are_kept_from_a_sorted_output_with_another_separator():
    pair = Pair("csv", TABLE)
    pair.output = "id;text;price;note\n4;Stuhl;8,00;ok\n7;Eigenes;1;\n1;RED DOOR;5;\n3;;7;\n"
    pair.change("Red door", "Blue door")
    assert pair.output == 'id,text,price,note\n1,BLUE DOOR,5,\n3,,7,\n4,Stuhl,"8,00",ok\n7,Eigenes,1,\n'
    assert (pair.sent, pair.remarks) == (["Blue door"], [])
    [remark] = pair.change("Old lamp", "New lamp").remarks
    assert ("\n2,NEW LAMP,6,\n" in pair.output, "is back" in remark.message) == (True, True)


def test_rows_without_ids_are_known_by_their_text():
    pair = Pair("csv", LIST).edit("OLD LAMP", "Lampe").update("Low chair\nLong table\nOld lamp\nRed door\n")
    assert (pair.output, pair.sent, pair.remarks) == ("LOW CHAIR\nLONG TABLE\nLampe\nRED DOOR\n", ["Long table"], [])


def test_a_table_is_adopted_by_its_ids():
    pair = Pair("csv", TABLE).adopt("id,text,price\n2,Lampe,6\n1,Tür,5\n3,Big gate,7\n")
    assert pair.output == "id,text,price\n1,Tür,5\n2,Lampe,6\n3,BIG GATE,7\n4,LOW CHAIR,8\n"
    assert pair.change("Old lamp", "New lamp").reported == ["Lampe"]
    with pytest.raises(BadInputError, match="cannot be paired"):
        Pair("csv", LIST).adopt("Rote Tür\nAlte Lampe\n")


def test_the_targets_column_follows_its_original():
    pair = Pair("csv", "key,en,de\na,Red door,\nb,Old lamp,\nc,Big gate,Tor\nd,Low chair\n")
    pair.edit("OLD LAMP", "Lampe").edit("LOW CHAIR", "Stuhl")
    pair.update("key,de,en\ne,,12\nd,,High chair\nb,,Old lamp\na,,Red door\nc,Tor,Big gate\n")
    assert (
        pair.output
        == "key,de,en\ne,12,12\nd,HIGH CHAIR,High chair\nb,Lampe,Old lamp\na,RED DOOR,Red door\nc,Tor,Big gate\n"
    )
    assert (pair.sent, pair.reported) == (["High chair"], ["Stuhl"])


def test_a_partly_filled_column_is_adopted():
    pair = Pair("csv", "key,en,de\na,Red door,\nb,Old lamp,\n").adopt("key,en,de\na,Red door,Tür\nb,Old lamp,\n")
    assert (pair.output, pair.sent) == ("key,en,de\na,Red door,Tür\nb,Old lamp,OLD LAMP\n", ["Old lamp"])


def test_a_catalog_translates_a_changed_string_again_and_leaves_other_languages():
    def unit(text):
        return {"stringUnit": {"state": "translated", "value": text}}

    strings = {key: {"localizations": {"en": unit(f"The {key}"), "fr": unit("Le mot")}} for key in ("a", "b", "c")}
    pair = Pair("xcstrings", json.dumps({"sourceLanguage": "en", "strings": strings}, indent=2))
    pair.edit("THE A", "Das A").edit("THE B", "Das B").edit("The b", "A new b").edit("The c", "A new c")
    pair.update(pair.output)
    values = {
        language: [each["localizations"][language]["stringUnit"]["value"] for each in strings.values()]
        for strings in [json.loads(pair.output)["strings"]]
        for language in ("de", "fr")
    }
    assert values == {"de": ["Das A", "A NEW B", "A NEW C"], "fr": ["Le mot"] * 3}
    assert (pair.sent, ["Das B" in each for each in pair.reported]) == (["A new b", "A new c"], [True])
    assert "Das A" in pair.edit("The a", "A new a").update(pair.output).reported[0]
