"""What leads read and type outside the rating card."""

import pandas as pd
from playwright.sync_api import expect

from reviewkit.services import rubrics
from tests import harness
from tests.factories import answer_rows, import_files, jsonl, make_rubric

MARKUP = "<i class='own'>x</i> **y** $1 and $2 :smile:"


def test_names_notes_and_metadata_stay_text_beside_an_item(ctx, home, page):
    rows = [
        {"item_id": f"q{n}", "metric": "Quality", "rater": f"{kind} {MARKUP}", "kind": kind}
        | {"score": (n + (kind == "judge")) % 5 + 1, "note": f"Note {MARKUP}"}
        for n in range(12)
        for kind in ("human", "judge")
    ]
    answers = jsonl(row | {"topic": MARKUP} for row in answer_rows(12))
    import_files(ctx, {"answers.jsonl": answers, "ratings.csv": pd.DataFrame(rows).to_csv(index=False)})
    with harness.Server(home) as server:
        for path in ("agreement", "results", "improve"):
            page.goto(f"{server.url}/{path}")
            for text in (f"topic: {MARKUP}", f"judge {MARKUP}: ", f"“Note {MARKUP}”"):
                expect(page.locator(".case").first).to_contain_text(text)
            assert not page.locator(".own").count()
        page.get_by_text("A typical note of each theme").click()
        expect(page.locator(".sentences")).to_contain_text(f"Note {MARKUP}")


def test_folding_a_criterions_form_keeps_what_was_typed(ctx, home, page):
    make_rubric(ctx)
    with harness.Server(home) as server:
        page.goto(f"{server.url}/rubrics?view=Edit")
        fold, guidance = page.locator("summary", has_text="Edit"), page.get_by_label("What should the rater")
        fold.click()
        guidance.fill("How useful is it?")
        for _ in range(2):
            fold.click()
            harness.settle(page)
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.locator(".criterion")).to_contain_text("How useful is it?")
    assert rubrics.list_versions(ctx)[0].rubric.criteria[0].guidance == "How useful is it?"
