"""Reading and storing uploaded files in another process."""

import io
import sys
from types import ModuleType

import pytest
from sqlalchemy import select

from reviewkit.db import tables as t
from reviewkit.domain.errors import ReviewkitError
from reviewkit.formats.batch import ReadOptions
from reviewkit.services import access, datasets, people
from reviewkit.services.imports import Target
from reviewkit.services.imports.upload import PREVIEW_ROWS, Lost, Upload
from tests.factories import answer_rows, import_files, items_of, jsonl
from tests.team import signed_in

GUESS = ReadOptions()


@pytest.fixture
def upload(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", ModuleType("__main__"))  # AppTest leaves its script there
    started = Upload()
    yield started
    started.close()


def file(name, text=""):
    return f"id of {name}", name, io.BytesIO(text.encode())


def test_files_are_previewed_in_part_and_stored_whole_in_the_persons_name(ctx, upload):
    lead = signed_in(ctx, "Lead", "lead")
    rows = [{"id": f"q{n}", "question": f"{n}?", "answer": "é" * 50_000} for n in range(50)]
    ratings = "id,rater,kind,score\n" + "".join(f"q{n},r{n // 49},human,{n % 2}\n" for n in range(50))
    upload.hold([file("answers.jsonl", jsonl(rows)), file("empty.csv")])
    assert [problem.file for problem in upload.preview(GUESS).start.problems] == ["empty.csv"]

    upload.hold([file("answers.jsonl"), file("ratings.csv", ratings)])  # the first is not sent twice
    preview = upload.preview(GUESS)
    assert (len(preview.start.items), len(preview.start.ratings)) == (1, PREVIEW_ROWS)
    assert (preview.counts["answers"], preview.counts["ratings"], preview.people) == (50, 50, ["r0", "r1"])
    assert upload.preview(ReadOptions(columns={"score": "ignore"})).counts["ratings"] == 0

    stored = upload.store(lead, GUESS, Target("mine"))
    assert (stored.answers, stored.ratings) == (50, 50)
    assert {item.responses[0].text for item in items_of(ctx, stored.dataset_id)} == {"é" * 50_000}
    with ctx.db.read() as conn:
        event = conn.execute(select(t.audit_event).filter_by(action="dataset.import")).one()
    assert (event.person_id, event.on_server) == (lead.person_id, False)
    assert event.details["files"] == ["answers.jsonl", "ratings.csv"]


def test_a_refusal_arrives_as_its_sentence_and_stores_nothing(ctx, upload):
    first, second = answer_rows(2)
    dataset_id = import_files(ctx, {"answers.jsonl": jsonl([first])}).dataset_id
    [dataset] = datasets.list_datasets(ctx)
    demoted, gone = signed_in(ctx, "Demoted", "lead"), signed_in(ctx, "Gone", "lead")
    upload.hold([file("answers.jsonl", jsonl([second, first | {"answer": "Changed."}]))])
    upload.preview(GUESS)
    people.edit(ctx, demoted.person_id, roles=["reviewer"])
    access.sign_out(gone)

    for person, words in ((demoted, "You may not"), (gone, "signed out"), (ctx, "has a different answer")):
        with pytest.raises(ReviewkitError, match=words):
            upload.store(person, GUESS, Target(dataset.name))
    assert len(items_of(ctx, dataset_id)) == 1

    upload.close()
    with pytest.raises(Lost):
        upload.store(ctx, GUESS, Target("other"))
