"""An automated and a human job, from the rubric to an agreement figure."""

import re

from playwright.sync_api import expect

from tests.factories import make_dataset, make_round, make_rubric, rate_all
from tests.fakes.bedrock import ROLE, TEAM, bedrock_fixture  # noqa: F401
from tests.harness import Server, pick, settle


def level(prompt):
    return int(re.search(r"\d+", prompt)[0]) % 5


def fill(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")
    settle(page)


def click(page, name):
    page.get_by_role("button", name=name).first.click()
    settle(page)


def submit_and_follow(page, jobs):
    click(page, "Plan the job")
    page.get_by_role("button", name="Submit to Bedrock").dblclick()
    expect(page.get_by_role("button", name="Refresh")).to_be_visible()
    for _ in range(3):
        click(page, "Refresh")
    expect(page.get_by_text("Done, and imported.")).to_have_count(jobs)


def test_an_edited_metric_and_a_work_team_both_reach_agreement(ctx, home, page, bedrock):
    sample = make_round(ctx, make_dataset(ctx, 20), make_rubric(ctx), size=20)
    rate_all(ctx, sample, lambda item, _: level(item.prompt) + 1)
    bedrock.script = lambda _, seen: level(seen.prompt)
    with Server(home) as server:
        page.goto(f"{server.url}/bedrock?view=Custom+metric")
        box = page.get_by_role("textbox", name="Instructions")
        expect(box).not_to_be_empty()
        box.fill("Be strict. " + box.input_value())
        box.press("Control+Enter")
        settle(page)
        click(page, "Use in a job")
        fill(page, "Role ARN", ROLE)
        fill(page, "S3 folder", bedrock.s3_uri)
        submit_and_follow(page, 1)
        [job] = bedrock.jobs.values()
        assert job.custom["Quality"]["instructions"].startswith("Be strict.")

        bedrock.script = lambda _, seen: level(seen.prompt) + 1
        page.goto(f"{server.url}/bedrock?view=New+job&job_type=Human&metric=Quality")
        pick(page, "Items", "Sample (20 items)")
        fill(page, "Work team ARN", TEAM)
        submit_and_follow(page, 2)

        page.get_by_test_id("stMain").get_by_role("link", name="Agreement").first.click()
        expect(page.get_by_role("heading", name="Agreement", exact=True)).to_be_visible()
        settle(page)
        expect(page.get_by_test_id("stMain")).to_contain_text("Bedrock amazon.nova-pro-v1:0")
        expect(page.get_by_test_id("stMetricValue").first).to_contain_text("1.00")
    assert len(bedrock.jobs) == 2
    assert "Traceback" not in server.log.read_text()
