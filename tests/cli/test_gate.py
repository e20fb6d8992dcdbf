import pytest


@pytest.fixture
def gate(cli, tmp_path):
    """On 200 items the judge is wrong about one in 25 for accuracy and one in three for tone."""
    rows = ["item_id,metric,rater,kind,score"]
    for metric, every in (("accuracy", 25), ("tone", 3)):
        for i in range(200):
            rows += [
                f"{i},{metric},expert,human,{i % 2}",
                f"{i},{metric},bot,judge,{(i + (i % every == 0)) % 2}",
            ]
    path = tmp_path / "ratings.csv"
    path.write_text("\n".join(rows))
    return lambda options, code: cli("gate", path, *options.split(), code=code)


def test_it_exits_with_0_only_when_every_metric_is_trusted(gate):
    metrics = gate("--judge bot --min-kappa 0.6 --random-sample --json", 1).json["metrics"]
    assert {name: m["decision"] for name, m in metrics.items()} == {
        "accuracy": "trusted",
        "tone": "not_trusted",
    }
    assert "Trusted" in gate("--judge bot --min-kappa 0.6 --random-sample --metric accuracy", 0).out


def test_undecided_says_how_many_more_ratings(gate):
    options = "--judge bot --min-kappa 0.6 --max-let-through 0.06 --random-sample --metric accuracy --json"
    result = gate(options, 1).json["metrics"]["accuracy"]
    assert result["decision"] == "undecided" and result["more_ratings"] > 0


def test_ratings_of_unknown_origin_do_not_pass(gate):
    assert "--random-sample" in gate("--judge bot --min-kappa 0.6 --metric accuracy", 1).out


def test_bad_input_is_named(gate):
    assert "Judges: bot" in gate("--judge expert --min-kappa 0.6", 2).err
    assert "min_kappa" in gate("--judge bot --min-kappa 60", 2).err
