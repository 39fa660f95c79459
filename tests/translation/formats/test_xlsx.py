import io
import re
import zipfile
from html import escape

import openpyxl
import pytest
import xlsxwriter

from loadtest.chaos.reader_samples import check_xml
from loadtest.chaos.samples.sheets import SHEET, SPREADSHEET, relationships, workbook_file
from tests.support.judges import libreoffice
from tests.support.rewriting import read_file, rewrite
from wordgate.core.errors import BadInputError
from wordgate.translation.documents import FileOptions

STATUSES = ["Paid", "Overdue", "paid", "Waiting"]
ITEMS = ["Red door", "Lamp", "Light", "Blue chair"]
FORMULAS = [
    'COUNTIF(Orders!B2:B5,"Paid")',
    'SUMIF(Orders!B2:B5,"Over*",Orders!C2:C5)',
    'VLOOKUP("Red door",Orders!A2:C5,3,FALSE)',
    "VLOOKUP(C1,Orders!A2:C5,3,FALSE)",
    "SUM(Sales[Amount])",
    "COUNTIF(Statuses,C2)",
    "LEN(C4)",
    'COUNTIF(Orders!D2:D5,"*"&C5&"*")',
]


def change(text):
    """Other words, of another length, in another order. Two come out alike."""
    if text in ("Lamp", "Light"):
        return "Leuchte"
    return re.sub("[A-Za-z]+(?: [A-Za-z]+)*", lambda found: " ".join(f"{w}ü" for w in found[0].split()[::-1]), text)


def part(content, name):
    xml = zipfile.ZipFile(io.BytesIO(content)).read(name)
    check_xml(xml)
    return xml.decode()


def opened(content, **options):
    return openpyxl.load_workbook(io.BytesIO(content), **options)


def translated(content, change=change, **options):
    """With the warnings, some of which come only when it is written."""
    file = read_file("a.xlsx", content, **options)
    for passage in file.document:
        passage.render(change(passage.text))
    return file.write(""), file.warnings


def row_of(*cells):
    """A text, or `=` and a formula."""
    return "<row>{}</row>".format(
        "".join(
            f'<c t="str"><f>{escape(each[1:])}</f></c>'
            if each.startswith("=")
            else f'<c t="inlineStr"><is><t>{escape(each)}</t></is></c>'
            for each in cells
        )
    )


@pytest.fixture(scope="module")
def orders():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet, sums, bold = book.add_worksheet("Orders"), book.add_worksheet("Sums"), book.add_format({"bold": True})
        rows = list(zip(ITEMS, STATUSES, [1, 20, 300, 4000], ["Very late", "Fine", "A bit late", "007"], strict=True))
        columns = [{"header": name} for name in ("Item name", "Status", "Amount", "Remark")]
        columns[0]["total_string"] = "In all"
        sheet.add_table("A1:D6", {"name": "Sales", "data": rows, "columns": columns, "total_row": True})
        book.define_name("Statuses", "=Orders!$B$2:$B$5")
        sums.write_column("A1", [f"={each}" for each in FORMULAS])
        sums.write_column("C1", ["Light", "Waiting", "Seven up"])
        sums.write_formula("C4", "=C3", None, "Seven up")
        sums.write("C5", "late")
        sums.write_formula("D1", "=Orders!A5", None, "Blue chair")
        sums.write_formula("D2", '=Orders!A5&": "&Orders!C5', None, "Blue chair: 4000")
        sums.write_rich_string("E1", "Open the ", bold, "big gate", " today")
        sums.write("E2", "One\rtwo")
        sums.write_comment("E1", "Ann:\nCheck this", {"author": "Ann"})
        sums.data_validation("F1", {"validate": "any", "input_title": "Your age", "input_message": "Type it"})
        sums.write_url("F2", "https://a.org/", string="Our site", tip="Click here")
        sums.set_header("&LSales && costs&C&14Page &P of &N")
        sums.insert_textbox("H1", "Read me")
        sums.insert_button("H20", {"caption": "Press"})
        sums.data_validation("F3", {"validate": "list", "source": ["Big", "Small"]})
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"name": "Units sold", "categories": "=Orders!$A$2:$A$5", "values": "=Orders!$C$2:$C$5"})
        chart.set_title({"name": "Best items"})
        sums.insert_chart("H9", chart)
    return file.getvalue()


def test_a_workbook_in_which_nothing_changes_comes_back_the_same(orders):
    assert rewrite("a.xlsx", orders, str) == orders


def test_text_is_translated_wherever_it_stands(orders):
    written = rewrite("a.xlsx", orders, change)
    sums = opened(written, rich_text=True)["Sums"]
    assert [(str(run), hasattr(run, "font") and run.font.b) for run in sums["E1"].value] == [
        ("theü Openü ", False),
        ("gateü bigü", True),
        (" todayü", False),
    ]
    assert "Oneü_x000D_twoü<" in part(written, "xl/sharedStrings.xml")
    assert sums["E1"].comment.text == "Ann:\nthisü Checkü"
    validation, _ = sums.data_validations.dataValidation
    assert (validation.promptTitle, validation.prompt) == ("ageü Yourü", "itü Typeü")
    assert (sums["F2"].hyperlink.tooltip, sums["F2"].hyperlink.target) == ("hereü Clickü", "https://a.org/")
    assert escape("&LSalesü && costsü&C&14Pageü &P ofü &N") in part(written, "xl/worksheets/sheet2.xml")
    assert "meü Readü" in part(written, "xl/drawings/drawing1.xml")
    chart = part(written, "xl/charts/chart1.xml")
    assert [each in chart for each in ("itemsü Bestü", "soldü Unitsü", "chairü Blueü", "Red door")] == [True] * 4


def test_a_table_follows_its_header_and_results_follow_their_cells(orders):
    book = opened(rewrite("a.xlsx", orders, change), data_only=True)
    header, columns = [cell.value for cell in book["Orders"][1]], book["Orders"].tables["Sales"].tableColumns
    assert header == [each.name for each in columns] == ["nameü Itemü", "Statusü", "Amount", "Remarkü"]
    assert book["Orders"]["A6"].value == columns[0].totalsRowLabel == "allü Inü"
    assert [book["Sums"][cell].value for cell in ("D1", "D2")] == ["chairü Blueü", "chairü Blueü: 4000"]


def test_what_formulas_need_is_kept_with_a_located_warning(orders):
    written, warnings = translated(orders)
    kept = {each.source: each.location for each in warnings if each.code == "kept_for_formulas"}
    named, spelt = {"Amount", "Red door", "Paid", "paid", "Overdue"}, {"Seven up", "late", "Very late", "A bit late"}
    assert set(kept) == {*named, *spelt, "Fine", "Light"}
    assert kept["Overdue"] == {"sheet": "Orders", "cell": "B3"}
    assert [cell.value for cell in opened(written)["Orders"]["A"]][2:4] == ["Leuchte", "Light"]


def test_what_is_not_translated_is_named(orders):
    warnings = {each.code: each for each in read_file("a.xlsx", orders).warnings}
    assert set(warnings) == {"kept_for_formulas", "text_in_formula", "sheet_names_kept", "controls_kept"}
    assert (warnings["text_in_formula"].source, warnings["text_in_formula"].location["cell"]) == ("Big,Small", "F3")
    assert "Orders, Sums" in warnings["sheet_names_kept"].message


@pytest.mark.judged
def test_libreoffice_calculates_the_same_results(orders, tmp_path):
    def converted(contents, folder):
        files = [tmp_path / f"{number}.xlsx" for number in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            file.write_bytes(content)
        return libreoffice(files, "xlsx", tmp_path / folder)

    def without_results(content):
        opened(content).save(file := io.BytesIO())
        return file.getvalue()

    (saved,) = converted([without_results(orders)], "saved")
    outputs = [rewrite("a.xlsx", each, change, target) for each, target in ((orders, "de"), (saved, "ar"))]
    for content in converted([*map(without_results, outputs), outputs[1]], "calculated"):
        sums = opened(content, data_only=True)["Sums"]
        assert [cell.value for cell in sums["A"]][: len(FORMULAS)] == [2, 20, 1, 300, 4321, 1, 8, 2]
        assert sums["D2"].value == "chairü Blueü: 4000"
    assert sums.sheet_view.rightToLeft


def rule(kind, formula, more=""):
    content = f'<cfRule type="{kind}" {more}><formula>{formula}</formula></cfRule>'
    return f'<conditionalFormatting sqref="A1:B1">{content}</conditionalFormatting>'


@pytest.mark.parametrize(
    ("use", "kept"),
    [
        ('=IF(Z1>1,"Paid",A1)', ""),
        ('=IF(A1="paid",B1)', "A"),
        ('=SUM(COUNTIF(1:1,{"Paid","Too late"}))', "AB"),
        ('=ISNUMBER(SEARCH("late",A1:B1))', "B"),
        ("=LEFT('Sheet1'!$B$1,3)&A1", "B"),
        ("=IF(LEN(A1)>0,LEN(TRIM(B1)))", "B"),
        ("=VLOOKUP(Z1,A1:B1,2)", "A"),
        ("=VLOOKUP(Z1,A1:B1,2,FALSE())", ""),
        ("=VLOOKUP(A1,[1]Prices!A:B,2,0)&B1", "A"),
        ("=_xlfn.LET(_xlpm.x,A1,LEN(_xlpm.x))", "A"),
        ('=COUNTIF(INDIRECT("A1:B1"),"Paid")', "A"),
        ('=COUNTIF(A1:B1,"<>"&Z1)', ""),
        (rule("cellIs", '"Paid"'), "A"),
        (rule("expression", 'A1="Too late"'), "B"),
        (rule("beginsWith", 'LEFT(A1,3)="Too"', 'text="Too"'), "B"),
        ('<dataValidation sqref="A1:B1" type="list"><formula1>"Open,Paid"</formula1></dataValidation>', "A"),
        ('<autoFilter ref="A0:B1"><filterColumn colId="1"><filter val="Too late"/></filterColumn></autoFilter>', "B"),
    ],
)
def test_only_the_texts_that_matter_are_kept(use, kept):
    sheet = row_of("Paid", "Too late") + (row_of(use) if use.startswith("=") else use)
    warnings = read_file("a.xlsx", workbook_file(sheet)).warnings
    assert "".join(each.location["cell"][0] for each in warnings if each.code == "kept_for_formulas") == kept


def test_a_shared_formula_and_a_long_chain_are_followed():
    shared = '<row><c><f t="shared" si="0" ref="A2:B2">LEN(A1)</f></c><c><f t="shared" si="0"/></c></row>'
    chain = "".join(row_of(f"={'C1' if row == 3 else f'A{row - 1}'}") for row in range(3, 20)) + row_of("=LEN(A19)")
    file = read_file("a.xlsx", workbook_file(row_of("One", "Two", "Three", "Four") + shared + chain))
    assert [each.text for each in file.document] == ["Four"]


def test_what_is_matched_with_a_text_that_formulas_make_is_kept():
    made = row_of('=TEXT(Z1,"mmmm")', '="Week "&Z1') + row_of("=COUNTIF(2:2,A1:C1)")
    file = read_file("a.xlsx", workbook_file(row_of("March", "Week 7", "Other") + made))
    assert [each.text for each in file.document] == ["Other"]
    assert [each.source for each in file.warnings if each.code == "text_in_formula"] == ["Week "]


def test_a_pivot_table_keeps_its_fields_and_items():
    name, kind = "xl/cache.xml", "application/vnd.openxmlformats-officedocument.spreadsheetml"
    types = f'<Types><Override PartName="/{name}" ContentType="{kind}.pivotCacheDefinition+xml"/>'
    types += f'<Default Extension="xml" ContentType="{kind}"/></Types>'
    parts = {
        "[Content_Types].xml": types,
        name: '<p><worksheetSource ref="A1:C1" sheet="Sheet1"/>'
        '<cacheField name="Status"><s v="Paid"/></cacheField></p>',
        "xl/worksheets/_rels/sheet1.xml.rels": relationships(pivotTable="../pivot.xml"),
        "xl/pivot.xml": '<p><location ref="D1:D4"/></p>',
    }
    file = read_file("a.xlsx", workbook_file(row_of("Status", "Paid", "Remark", "Grand total"), **parts))
    assert [each.text for each in file.document] == ["Remark"]


@pytest.mark.parametrize(
    ("translations", "expected"),
    [
        ({"Open": "Offen", "OPEN": "AUF", "Shut": "Zu"}, ["Offen", "Offen", "Zu"]),
        ({"Open": "Done", "OPEN": "DONE", "Shut": "Zu*"}, ["Open", "OPEN", "Shut"]),
        ({"Open": "Shut", "OPEN": "SHUT", "Shut": "1"}, ["Open", "OPEN", "Shut"]),
    ],
)
def test_texts_that_are_compared_match_as_they_did(translations, expected):
    sheet = row_of("Open", "OPEN", "Shut") + row_of('=COUNTIF(1:1,"Done")+COUNTIF(1:1,C1)')
    written, _ = translated(workbook_file(sheet), translations.get)
    assert re.findall("<t[^>]*>([^<]*)", part(written, SHEET)) == expected


def test_a_translation_is_never_a_formula_nor_longer_than_excel_allows():
    sheet = f"<sheetData>{row_of('Sum it', 'Long', 'Code')}</sheetData>"
    sheet += '<dataValidations><dataValidation sqref="C3" promptTitle="Hint"/></dataValidations>'
    translations = {"Sum it": "=1<2\x07", "Code": "a_x0041_", "Long": "🫠" * 17_000, "Hint": "x" * 33}
    written, warnings = translated(workbook_file(sheet), translations.get)
    assert [(cell.value, cell.data_type) for cell in opened(written).active[1][:2]] == [("=1<2 ", "s"), ("Long", "s")]
    assert "a_x005F_x0041_" in part(written, SHEET)
    assert [(each.code, each.location["cell"]) for each in warnings] == [
        ("translation_too_long", "C3"),
        ("translation_too_long", "B1"),
    ]


def test_a_threaded_comment_keeps_its_mention_and_its_copy():
    parts = {
        "xl/worksheets/_rels/sheet1.xml.rels": relationships(comments="../notes.xml", threadedComment="../thread.xml"),
        "xl/notes.xml": f'<comments xmlns="{SPREADSHEET}"><comment ref="A1"><text><t>[Threaded comment]\n\nComment:\n'
        "    Ask @Ann Lee now</t></text></comment></comments>",
        "xl/thread.xml": '<a><threadedComment ref="A1"><text>Ask @Ann Lee now</text><mentions>'
        '<mention startIndex="4" length="8"/></mentions></threadedComment></a>',
    }
    written, _ = translated(workbook_file("", **parts))
    assert '>Askü @Ann Lee nowü</text><mentions><mention startIndex="5"' in part(written, "xl/thread.xml")
    assert "[Threaded comment]\n\nComment:\n    Askü @Ann Lee nowü<" in part(written, "xl/notes.xml")


def test_a_chosen_column_changes_alone_though_others_share_its_strings():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet("Sheet")
        for number, row in enumerate((["Our list"], ["Key", "Text"], ["Open", "Open"], ["Shut", "Go on"])):
            sheet.write_row(number, 0, row)
    written, _ = translated(file.getvalue(), options=FileOptions(["text"]))
    assert list(opened(written).active.values)[1:] == [("Key", "Text"), ("Open", "Openü"), ("Shut", "onü Goü")]
    with pytest.raises(BadInputError, match=r"Sheet has these: 1 \(Key\), 2 \(Text\)"):
        read_file("a.xlsx", file.getvalue(), options=FileOptions(["Name"]))


def test_a_repeated_text_counts_once():
    file = read_file("a.xlsx", workbook_file(row_of("Go on", "Go on") * 100), max_characters=10)
    assert [each.location for each in file.document] == [{"sheet": "Sheet1", "cell": "A1"}]


def test_a_missing_string_is_damage():
    with pytest.raises(BadInputError, match="damaged"):
        read_file("a.xlsx", workbook_file('<c t="s"><v>1</v></c>'))


def test_the_route_applies_a_glossary_and_locates_its_warnings(echo, orders):
    response = echo.upload("a.xlsx", orders, glossary='{"Blue chair": "Stuhl"}')
    assert opened(response.data)["Orders"]["A5"].value == "Stuhl"
    assert '"location":{"sheet":"Orders","cell":"C1"}' in response.headers["X-Warnings"]


def test_every_choice_that_leads_to_a_dependent_list_is_kept():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet("Lists")
        book.add_worksheet("Spare parts")
        sheet.write_column("A1", ["Fruit", "Soft drinks", "Spare parts", "Tools", "Apple", "Lemonade"])
        sheet.add_table("F1:F2", {"name": "Tools", "header_row": False})
        book.define_name("Fruit", "=Lists!$A$5")
        book.define_name("Soft_drinks", "=Lists!$A$6")
        sheet.data_validation("C1", {"validate": "list", "source": "=$A$1:$A$4"})
        sheet.data_validation("D1", {"validate": "list", "source": '=INDIRECT(SUBSTITUTE(C1," ","_"))'})
    assert [each.text for each in read_file("a.xlsx", file.getvalue()).document] == ["Apple", "Lemonade"]


@pytest.mark.parametrize(
    "formula",
    [
        'MID(CELL("filename",A1),FIND("]",CELL("filename",A1))+1,255)',
        'LOOKUP(2,1/(A1:B1<>""),A1:B1)',
        "LOOKUP(Z1,Y3:Y4,A1:B1)",
        'INDEX(1:1,MATCH("zzzz",1:1))',
        'MATCH(REPT("z",255),1:1)',
    ],
)
def test_common_idioms_that_read_no_letters_keep_nothing_back(formula):
    assert len(read_file("a.xlsx", workbook_file(row_of("Paid", "Too late") + row_of(f"={formula}"))).document) == 2


def test_words_in_a_number_format_get_a_warning_at_its_first_cell():
    worded = ['0 "days"', r"0\ \w\e\e\k\s", '"Yes";;"No"']
    plain = ['0.0 "kg"', '[Red][$EUR-407] #,##0_W;"-"', "dddd, d mmmm yyyy", 'yyyy-mm-dd"T"hh:mm AM/PM']
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet("S1")
        for column, code in enumerate(worded + plain):
            sheet.write_column(0, column, ["Time left", 2, 3], book.add_format({"num_format": code}))
        late = book.add_format({"num_format": '0 "late"'})
        sheet.conditional_format("D2:D3", {"type": "cell", "criteria": ">", "value": 2, "format": late})
    written, warnings = translated(file.getvalue())
    assert {each.code for each in warnings} == {"text_in_number_format"}
    places = [(each.source, each.location["cell"]) for each in warnings]
    assert places == [*zip(worded, ["A2", "B2", "C2"], strict=True), ('0 "late"', "D2")]
    assert opened(written).active["A2"].number_format == worded[0]
