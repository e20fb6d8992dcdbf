from playwright.sync_api import expect

from reviewkit.domain.templates import TOOL_SELECTION
from tests.factories import jsonl, make_rubric
from tests.fakes.agentcore import agentcore_fixture, turn_spans  # noqa: F401


def test_tool_calls_go_from_spans_through_the_card_to_an_agreement_figure(
    ctx, agentcore, server, page, tmp_path
):
    spans = [x for n in range(6) for x in turn_spans(f"chat{n}", 1, f"Refund order {n}.", ["find", "delete"])]
    (tmp_path / "spans.jsonl").write_text(jsonl(spans))
    make_rubric(ctx, TOOL_SELECTION)
    page.goto(f"{server.url}/agents?view=Import")
    page.locator("input[type=file]").set_input_files(tmp_path / "spans.jsonl")
    page.get_by_test_id("stBaseButton-primary").click()
    expect(page.locator(".finding")).to_have_text("6 conversations, with 6 turns and 12 tool calls.")

    page.get_by_role("link", name="Rate tool calls").click()
    page.get_by_role("button", name="Start rating").click()
    for done in range(12):
        expect(page.locator("#count")).to_have_text(f"{done} of 12 done")
        expect(page.locator("#item")).not_to_contain_text("Done.")
        right = "I need find." in page.locator(".answer .step").inner_text()
        page.get_by_role("button", name="Right tool" if right else "Wrong tool").click()
    expect(page.locator("#saved")).to_have_text("✓ Saved")

    # The evaluator lets three of the six wrong calls through, so kappa is (0.75 - 0.5) / (1 - 0.5).
    agentcore.script = lambda span: {
        "value": float(
            span["attributes"]["gen_ai.tool.name"] == "find" or span["attributes"]["session.id"] < "chat3"
        )
    }
    page.goto(f"{server.url}/agents?view=Score")
    page.get_by_role("button", name="Connect to AgentCore").click()
    expect(page.locator(".finding")).to_have_text("6 calls to AgentCore, for 12 of the tool calls.")
    page.get_by_test_id("stBaseButton-primary").click()
    page.get_by_role("link", name="Compare it with your experts").click()
    expect(page.locator(".finding")).to_contain_text("same rating as the experts on 75% of 12 items")
    expect(page.get_by_test_id("stMetricValue").first).to_have_text("0.500")
