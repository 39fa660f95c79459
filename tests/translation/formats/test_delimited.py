import codecs
import csv
import io
import json
import re

import pytest

from tests.support.rewriting import read_file, rewrite
from wordgate.core.errors import BadInputError
from wordgate.core.settings import Settings
from wordgate.store.jobs.records import Order
from wordgate.translation.documents import FileOptions
from wordgate.translation.formats.delimited.table import CsvReader
from wordgate.translation.formats.limits import Budget
from wordgate.translation.request import Options

SHOP = 'id,Title,price,Notes\r\n007,Red door,"1,50",Open it\r\n008,"Blue door",2\r\n\r\n009,Red door,3,N/A,\r\n'


def chosen(*columns):
    return FileOptions(columns=columns)


@pytest.mark.parametrize(
    ("name", "marked"),
    [
        ("a.csv", 'id,text\r\n007,«Go on»\r\n008,"«Stop, ""now""\nand sit»"\r\n\r\n009\r\n010,«Run»,,\r\n'),
        ("a.csv", "id;text;price\n1;«Red, big door»;1,50\n2;«Lamp»;2,50"),
        ("a.csv", "sep=|\nid|text\n1|«One, two; three»\n"),
        ("a.csv", "Our price list,,\nFor the spring,,\n,,\nsku,name,price\nA-1,«Red door»,5\nA-2,«Lamp»,6\n"),
        ("a.csv", "1,«Red door»\r2,«Lamp»\r"),
        ("a.csv", ",label\n0,«Red door»\n1,«Lamp»\n"),
        ("a.csv", "«Open the door»\n«Stay; or go»\n«Sit down»\n"),
        ("a.csv", 'id, text\n1, "«Go, now»"\n'),
        ("a.csv", "text,price\n«Lamp»,ask\n«Door»,2\n«Gate»,3\n"),
        ("a.csv", "key,en\nopen,«Open»\nsave-as,«Save as»\n"),
        ("a.csv", "key,en,es,fr\nopen,«Open»,Abrir,Ouvrir\n"),
        ("a.csv", "Key,German (de),English (en)\nopen,Öffnen,Open\n"),
        ("a.csv", "id,title_en,title_fr,body_en-US,body_pt-BR\n1,«Door»,Porte,«Red»,Vermelha\n"),
        ("a.csv", "id,name,name_fr,Reply to\n1,«Door»,Porte,«The desk»\n"),
        ("a.csv", "source,target\nDoor,Tür\n"),
        ("a.csv", "id,de\n1,«Door»\n"),
        ("a.csv", "Title,Status,Type,Kind\n«Door»,active,«Garden gate»,simple\n«Lamp»,draft,«Light»,variable\n"),
        ("a.csv", "Title,Shown\n«Door»,web\n«Lamp»,shop\n«Gate»,web\n«Mat»,web\n"),
        ("a.csv", "id,word\n1,«red»\n2,«blue»\n3,«red»\n4,«red»\n"),
        ("a.csv", "id,Status\n1,«It has left our store»\n"),
        ("a.csv", "Name,E-mail,City,Remark\nAnn Lee,a@b.org,Bath,«Call her back»\n"),
        ("a.csv", 'id,text\n1,=IF(a;b)\n2,"=a word"\n3,«- a point»\n'),
        ("a.tsv", 'id\ttext\n1\t«"Yes" she said, twice»\n2\t«A 5" nail»\n3\t"«Two\nlines»"\n'),
    ],
)
def test_only_prose_changes(name, marked):
    source, pieces = marked.replace("«", "").replace("»", ""), marked.replace("»", "«").split("«")
    assert rewrite(name, source) == "".join(each.upper() if i % 2 else each for i, each in enumerate(pieces))
    assert rewrite(name, source, str) == source


@pytest.mark.parametrize("translation", ['a, "b"', "a;b", '"a', "a\tb", "a\nb", "=1+1", " @SUM(A1)", "-1+1", "+a|b"])
@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
def test_a_translation_stays_one_field_of_text(name, separator, translation):
    written = rewrite(name, "id,text,n\n1,+ Go on,2\n".replace(",", separator), lambda _: translation)
    _, (first, text, last) = csv.reader(io.StringIO(written), delimiter=separator)
    assert (first, last, text.lstrip("'").split()) == ("1", "2", translation.split())
    assert text.lstrip()[0] not in "=+-@"


def test_what_excel_knew_the_encoding_of_gets_a_byte_order_mark():
    expected = codecs.BOM_UTF8 + rewrite("a.csv", SHOP).encode()
    assert [rewrite("a.csv", SHOP.encode(each)) for each in ("utf-8-sig", "utf-16")] == [expected] * 2
    file = CsvReader("de", Budget()).read("id,n\n1,5 €".encode("cp1252"), "cp1252", Settings())
    assert file.write("") == "id,n\n1,5 €".encode("utf-8-sig")


@pytest.mark.parametrize(
    ("target", "marked"),
    [
        ("de", "key,en,de,note\r\na,Open,«OPEN»,On a button\r\nb,Shut,Zu,\r\nc,42,«42»,\r\nd,,,\r\n"),
        ("de", 'de;en\n«"GO; NOW"»;"Go; now"\n\n;\n«RUN»;Run'),
        ("de", "key,en,fr,de\na,Open«,,OPEN»\nb,Shut,«,SHUT»\nc,Go,Va«,GO»"),
        ("de", "English (en),German (de)\nOpen it,«OPEN IT»\nShut it,«SHUT IT»\n"),
        ("de", "id,title_en,body,title_de,body_de\n1,Door,It is red«,DOOR,IT IS RED»\n2,,Red«,,RED»\n"),
        ("de", "source,target\nDoor,«DOOR»\nGate,Tor\n"),
        ("de", "key,text,de-DE\na,Door,«DOOR»\n"),
        ("de", "key,en,de,comment\na,OK,«OK»,It is on the main button\n"),
        ("pt-BR", "en,pt-PT,Portuguese (Brazil)\nDoor,,«DOOR»\n"),
        ("zh", "en,zh-Hant,zh-Hans\nDoor,,«DOOR»\n"),
        ("en-GB", "key,en-US,en-GB\na,Color,«COLOR»\n"),
        ("id", "id,en,id\n1,Door,«DOOR»\n"),
    ],
)
def test_the_empty_cells_of_the_targets_column_are_filled(target, marked):
    assert rewrite("a.csv", re.sub("«.*?»", "", marked), target=target) == re.sub("[«»]", "", marked)


def test_a_chosen_column_fills_the_targets_unless_it_is_that():
    table = "en,fr,de\nDoor,Porte,\nGate,Portail,Gate\n"
    assert rewrite("a.csv", table, options=chosen("fr")) == table.replace("Porte,", "Porte,PORTE")
    assert rewrite("a.csv", table, options=chosen("de")) == table.replace(",Gate", ",GATE")
    assert rewrite("a.csv", "text,de\nDoor,\nGate,-", options=chosen("1")) == "text,de\nDoor,DOOR\nGate,-"
    [warning] = read_file("a.csv", table.encode()).warnings
    assert "cells of 3 (de) were filled, from 1 (en)." in warning.message


def test_other_languages_columns_are_named():
    [warning] = read_file("a.csv", b"en,fr\nOpen,Ouvrir\n").warnings
    assert "were left: 2 (fr). These were translated where they stand: 1 (en)." in warning.message


def test_columns_are_chosen_by_heading_or_number():
    expected = SHOP.replace("Open it", "OPEN IT")
    assert [rewrite("a.csv", SHOP, options=chosen(each)) for each in ("NOTES ", "4", "D")] == [expected] * 3
    with pytest.raises(BadInputError, match=r"'5x'.*1 \(id\), 2 \(Title\), 3 \(price\), 4 \(Notes\)\."):
        read_file("a.csv", SHOP.encode(), options=chosen("title", "5x"))


def test_a_repeated_text_counts_once_and_the_answer_says_what_was_left():
    file = read_file("a.csv", SHOP.encode())
    assert [(each.text, *each.location.values()) for each in file.document] == [
        ("Red door", 2, 2),
        ("Open it", 2, 4),
        ("Blue door", 3, 2),
    ]
    assert [(each.code, "1 (id), 3 (price)." in each.message) for each in file.warnings] == [("columns_left", True)]
    assert [each.code for each in read_file("a.csv", b"Apple,Fruit\nLeek,Vegetable").warnings] == ["header_kept"]


def test_a_quote_that_is_never_closed_is_refused():
    with pytest.raises(BadInputError, match="line 3"):
        read_file("a.csv", b'id,text\n1,Go\n2,"Stop\n3,Sit\n')


@pytest.mark.parametrize("columns", ["title", '["Title", 1]', '"title", 3'])
def test_the_route_takes_columns_and_a_glossary(echo, columns):
    response = echo.upload("a.csv", SHOP, columns=columns, glossary='{"Red door": "Tür, rot", "Open it": "Auf"}')
    assert response.text == SHOP.replace("Red door", '"Tür, rot"')


def test_an_option_that_the_format_has_no_use_for_gets_a_warning(echo):
    def unused(name):
        warnings = echo.upload(name, SHOP, columns="2", bilingual="true", details="true").json["warnings"]
        return [each["message"].split()[2] for each in warnings if each["code"] == "option_not_used"]

    assert (unused("a.txt"), unused("a.csv")) == (["columns", "bilingual"], ["bilingual"])
    assert echo.upload("a.csv", SHOP, columns="[true]").json["code"] == "invalid_field"


def test_a_stored_order_has_the_options_only_if_they_are_set():
    order = Order.of(Options("en", "de", file=FileOptions(("a", "2"), True)), None)
    assert Order.load(order.dump()).as_options(None).file == FileOptions(["a", "2"], True)
    assert "file" not in json.loads(Order.of(Options("en", "de"), None).dump())["options"]
