from reviewkit.domain.figures import Figure
from reviewkit.domain.retrieval_trials import Limits, Search, Trial
from reviewkit.domain.scale import PASS_FAIL
from reviewkit.reports.agreement import finding, statistics_table
from reviewkit.reports.charts import confusion_chart, interval_chart
from reviewkit.reports.retrieval import trials_table
from reviewkit.stats.agreement import agreement
from tests.stats.tables import FIVE, table


def results(scale, **raters):
    result = agreement(table(**raters), scale)
    return result.judges["judge"], result


def test_the_finding_does_not_flatter_a_judge_that_passes_everything():
    text = finding("Judge", *results(PASS_FAIL, a=[1] * 9 + [0, 1], judge=[1] * 10 + ["failed"]))
    for words in (
        "90% of 10 items",
        "kappa 0.000",
        "100% through",
        "first impression",
        "1 item where the judge failed",
    ):
        assert words in text
    assert "trust" not in text.lower()


def test_the_table_suits_the_scale_and_explains_what_is_undefined():
    rows = statistics_table(*results(PASS_FAIL, a=[1, 1], judge=[1, 1])).set_index("Statistic")
    assert "Within one" not in rows.index and "Quadratic kappa" not in rows.index
    assert rows.loc["Kappa", "Value"] == "undefined" and "the same" in rows.loc["Kappa", "Explanation"]
    assert statistics_table(*results(FIVE, a=[1, 5], judge=[2, 5]))["Statistic"][0] == "Quadratic kappa"


def test_a_confusion_cell_selects_the_two_levels():
    judge, _ = results(FIVE, a=[1, 2], b=[1, 3], judge=[4, 2])
    spec = confusion_chart(judge, FIVE).to_dict()
    assert [(p["name"], p["select"]["fields"]) for p in spec["params"]] == [("cell", ["human", "judge"])]
    (cells,) = spec["datasets"].values()
    assert {(c["human"], c["judge"]): c["Items"] for c in cells if c["count"]} == {
        (1, 4): "1",
        (2, 2): "0.5",
        (3, 2): "0.5",
    }


def test_an_undefined_figure_is_not_drawn_as_a_number():
    spec = interval_chart({"a": Figure(0.5, 0.4, 0.6, 30), "b": Figure.undefined("none")}, "Kappa").to_dict()
    (rows,) = spec["datasets"].values()
    assert [(row["value"], row["Figure"]) for row in rows] == [
        (0.5, "0.50 (0.40 to 0.60)"),
        (None, "undefined"),
    ]


def test_a_setting_that_no_call_answered_is_listed_last_and_without_a_cost():
    def trial(tokens, figure):
        figures = dict.fromkeys(("p50", "p95", "p99", "recall"), figure)
        return Trial(
            search=Search(id="Simulated"), calls=5, warm_up=0, throttled=0, failed=0, tokens=tokens, **figures
        )

    unanswered = trial(None, Figure(None, reason="No call was answered."))
    costs = trials_table([unanswered, trial(1000, Figure(0.9))], Limits())["$ per 1,000"]
    assert costs[0] == 3 and costs.isna().tolist() == [False, True]
