from playwright.sync_api import expect

from reviewkit.domain.templates import PREFERENCE
from tests.factories import current, import_files, jsonl, make_round, make_rubric


def test_the_stored_winner_is_the_answer_clicked_in_both_orders(ctx, server, page):
    rows = [
        {"item_id": f"q{n}", "question": f"Question {n}?", "system": system, "answer": f"It is {colour}."}
        for n in range(12)
        for system, colour in (("alpha", "red"), ("beta", "green"))
    ]
    dataset_id = import_files(ctx, {"answers.jsonl": jsonl(rows)}).dataset_id
    make_round(ctx, dataset_id, make_rubric(ctx, PREFERENCE), mode="pair")
    page.goto(f"{server.url}/rate")
    clicked = {}
    for done, wanted in enumerate(["red"] * 8 + ["green"] * 4):
        expect(page.locator("#count")).to_have_text(f"{done} of 12 done")
        number = page.locator(".question p").inner_text().split()[1].rstrip("?")
        expect(page.locator("#item")).not_to_contain_text("alpha")
        answers = sorted(page.locator(".answer").all(), key=lambda answer: answer.bounding_box()["x"])
        left = answers[0].inner_text()
        page.get_by_role("button", name=f"{'Left' if wanted in left else 'Right'} is better").click()
        clicked[f"q{number}"] = ("AB" if "red" in left else "BA", 1 if wanted == "red" else -1)
    expect(page.locator("#saved")).to_have_text("✓ Saved")

    stored = current(ctx, dataset_id, "Preference")
    assert set(stored["system_a"]) == {"alpha"}
    assert {row.item_id: (row.order, row.value) for row in stored.itertuples()} == clicked
    assert stored["order"].value_counts().to_dict() == {"AB": 6, "BA": 6}
    assert {("AB", 1), ("BA", 1)} <= set(clicked.values())

    page.goto(f"{server.url}/pairwise")
    expect(page.locator(".finding")).to_contain_text("alpha wins 67%")
