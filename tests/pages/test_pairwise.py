from reviewkit import demo
from reviewkit.domain.templates import PREFERENCE
from reviewkit.services import runs
from tests.factories import make_dataset, make_round, make_rubric, rate_all
from tests.fakes.judges import FakeChat, make_judge, run_judge, verdict


def words(app):
    shown = [each.value for kind in (app.text, app.markdown, app.caption) for each in kind]
    return " ".join([*shown, *(each.proto.body for each in app.get("html"))]).replace("\\", "")


def test_one_system_is_not_enough(ctx, open_page):
    make_dataset(ctx)
    assert "only “alpha”" in words(open_page("pairwise"))


def test_from_nothing_rated_to_a_ranking_by_the_experts_alone(ctx, open_page):
    dataset_id = make_dataset(ctx, 6, ("alpha", "beta", "gamma"))
    assert "Have experts compare pairs" in [
        link.proto.label for link in open_page("pairwise").get("page_link")
    ]
    round_ = make_round(ctx, dataset_id, make_rubric(ctx, PREFERENCE), mode="pair")
    assert "No pair here has a verdict yet" in words(open_page("pairwise"))
    rate_all(ctx, round_, lambda item, _: 1 if item.responses[0].text > item.responses[1].text else -1)
    assert "According to the experts, gamma won every pair" in words(open_page("pairwise"))


def test_the_demo_shows_a_swayed_judge_with_both_its_explanations(ctx, open_page):
    demo.load(ctx)
    assert "favours" not in words(open_page("pairwise", judge="Simulated fair pair judge"))
    shown = words(open_page("pairwise", judge="Simulated swayed pair judge"))
    for phrase in (
        "hybrid-rerank is better than",
        "favours the answer shown first",
        "favours longer answers",
    ):
        assert phrase in shown
    assert (
        shown.count("with hybrid-rerank shown first") == shown.count("with keyword-search shown first") == 5
    )


def test_the_probe_shows_its_cost_and_then_starts(ctx, open_page, monkeypatch):
    dataset_id = make_dataset(ctx, 6, ("alpha", "beta"))
    with FakeChat(lambda prompt: verdict("A is better")) as fake:
        run_judge(
            ctx, make_judge(ctx, fake, monkeypatch), dataset_id, make_rubric(ctx, PREFERENCE), mode="pair"
        )
    app = open_page("pairwise")
    app.session_state["biases"] = True
    assert "12 calls" in words(app.run())
    assert "36 calls" in words(app)
    app.session_state["biases"] = True
    app.button(key="start-padding").click().run()
    assert not app.exception
    assert runs.get(ctx, runs.run_ids(ctx)[0]).plan.purpose == "padding"
