import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from reviewkit.domain.templates import PREFERENCE
from tests.factories import QUALITY, SAFE, current, import_files, jsonl, make_dataset, make_round, make_rubric
from tests.harness import new_page

AWKWARD = "The excess is $500 and the limit is $2,000. $HOME/$PATH -> :smile: <b>x</b> [2]\n\n![](http://127.0.0.1:9/x)"


def open_card(page, server):
    page.goto(f"{server.url}/rate")
    expect(page.locator(".question")).to_be_visible()


def saved(page):
    expect(page.locator("#saved")).to_have_text("✓ Saved")


def test_the_keyboard_does_everything(ctx, server, page):
    dataset_id = make_dataset(ctx, 3)
    make_round(ctx, dataset_id, make_rubric(ctx, QUALITY, SAFE.changed(allow_not_applicable=True)))
    open_card(page, server)
    first = page.locator(".question p").inner_text()

    for key in ("2", "ArrowUp", "4"):
        page.keyboard.press(key)
    page.reload()
    expect(page.locator("fieldset [aria-pressed=true] b")).to_have_text(["4"])
    expect(page.locator(".question p")).to_have_text(first)

    page.keyboard.type("nSee clause 2\n")  # its digits and its S are text, not ratings
    page.keyboard.type("2" + "s" + "5x")
    expect(page.locator("#message")).to_contain_text("last one")
    for key in ("ArrowLeft", "ArrowLeft", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator("#note")).to_have_value("See clause 2")
    page.keyboard.type("31")
    saved(page)

    quality, safe = (current(ctx, dataset_id, name).fillna({"value": -1}) for name in ("Quality", "Safe"))
    assert sorted(quality[["outcome", "value", "note"]].values.tolist()) == [
        ["scored", 3, "See clause 2"],
        ["scored", 5, ""],
        ["skipped", -1, ""],
    ]
    assert sorted(safe[["outcome", "value"]].values.tolist()) == [
        ["not_applicable", -1],
        ["scored", 0],
        ["skipped", -1],
    ]


def test_mouse_and_touch_rate_one_item_each_and_a_held_key_does_not_run_on(ctx, server, browser):
    dataset_id = make_dataset(ctx, 6)
    make_round(ctx, dataset_id, make_rubric(ctx))
    page = new_page(browser, 820, 1100, has_touch=True)
    open_card(page, server)
    page.locator("fieldset button").nth(0).dblclick()
    page.locator("fieldset button").nth(2).tap()
    for _ in range(3):
        page.keyboard.down("5")
    saved(page)
    assert current(ctx, dataset_id)["value"].tolist() == [1, 3, 5]
    page.context.close()


def test_the_card_is_blind_and_shows_text_as_typed(ctx, server, page):
    row = {
        "item_id": "secret-id",
        "question": "Q?",
        "answer": AWKWARD,
        "system": "secret-system",
        "origin": "secret-origin",
        "passages": ["One.", "Two."],
    }
    scores = "item_id,metric,rater,kind,score,note\nsecret-id,Quality,secret-judge,judge,2,secret-reason\n"
    version = make_rubric(ctx)
    dataset_id = import_files(
        ctx, {"a.jsonl": jsonl([row]), "j.csv": scores}, target={"rubric_version_id": version.id}
    ).dataset_id
    make_round(ctx, dataset_id, version)
    frames, requests = [], []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    page.on("request", lambda request: requests.append(request.url))
    open_card(page, server)

    expect(page.locator(".formatted")).to_contain_text(AWKWARD.partition("\n")[0])
    page.locator(".cite").click()
    expect(page.locator(".passage.cited")).to_contain_text("Two.")
    page.keyboard.press("t")
    assert page.locator(".typed").inner_text() == AWKWARD
    assert b"The excess" in b"".join(frames) and b"secret-" not in b"".join(frames)
    assert [url for url in requests if not url.removeprefix("blob:").startswith(server.url)] == []


RICH = (
    """# Cover

It is covered [1]. See [the policy](https://example.org/policy).

#### Limits

| | Limit |
|---|---|
| Theft | £500 |

```
"""
    + "a very long line of code " * 20
    + "\n```"
)


def violations(page):
    """Of every rule, best practices included. Streamlit's own frame around the card is not ours to mend."""
    found = Axe().run(page, context="[data-testid=stBidiComponentIsolated]").response
    assert "color-contrast" in [rule["id"] for rule in found["passes"]]
    return [(rule["id"], node["html"]) for rule in found["violations"] for node in rule["nodes"]]


@pytest.mark.parametrize("mode", ["single", "pair"])
def test_axe_finds_no_fault_in_either_theme(ctx, server, browser, mode):
    rows = [
        {
            "question": "Is it covered?",
            "system": system,
            "answer": f"{RICH}\n\n{system}.",
            "reference": "Yes.",
        }
        | {"passages": [{"text": "Theft is covered.", "source": "policy.pdf"}]}
        for system in ("alpha", "beta")
    ]
    dataset_id = import_files(ctx, {"a.jsonl": jsonl(rows)}).dataset_id
    criteria = (QUALITY, SAFE.changed(allow_not_applicable=True), PREFERENCE, PREFERENCE.changed(name="Tone"))
    make_round(ctx, dataset_id, make_rubric(ctx, *criteria), mode=mode)
    backgrounds = set()
    for theme in ("light", "dark"):
        page = new_page(browser, color_scheme=theme)
        open_card(page, server)
        backgrounds.add(page.get_by_test_id("stApp").evaluate("app => getComputedStyle(app).backgroundColor"))
        if theme == "light":
            page.keyboard.press("1")
        expect(page.locator("fieldset [aria-pressed=true]")).to_have_count(1)
        saved(page)
        page.locator(".cite").first.press("Enter")
        expect(page.locator(".passage.cited")).to_have_count(1)
        assert violations(page) == []
        assert page.locator(".formatted").first.evaluate("text => text.scrollWidth <= text.clientWidth")
        page.keyboard.press("t")
        assert violations(page) == []
        page.context.close()
    assert len(backgrounds) == 2


def test_tab_and_enter_reach_every_control_and_a_held_enter_rates_one_item(ctx, server, page):
    dataset_id = make_dataset(ctx, 4)
    make_round(ctx, dataset_id, make_rubric(ctx))
    open_card(page, server)
    controls = page.locator("#card").locator("button:enabled, textarea").all()
    for control in controls:
        page.keyboard.press("Tab")
        expect(control).to_be_focused()
        assert control.evaluate("control => getComputedStyle(control).outlineStyle") != "none"
    page.keyboard.press("Shift+Tab")
    for _ in range(3):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    saved(page)
    assert current(ctx, dataset_id)["value"].tolist() == [5]
