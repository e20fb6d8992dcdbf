"""A team's round, from the invitations to the owner's approval."""

from playwright.sync_api import expect

from reviewkit.domain.samples import Design
from reviewkit.services import approvals, reassignment, rounds
from reviewkit.stats.consensus import consensus
from tests.browser.test_card import open_card, saved
from tests.factories import (
    QUALITY,
    SAFE,
    current,
    make_dataset,
    make_person,
    make_round,
    make_rubric,
    rate_all,
)
from tests.harness import Server, settle, wait_until
from tests.team import sign_in


def test_a_lead_two_reviewers_and_an_owner(ctx, home, browser):
    dataset_id, version = make_dataset(ctx, 3), make_rubric(ctx, QUALITY, SAFE)
    with Server(home, "--team") as server:
        lead, owner = (sign_in(browser, server, ctx, role.title(), role) for role in ("lead", "owner"))
        reviewers = [sign_in(browser, server, ctx, f"Reviewer {n}") for n in (1, 2)]

        lead.goto(f"{server.url}/rounds")
        settle(lead)
        lead.get_by_role("combobox", name="Reviewers").click()
        lead.keyboard.press("Backspace")
        for n in (1, 2):
            settle(lead)
            lead.get_by_role("option", name=f"Reviewer {n}").click()
        lead.keyboard.press("Escape")
        expect(lead.get_by_role("spinbutton", name="Ratings per item")).to_have_value("2")
        lead.get_by_role("button", name="Start the round").click()
        expect(lead.get_by_text("with 6 items to rate")).to_be_visible()

        for page, keys in zip(reviewers, ("52" * 3, "nWrong figure.\n22" + "52" * 2), strict=True):
            page.goto(server.url)
            expect(page.locator(".question")).to_be_visible()
            page.keyboard.type(keys)
            expect(page.locator("#message")).to_contain_text("last one")
            saved(page)
            page.context.close()

        frames = []
        lead.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
        lead.goto(f"{server.url}/adjudicate")
        lead.get_by_role("button", name="Take 1 dispute").click()
        expect(lead.locator("fieldset:visible output")).to_have_text(
            ["The reviewers said: • 2 – Wrong figure. • 5"]
        )
        lead.keyboard.press("3")
        expect(lead.locator("#message")).to_contain_text("last one")
        saved(lead)
        assert b"Wrong figure" in b"".join(frames) and b"Reviewer " not in b"".join(frames)
        assert sorted(consensus(current(ctx, dataset_id), QUALITY.scale)["value"]) == [3, 5, 5]

        lead.goto(f"{server.url}/rubrics")
        lead.get_by_role("button", name="Submit for approval").click()
        lead.get_by_role("button", name="Submit", exact=True).click()
        expect(lead.get_by_text("Waiting for an owner")).to_be_visible()

        owner.goto(f"{server.url}/signoff?view=Rubric")
        expect(owner.get_by_text("same answer on 2 of 3 items")).to_be_visible()
        owner.get_by_role("button", name="Approve", exact=True).click()
        expect(owner.get_by_text("Approved by Owner")).to_be_visible()
        for page in (lead, owner):
            page.context.close()
    assert approvals.records(ctx)[version.id].approved
    assert "Traceback" not in server.log.read_text()


def test_practice_gives_feedback_and_reassigned_items_leave_an_open_tab(ctx, server, page):
    experts, version = [make_person(ctx, name) for name in ("r1", "r2")], make_rubric(ctx)
    earlier = make_round(ctx, make_dataset(ctx, 60), version, experts, per_item=2, size=5)
    for expert in experts:
        rate_all(expert, earlier, lambda *_: 4)
    plan = rounds.Plan(version.id, [ctx.person_id], practice=1, gold=1)
    round_ = rounds.start(ctx, earlier.dataset_id, Design(size=5, seed=2), plan)
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    open_card(page, server)

    expect(page.locator("#practice")).to_contain_text("does not count")
    assert b"The experts chose" not in b"".join(frames)
    page.keyboard.type("25")
    expect(page.locator("output")).to_have_text("✗ The experts chose: 4")
    expect(page.locator("[aria-pressed=true] b")).to_have_text("2")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#practice")).to_be_hidden()

    assert reassignment.reassign(ctx, round_.id, "me", [experts[0].person_id]).moved == 5
    page.keyboard.press("3")
    expect(page.locator("#count")).to_have_text("2 of 2 done")
    expect(page.locator("#message")).to_contain_text("last one")
    assert b"gold" not in b"".join(frames)


def test_unsent_ratings_arrive_even_after_all_their_items_were_passed_on(ctx, server, page):
    round_ = make_round(ctx, make_dataset(ctx, 4), make_rubric(ctx))
    open_card(page, server)
    server.kill()
    page.keyboard.type("24", delay=60)
    later = page.context.new_page()
    page.close()
    assert reassignment.reassign(ctx, round_.id, "me", [make_person(ctx, "r1").person_id]).moved == 4
    server.start()
    later.goto(f"{server.url}/rate")
    expect(later.get_by_text("Nothing is waiting for you")).to_be_visible()
    wait_until(
        lambda: later.evaluate("!Object.keys(localStorage).some((key) => key.startsWith('reviewkit:'))")
    )
    assert current(ctx, round_.dataset_id)[["rater", "value"]].values.tolist() == [["me", 2], ["me", 4]]
