"""From an undecided gate to an approval, and on to its going out of date."""

from playwright.sync_api import expect

from tests.fakes.judges import FakeChat, make_judge, section, verdict
from tests.harness import Server, settle
from tests.signoff import Study, careful, number, truth


def press(page, label):
    settle(page)
    page.get_by_role("button", name=label, exact=True).click()


def test_more_ratings_decide_it_and_a_new_prompt_puts_the_approval_out_of_date(ctx, home, page, monkeypatch):
    Study.start(ctx, size=25)
    finding = page.locator(".finding")
    with FakeChat(lambda prompt: verdict(careful(number(section(prompt, "question"))))) as fake:
        make_judge(ctx, fake, monkeypatch)
        with Server(home) as server:
            page.goto(f"{server.url}/signoff")
            press(page, "Run the judge")
            press(page, "Evaluate (look 1)")
            expect(finding).to_contain_text("Undecided")
            settle(page)
            page.get_by_role("spinbutton", name="Further items").fill("30")
            page.keyboard.press("Enter")
            press(page, "Rate more")
            expect(page.get_by_text("Scripted has still to score 30 items of the sample")).to_be_visible()

            page.get_by_role("link", name="Rate your share").click()
            question, last = page.locator(".question p"), None
            for _ in range(30):
                expect(question).not_to_have_text(last or "")
                last = question.inner_text()
                page.keyboard.press(str(truth(number(last))))
            expect(page.locator("#saved")).to_have_text("✓ Saved")

            page.goto(f"{server.url}/signoff")
            press(page, "Run the judge")
            press(page, "Evaluate (look 2)")
            expect(finding).to_contain_text("Trusted: on 55 rated items")
            press(page, "Approve the judge")
            expect(finding).to_contain_text("Approved: Scripted may stand in")
            with page.expect_download() as download:
                press(page, "Download the report")
            assert "self-approval" in download.value.path().read_text()

            page.goto(f"{server.url}/judges?view=Write")
            prompt = page.get_by_role("textbox", name="Prompt for single answers")
            expect(prompt).not_to_be_empty()
            prompt.fill(f"Be strict.\n{prompt.input_value()}")
            prompt.blur()
            press(page, "Save as the next version")
            expect(page.get_by_text("Saved Scripted v2.")).to_be_visible()

            page.goto(f"{server.url}/signoff")
            expect(finding).to_contain_text("Out of date")
            expect(finding).to_contain_text("Scripted v2, with a change to its prompt")
    assert "Traceback" not in server.log.read_text()
