import re

from playwright.sync_api import expect

from reviewkit.domain.templates import STARTER
from tests import harness
from tests.factories import import_files, jsonl, make_round, make_rubric
from tests.fakes.judges import FakeChat, make_judge, run_judge, verdict


def test_rated_passages_reach_an_agreement_figure_and_score_the_retriever(ctx, home, page, monkeypatch):
    rows = [
        {
            "id": f"q{n}",
            "question": f"Question {n}?",
            "passages": [
                {"text": f"Padding {n}.", "source": "a.md"},
                {"text": f"Nugget {n}.", "source": "b.md"},
            ],
        }
        for n in range(6)
    ]
    dataset_id = import_files(ctx, {"passages.jsonl": jsonl(rows)}).dataset_id
    rubric = make_rubric(ctx, *STARTER.criteria)
    make_round(ctx, dataset_id, rubric, mode="passage")

    def script(prompt):
        return verdict("Relevant" if "Nugget" in prompt or "Padding 0" in prompt else "Irrelevant")

    with FakeChat(script) as fake:
        run_judge(ctx, make_judge(ctx, fake, monkeypatch), dataset_id, rubric, mode="passage")

    with harness.Server(home) as server:
        page.goto(f"{server.url}/rate")
        for done in range(12):
            expect(page.locator("#count")).to_have_text(f"{done} of 12 done")
            level = "Relevant" if "Nugget" in page.locator(".passages").inner_text() else "Irrelevant"
            page.locator("fieldset").get_by_text(level, exact=True).click()
        expect(page.locator("#saved")).to_have_text("✓ Saved")

        page.goto(f"{server.url}/agreement")
        expect(page.locator(".finding")).to_contain_text("92% of 12 items")
        # 11 of 12 agree, and chance gives 6: (11 - 6) / (12 - 6).
        expect(page.get_by_test_id("stMetricValue").first).to_have_text("0.833")

        page.goto(f"{server.url}/retrieval")
        expect(page.get_by_test_id("stMetricValue")).to_have_text(["1.00", "0.50", "1.00", "0.50", "0.63"])
        page.get_by_role("combobox", name="Labels").click()
        page.get_by_role("option").last.click()
        expect(page.get_by_test_id("stMetricValue").nth(3)).to_have_text("0.58")


def test_trec_files_are_scored_on_the_page_and_a_bar_leads_to_its_questions(server, page, shared):
    page.goto(f"{server.url}/retrieval?view=TREC+files")
    for place, name in enumerate(("qrels.test", "results.test")):
        harness.settle(page)
        page.locator("input[type=file]").nth(place).set_input_files(shared / "reference/trec_eval" / name)
    expect(page.get_by_test_id("stMetricValue")).to_have_text(["0.03", "0.30", "0.67", "0.39", "0.30"])
    harness.settle(page)
    page.locator("path[aria-label*='Not found']").click()
    expect(page.get_by_text("First relevant result: not found (1)")).to_be_visible()
    expect(page.get_by_text("303", exact=True).last).to_be_visible()

    page.get_by_text("Cut-off", exact=True).last.click()
    expect(page.locator(".finding").last).to_contain_text("A cut-off of")
    harness.settle(page)
    page.locator("path[aria-label*='cut-off: ']").first.click(force=True)
    expect(page).to_have_url(re.compile("cutoff="))
