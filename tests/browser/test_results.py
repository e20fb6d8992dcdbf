from playwright.sync_api import expect

from tests import harness
from tests.factories import make_dataset, make_rubric
from tests.scored import store_run


def test_a_bar_leads_to_its_explanations_and_a_point_of_the_trend_to_its_run(ctx, home, page):
    dataset_id, version = make_dataset(ctx, 12), make_rubric(ctx)
    store_run(ctx, dataset_id, version, lambda *_: 3, "Earlier")
    store_run(ctx, dataset_id, version, lambda n, *_: 5 if n == 7 else 2)
    with harness.Server(home) as server:
        page.goto(f"{server.url}/results")
        page.locator("[aria-roledescription=bar][aria-label*='Name: 5']").last.click()
        expect(page.get_by_text("Why q7")).to_be_visible()
        expect(page.get_by_text("Why q0")).to_be_hidden()
        page.goto(f"{server.url}/results?view=Trend")
        page.locator("[aria-roledescription=point][aria-label*=Earlier]").click()
        expect(page.get_by_text("by Earlier: alpha averages 3.00")).to_be_visible()
