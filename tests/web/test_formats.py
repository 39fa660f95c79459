"""Tables, books, slides and PDFs on the page. The model translates word for word."""

import zipfile

import openpyxl
from playwright.sync_api import expect

from tests.support.small_files import small_file
from tests.web.steps import button, correct, download, drop, fits_a_phone

TABLE = "id,city,text\n007,red,the dog sleeps.\n"


def downloaded(page, row):
    with page.expect_download() as started:
        row.get_by_text("Download", exact=True).click()
    return started.value.suggested_filename, started.value.path()


def test_a_table_s_row_chooses_its_columns(keeping):
    drop(keeping, {"pets.CSV": TABLE, "a.txt": "the dog"})
    row, other = (keeping.locator("#files > li").nth(index) for index in (0, 1))
    expect(row).to_contain_text("were left: 1 (id), 2 (city). To choose others, fill in “Columns”.")
    expect(other.locator("form")).to_have_count(0)
    row.get_by_label("Columns").fill("town")
    keeping.keyboard.press("Enter")
    expect(row.locator(".error")).to_contain_text("There is no column 'town'. The file has these: 1 (id), 2 (city)")
    row.get_by_label("Columns").fill("City, 3")
    button(row, "Translate again").click()
    assert download(keeping, row) == "id,city,text\n007,rot,das Hund schläft.\n"
    assert fits_a_phone(keeping)


def test_a_book_s_job_stays_beside_one_in_both_languages_which_has_its_corrections(keeping):
    keeping.get_by_text("Glossary and options").click()
    keeping.get_by_label("Send every file as a job").check()
    drop(keeping, {"book.epub": small_file("epub")})
    first, second = (keeping.locator("#files > li").nth(index) for index in (0, 1))
    button(first, "Review").click()
    expect(keeping.locator("#review-view")).to_contain_text(".xhtml”, line")
    correct(keeping, 1, "Bello ruht.")
    keeping.go_back()
    first.get_by_label("Keep both languages").check()
    button(first, "Translate again").click()
    expect(first.get_by_label("Keep both languages")).not_to_be_checked()
    for row, has_original in ((first, False), (second, True)):
        name, path = downloaded(keeping, row)
        with zipfile.ZipFile(path) as book:
            text = b"".join(map(book.read, book.namelist()))
        assert (name, b"Bello ruht." in text, b"house is small" in text) == ("book.de.epub", True, has_original)


def test_a_workbook_is_corrected_by_cell_and_says_what_it_kept(keeping, tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Our pets"
    book.active.append(["the dog sleeps.", "the cat", '=IF(B1="the cat",1,0)'])
    book.save(tmp_path / "pets.xlsx")
    keeping.set_input_files("#file-input", tmp_path / "pets.xlsx")
    row = keeping.locator("#files > li")
    expect(row).to_contain_text("kept for a formula")
    row.locator("summary").click()
    expect(row).to_contain_text("Sheet “Our pets”, cell B1")
    button(row, "Review").click()
    expect(keeping.locator("#review-view")).to_contain_text("Sheet “Our pets”, cell A1")
    correct(keeping, 1, "Bello ruht.")
    keeping.go_back()
    name, path = downloaded(keeping, row)
    with open(path, "rb") as file:
        assert (name, openpyxl.load_workbook(file).active["A1"].value) == ("pets.de.xlsx", "Bello ruht.")


def test_places_and_causes_are_in_the_screen_s_words(keeping):
    drop(keeping, {"deck.pptx": small_file("pptx"), "old.xls": "a", "a.pdf": small_file("pdf")})
    deck, old, pdf = (keeping.locator("#files > li").nth(index) for index in (0, 1, 2))
    expect(old).to_contain_text("Save the file as .xlsx")
    assert downloaded(keeping, pdf)[0] == "a.de.docx"
    expect(keeping.locator("#translate-view .command")).to_contain_text("-o de-a.docx")
    button(pdf, "Review").click()
    expect(keeping.locator("#review-view")).to_contain_text("Page 2")
    keeping.go_back()
    button(deck, "Review").click()
    expect(keeping.locator("#review-view")).to_contain_text("Slide 1, notes")


def test_headings_are_shown_whatever_they_say_and_a_wrong_one_is_not_tried_again(keeping):
    keeping.get_by_text("Glossary and options").click()
    keeping.get_by_label("Send every file as a job").check()
    drop(keeping, {"pairs.csv": "src_lang,src_text\n1033,the dog sleeps.\n"})
    first, second = (keeping.locator("#files > li").nth(index) for index in (0, 1))
    expect(first).to_contain_text("were left: 1 (src_lang). To choose")
    first.get_by_label("Columns").fill("text")
    keeping.keyboard.press("Enter")
    expect(second.locator(".error")).to_have_text(
        "There is no column 'text'. The file has these: 1 (src_lang), 2 (src_text)."
    )


def test_a_refused_file_offers_no_options_and_an_unknown_kind_opens_the_list(keeping):
    drop(keeping, {"deck.xlsx": small_file("pptx"), "a.rtf": "a"})
    misnamed, unknown = (keeping.locator("#files > li").nth(index) for index in (0, 1))
    expect(misnamed).to_contain_text("it is a .pptx file")
    expect(misnamed.get_by_label("Columns")).to_be_hidden()
    expect(unknown).to_contain_text("listed below")
    expect(keeping.locator("#file-kinds").get_by_text(".xcstrings")).to_be_visible()


def test_strings_that_keep_their_name_are_told_their_folder(keeping):
    drop(keeping, {"strings.xml": small_file("android"), "en.yml": small_file("yaml")})
    android, rails, apple = (keeping.locator("#files > li").nth(index) for index in (0, 1, 2))
    expect(android).to_contain_text("It belongs in the folder values-de.")
    assert downloaded(keeping, rails)[0] == "de.yml"
    expect(rails).not_to_contain_text("folder")
    keeping.get_by_text("Glossary and options").click()
    keeping.get_by_label("Send every file as a job").check()
    drop(keeping, {"Localizable.strings": small_file("strings")})
    expect(apple).to_contain_text("It belongs in the folder de.lproj.")
