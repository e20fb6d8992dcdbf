import pytest
from scipy.stats import spearmanr

HEADER = "item_id,metric,rater,kind,score\n"


@pytest.fixture
def ratings(tmp_path):
    """An expert rated 40 of the 100 items that the judge scored. The judge's first score is off the scale."""
    rows = [f"{i},tone,expert,human,{1 + i % 5}" for i in range(40)]
    rows += [f"{i},tone,bot,judge,{min(5, 2 + i % 5) if i else 9}" for i in range(100)]
    path = tmp_path / "ratings.csv"
    path.write_text(HEADER + "\n".join(rows))
    return path


def test_nq301_from_a_file_and_from_the_workspace(cli, shared):
    arguments = shared / "reference/nq301/ratings.csv", "--adjudicator", "adjudicator"
    from_file = cli("agreement", *arguments, "--json").json["metrics"]["correctness"]
    assert round(from_file["judges"]["gpt-4"]["kappa"]["value"], 3) == 0.695
    assert round(from_file["humans"]["alpha"]["value"], 3) == 0.735

    cli("import", *arguments, "--dataset", "nq")
    from_workspace = cli("agreement", "--dataset", "nq", "--json").json["metrics"]["correctness"]
    assert from_workspace["judges"]["gpt-4"] == from_file["judges"]["gpt-4"]


def test_a_corrected_mean_needs_the_word_that_the_sample_is_random(cli, ratings):
    unknown, random = (
        cli("agreement", ratings, "--scale", "1-5", "--json", *flag).json["metrics"]["tone"]["judges"]["bot"]
        for flag in ([], ["--random-sample"])
    )
    assert unknown["left_out"] == {"off_scale": 1, "no_human_score": 60}
    assert unknown["corrected_mean"]["value"] is None and unknown["corrected_mean"]["reason"]
    assert random["corrected_mean"]["value"] == pytest.approx(3, abs=0.1)


def test_the_table_opens_with_the_finding(cli, ratings):
    out = cli("agreement", ratings, "--scale", "1-5", "--pass-from", "3").out
    assert "scale: 1 to 5" in out and "--random-sample" in out
    assert out.index("kinder than the experts") < out.index("Bad answers let through")


def test_a_slice_of_a_dataset(cli, tmp_path):
    rows = [
        f"{i},Q{i},A{i},{topic},{i % 2},{(i + (topic == 'tax')) % 2}"
        for i, topic in enumerate(["pay"] * 12 + ["tax"] * 8)
    ]
    path = tmp_path / "answers.csv"
    path.write_text("id,question,answer,topic,human_score,judge_score\n" + "\n".join(rows))
    cli("import", path, "--dataset", "d")
    (metric,) = cli("agreement", "--dataset", "d", "--where", "topic=tax", "--json").json["metrics"].values()
    assert [(judge["n"], judge["exact"]["value"]) for judge in metric["judges"].values()] == [(8, 0)]
    assert "pay, tax" in cli("agreement", "--dataset", "d", "--where", "topic=law", code=2).err
    assert "no sample" in cli("agreement", "--dataset", "d", "--sample", "other", code=2).err


def test_bad_input_is_named(cli, ratings):
    assert "either" in cli("agreement", code=2).err
    assert "either" in cli("agreement", ratings, "--dataset", "d", code=2).err
    assert "need --dataset" in cli("agreement", ratings, "--where", "a=b", code=2).err
    assert "reviewkit import" in cli("agreement", "--dataset", "d", "--scale", "1-5", code=2).err
    assert "tone" in cli("agreement", ratings, "--scale", "1-5", "--metric", "style", code=2).err


def test_a_judge_from_0_to_1_is_correlated_with_experts_from_1_to_5(cli, tmp_path):
    experts = [n % 5 + 1 for n in range(40)]
    judge = [min(1, level / 5 + n % 3 / 7) for n, level in enumerate(experts)]
    rows = [f"q{n},{level},{score}\n" for n, (level, score) in enumerate(zip(experts, judge, strict=True))]
    (tmp_path / "a.csv").write_text("item_id,expert,judge\n" + "".join(rows))
    [metric] = cli("agreement", tmp_path / "a.csv", "--json").json["metrics"].values()
    [found] = metric["judges"].values()
    assert found["n"] == 40
    assert found["spearman"]["value"] == pytest.approx(spearmanr(experts, judge).statistic)
    assert found["kappa"]["value"] is found["leniency"]["value"] is None
