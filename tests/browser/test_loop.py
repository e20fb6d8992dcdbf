"""A newcomer's way from a file to a finding."""

from playwright.sync_api import expect

from tests.factories import answer_rows, jsonl
from tests.harness import pick, settle


def test_nq301_goes_from_the_upload_page_to_its_published_kappa(server, page, shared):
    page.goto(server.url)
    page.get_by_role("button", name="Import your answers").click()
    page.locator("input[type=file]").set_input_files(
        [shared / "reference/nq301" / name for name in ("items.jsonl", "ratings.csv")]
    )
    expect(page.get_by_text("Found 1,490 questions, 1,490 answers, 6,173 ratings")).to_be_visible()
    pick(page, "Adjudicators", "adjudicator")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("button", name="See the agreement").click()

    expect(page.locator(".finding")).to_contain_text(
        "gpt-4 gave the same rating as the experts on 85% of 1,487 items"
    )
    expect(page.get_by_test_id("stMetricValue").first).to_have_text("0.695")
    settle(page)
    cell = page.locator(".mark-text text", has_text="89").first
    cell.scroll_into_view_if_needed()
    box = cell.bounding_box()
    page.mouse.click(box["x"], box["y"])
    expect(page.get_by_text("Experts said Fail, the judge said Pass (89)")).to_be_visible()
    expect(page.get_by_text("gpt-4: Pass")).to_have_count(5)


def test_from_an_empty_workspace_to_a_finding(server, page, tmp_path):
    rows = [
        row | {"answer": row["reference"] if n % 2 else "No idea."} for n, row in enumerate(answer_rows(12))
    ]
    (tmp_path / "answers.jsonl").write_text(jsonl(rows))
    page.goto(server.url)
    page.get_by_role("button", name="Import your answers").click()
    page.locator("input[type=file]").set_input_files(tmp_path / "answers.jsonl")
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("button", name="Rate a sample").click()
    page.get_by_role("button", name="Start rating").click()
    for _ in rows:
        page.keyboard.press("1" if page.locator(".formatted").inner_text().strip() == "No idea." else "2")
    expect(page.locator("#saved")).to_have_text("✓ Saved")
    page.get_by_role("link", name="Home").click()
    page.get_by_role("button", name="Run a judge").click()
    page.get_by_role("button", name="Start the run").click()
    page.get_by_role("link", name="Compare it with the experts").click()
    expect(page.locator(".finding")).to_contain_text(
        "Word-overlap baseline gave the same rating as the experts on 100% of 12 items"
    )
