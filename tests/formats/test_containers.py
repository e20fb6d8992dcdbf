import gzip
import io
import json
import zipfile

import pytest
import xlsxwriter

from reviewkit.domain.errors import BadFile
from reviewkit.formats import limits
from reviewkit.formats.batch import File
from tests.formats.samples import LONG, attempt, batch, file, long, problems, said, xlsx

CLEAN = LONG + "q1,tone,Équipe,human,4\nq1,tone,bot,judge,3\nq2,tone,Équipe,human,2\nq2,tone,bot,judge,2\n"
ROWS = [line.split(",") for line in CLEAN.splitlines()]
RECORDS = [dict(zip(ROWS[0], [*row[:4], int(row[4])], strict=True)) for row in ROWS[1:]]
SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(";4", ";4,0"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", ").replace("tone", '"tone"'),
    "separator hint": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "title": "Expert review, March\n\n" + CLEAN,
    "empty rows and columns": CLEAN.replace("\n", ",\n,,,,,\n"),
    "totals": CLEAN + "Total,,,,11\n",
    "headers as words": CLEAN.replace(LONG, "Item ID ,Criterion,REVIEWER,Type,Rating\n"),
    "labels in other case": CLEAN.replace("q2,tone,bot,judge", "q2, Tone ,BOT,Judge"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "macOS accents": CLEAN.replace("ë", "e\u0308", 1),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "JSON": RECORDS,
    "wrapped JSON": {"data": RECORDS},
    "JSON columns": {key: [record[key] for record in RECORDS] for key in RECORDS[0]},
    "JSONL": file(RECORDS, "data.jsonl"),
    "JSONL from Windows": file(
        "\r\n\r\n".join(json.dumps(r, ensure_ascii=False) for r in RECORDS).encode("utf-8-sig"), "data.jsonl"
    ),
    "xlsx": xlsx(
        About=[["Read me"], ["Thanks"]], Scores=[["Review"], [], ROWS[0], *(r.values() for r in RECORDS)]
    ),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    assert said(batch(content).ratings, "item_id", "metric", "rater", "kind") == [
        ("q1", "tone", "Équipe", "human", 4),
        ("q1", "tone", "bot", "judge", 3),
        ("q2", "tone", "Équipe", "human", 2),
        ("q2", "tone", "bot", "judge", 2),
    ]


@pytest.mark.parametrize(("text", "encoding"), [("£500", "cp1252"), ("87 ℃, 43 µm ✅", "utf-8")])
def test_symbols_survive(text, encoding):
    assert batch(f'question,answer\nCost?,"{text}"'.encode(encoding)).items[0].responses[0].text == text


def test_another_encoding_can_be_named():
    data = "question\nПривет".encode("cp1251")
    assert batch(data, encoding="cp1251").items[0].prompt == "Привет"
    assert "not in the encoding “utf-8”" in problems(data, encoding="utf-8")
    assert "not in the encoding “klingon”" in problems(data, encoding="klingon")


def test_a_sheet_can_be_chosen():
    book = xlsx(March=[["question"], ["Why?"]], April=[["question"], ["How?"]])
    first = batch(book)
    assert (first.sources[0].sheets, first.sources[0].sheet) == (("March", "April"), "March")
    assert "not “April” (--sheet)" in first.notes[0]
    assert batch(book, sheet="april").items[0].prompt == "How?"
    assert "Choose from “March”, “April”" in problems(book, sheet="May")


def test_rows_count_as_in_a_spreadsheet():
    text = 'Title\n\nitem_id,rater,kind,note,score\nq1,r1,human,"two\nlines",4\n\n'
    text += "q2,r1,human,,lots\nq3,r1,human,,3"
    assert [(p.file, p.row, p.column) for p in attempt(text).problems] == [("data.csv", 6, "score")]


NESTED = "[" * 60 + '"x"' + "]" * 60
FAULTS = {
    "empty": (b"", "is empty"),
    "blank": (" \n\n", "is empty"),
    "no rows": (LONG, "no rows below"),
    "no records": ([], "no records"),
    "cut in a quote": ('question,answer\nWhy?,"Because', "row 2: A quotation mark"),
    "cut in a row": (CLEAN + "q3,tone", "row 6: The last row is incomplete"),
    "unquoted comma": ("question,answer\nWhy?,Well, because\nHow?,So\n", "row 2: This row has more values"),
    "cut JSONL": (file('{"question": "a"}\n{"question": "b', "d.jsonl"), "row 2: This is not valid JSON"),
    "cut JSON": (file(json.dumps(RECORDS)[:-9], "d.json"), "not valid JSON"),
    "cut workbook": (File("d.xlsx", SAVED["xlsx"].data[:900]), "damaged"),
    "not records": ([1, 2], "must be an object"),
    "PDF": (b"%PDF-1.7\n", "cannot be read"),
    "archive": (gzip.compress(CLEAN.encode() * 50, mtime=0), "Use CSV"),
    "unknown columns": ("Frage,Antwort\nWarum?,Darum\n", "--column NAME=ROLE"),
    "a name twice": ("question,answer,answer\na,b,c\n", "same name"),
    "long cell": ("question\n" + "x" * 1_000_001, "row 2, column “question”: A value is over the limit"),
    "long string": ([{"question": "a", "passages": ["x" * 1_000_001]}], "over the limit"),
    "deep": (file(f'{{"question": "a", "x": {NESTED}}}', "d.json"), "nested deeper"),
    "deep in a cell": ('question,metadata\na,"{""x"": ' + NESTED.replace('"', '""') + '}"', "nested deeper"),
    "very deep": (file("[" * 5000 + "]" * 5000, "d.json"), "nested deeper"),
    "wide": (",".join(["a"] * 3000) + "\n1", "2,000 columns"),
    "stray cell": (xlsx(S=[["question"], *[[]] * 99_998, [None] * 999 + ["x"]]), "cell ALL100000"),
}


@pytest.mark.parametrize(("content", "message"), FAULTS.values(), ids=FAULTS)
def test_a_faulty_file_gets_a_message_that_names_the_cause(content, message):
    assert message in problems(content)


def test_an_oversize_or_absent_path_is_refused(tmp_path):
    with (tmp_path / "big.csv").open("wb") as stream:
        stream.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(BadFile, match="over the limit of 1,000 MB"):
        File.open(tmp_path / "big.csv")
    with pytest.raises(BadFile, match="cannot be opened"):
        File.open(tmp_path / "absent.csv")


def test_many_problems_are_counted_and_the_rest_is_still_read():
    read = attempt(long([1, 2] + [9] * 1000), scale="1-5")
    assert len(read.problems) == 201
    assert read.problems[-1].message == "800 more problems are not listed."
    assert said(read.ratings) == [1, 2]
    with pytest.raises(BadFile):
        read.check()


def test_a_cell_merged_downwards_counts_for_each_of_its_rows():
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        for n, row in enumerate(ROWS[:3]):
            sheet.write_row(n, 0, row)
        sheet.merge_range(1, 0, 2, 0, "q1")
    assert said(batch(File("d.xlsx", out.getvalue())).ratings, "item_id") == [("q1", 4), ("q1", 3)]


def test_an_opendocument_sheet_is_read():
    row = '<table:table-row><table:table-cell office:value-type="string"><text:p>{}</text:p>'
    rows = "".join(
        f"{row.format(text)}</table:table-cell></table:table-row>" for text in ("question", "Why?")
    )
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Sheet">{rows}</table:table>')
    assert batch(File("d.ods", out.getvalue())).items[0].prompt == "Why?"


def test_a_workbook_whose_part_starts_beyond_its_end_is_damaged():
    data = bytearray(SAVED["xlsx"].data)
    data[29] = 0xFF  # the length of the first part's header
    assert "damaged" in problems(File("d.xlsx", bytes(data)))
