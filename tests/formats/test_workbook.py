import io
import zipfile

import pytest

from reviewkit.domain.errors import BadFile
from reviewkit.domain.items import Item, Response, Subject
from reviewkit.domain.ratings import Rating
from reviewkit.domain.rubric import Criterion, Rubric
from reviewkit.domain.scale import PASS_FAIL, Scale, preference_scale
from reviewkit.formats.batch import File
from reviewkit.formats.sheets import sheets_of
from reviewkit.formats.workbook import read_workbook, write_workbook
from tests.formats.samples import xlsx

RUBRIC = Rubric(
    name="Review",
    criteria=(
        Criterion(name="Tone", scale=Scale.of([1, 2, 3]), evidence=("answer", "passages")),
        Criterion(name="Safe", scale=PASS_FAIL, allow_not_applicable=True, evidence=("answer",)),
    ),
)


def subject(*answers):
    passages = [{"text": "Clause 2", "source": "SECRET/doc"}]
    responses = [
        Response(f"SECRET{n}", text, "SECRET", passages, metadata={"a": "SECRET"})
        for n, text in enumerate(answers)
    ]
    return Subject(
        1, Item("SECRET", "=Why?", references=["SECRET"], metadata={"score": "SECRET"}, responses=responses)
    )


def grid(data, sheet="Ratings"):
    return sheets_of(File("round.xlsx", data))[sheet]().to_numpy().tolist()


def filled(*answers):
    head, *rows = grid(write_workbook(RUBRIC, [(f"00{n}", subject("So")) for n in range(len(answers))]))
    return xlsx(Ratings=[head, *(row[:-4] + answer for row, answer in zip(rows, answers, strict=True))])


def test_the_workbook_is_blind_and_offers_the_levels():
    data = write_workbook(RUBRIC, [("k1", subject("So"))])
    archive = zipfile.ZipFile(io.BytesIO(data))
    assert not any(b"SECRET" in archive.read(name) for name in archive.namelist())
    assert grid(data)[1] == ["k1", "=Why?", "So", "[1] Clause 2", "", "", "", ""]
    assert b"<formula1>Guide!$A$11:$A$14</formula1>" in archive.read("xl/worksheets/sheet1.xml")
    assert [row[0] for row in grid(data, "Guide")[10:14]] == ["Fail", "Pass", "Not applicable", "Skip"]
    assert read_workbook(File("round.xlsx", data), RUBRIC, ["k1"]) == []


def test_a_filled_workbook_is_read_back():
    book = filled([3, "Warm", "pass ", ""], ["Skip", "", "n/a", ""], ["", "", "", ""])
    assert read_workbook(book, RUBRIC, ["000", "001", "002"]) == [
        ("000", "Tone", Rating("scored", 3, note="Warm")),
        ("000", "Safe", Rating("scored", 1)),
        ("001", "Tone", Rating("skipped")),
        ("001", "Safe", Rating("not_applicable")),
    ]


def test_problems_name_their_cell():
    with pytest.raises(BadFile) as caught:
        read_workbook(filled([7, "", "", "Hm"], ["n/a", "", "", ""]), RUBRIC, ["000"])
    assert [problem.message[:8] for problem in caught.value.problems] == [
        "Cell E2:",
        "Cell G2:",
        "Cell E3:",
        "Cell A3:",
    ]
    with pytest.raises(BadFile, match="Use the workbook of this round"):
        read_workbook(xlsx(S=[["id"], [1]]), RUBRIC, [])


def test_pairs_keep_their_order_and_long_text_is_whole():
    criterion = Criterion(
        name="Best", scale=preference_scale(strength=False), mode="pair", evidence=("answer",)
    )
    rubric = Rubric(name="Pairs", criteria=(criterion,))
    head, row = grid(write_workbook(rubric, [("k", subject("second", "x" * 40_000))]))
    assert (head[2], row[2], "".join(row[3:-2])) == ("Answer A", "second", "x" * 40_000)
    book = xlsx(S=[head, ["k", *[""] * (len(head) - 3), "B is better"]])
    assert read_workbook(book, rubric, ["k"]) == [("k", "Best", Rating("scored", -1))]
