import csv
import json

import pytest

from tests.factories import make_dataset

HEADER = "item_id,rater,kind,order,winner\n"


def reference(shared, name):
    folder = shared / "reference" / name
    expected = json.loads((folder / "expected.json").read_text())["computed"]
    return folder / "verdicts.csv", folder / "pairs.jsonl", expected


def write(tmp_path, text, name="verdicts.csv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def test_all_nine_llmbar_judges_from_files_and_from_the_workspace(cli, shared):
    verdicts, pairs, expected = reference(shared, "llmbar")
    cli("import", pairs, verdicts, "--dataset", "llmbar")
    for source in ([verdicts, "--pairs", pairs], ["--dataset", "llmbar"]):
        judges = cli("pairwise", *source, "--json").json["judges"]
        assert judges.keys() == expected.keys()
        for name, want in expected.items():
            got, lean = judges[name], judges[name]["bias"]["length"]["lean"]
            for key in ("both_orders", "first_both", "second_both", "position_p"):
                assert got[key] == pytest.approx(want[key], rel=1e-6, abs=0), (name, key)
            figures = {
                "consistency": want["consistency"],
                "first_slot_rate": want["first_slot_rate"],
                "accuracy_a_first": want["accuracy_AB"],
                "accuracy_b_first": want["accuracy_BA"],
                "accuracy": want["combined"]["accuracy"],
                "kappa": want["combined"]["kappa"],
                "length_excess": want["length"]["excess"],
                "length_coefficient": want["length_logit"]["log_length_ratio"],
            }
            assert {key: got[key]["value"] for key in figures} == pytest.approx(figures, abs=1e-6), name
            assert got["preferences"]["win_rates"][0]["ties"] == want["combined"]["ties"]
            assert lean["judge"]["value"] == pytest.approx(want["length"]["picks_longer"])
            margin = got["length_coefficient"]["high"] - got["length_coefficient"]["value"]
            assert margin / 1.966 == pytest.approx(want["length_logit"]["se_log_length_ratio"], rel=0.01)


def test_mtbench_gets_its_agreement_and_a_ranking_but_no_position_figures(cli, shared):
    verdicts, pairs, expected = reference(shared, "mtbench")
    found = cli("pairwise", verdicts, "--pairs", pairs, "--json").json
    keys = {
        "accuracy": "exact_vs_consensus",
        "kappa": "kappa_vs_consensus",
        "accuracy_per_vote": "exact_vs_each_vote",
        "accuracy_per_vote_without_ties": "exact_vs_each_vote_no_ties",
    }
    for name, want in expected["judges"].items():
        got = found["judges"][name]
        assert [got[key]["value"] for key in keys] == pytest.approx(
            [want[k] for k in keys.values()], abs=1e-6
        )
        advantage = expected["alt_test"]["judges"][name]["advantage_probability"]
        assert got["alt_test"]["advantage_probability"] == pytest.approx(advantage)
        assert (got["position_checked"], got["position_p"], got["consistency"]["value"]) == (
            False,
            None,
            None,
        )
    assert found["humans"]["alpha"]["value"] == pytest.approx(expected["humans"]["alpha_nominal"])
    assert list(found["experts"]["ranking"])[::5] == ["gpt-4", "llama-13b"]
    printed = cli("pairwise", verdicts, "--pairs", pairs).out
    assert "unchecked for position" in printed
    assert "shares a model family (GPT) with the answers of gpt-3.5-turbo, gpt-4" in printed


def test_a_verdicts_file_alone_gives_everything_but_length(cli, shared, tmp_path):
    verdicts, _, _ = reference(shared, "llmbar")
    out = tmp_path / "combined.csv"
    judge = cli("pairwise", verdicts, "--json", "--combined", out).json["judges"]["ChatGPT_Vanilla"]
    assert (judge["first_both"], judge["second_both"], judge["kappa"]["n"]) == (133, 10, 419)
    assert judge["length_excess"]["value"] is None
    assert "text of the answers was not given" in judge["length_coefficient"]["reason"]
    rows = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    assert sum(row["winner"] == "tie" for row in rows if row["rater"] == "ChatGPT_Vanilla") == 143


def test_bias_names_the_remedy_only_for_the_judge_that_needs_it(cli, shared):
    verdicts, pairs, _ = reference(shared, "llmbar")
    judges = cli("bias", verdicts, pairs, "--json").json["judges"]
    found = {
        name: {f["topic"] for f in each["findings"] if f["status"] == "found"}
        for name, each in judges.items()
    }
    assert (found["GPT-4_Vanilla"], found["ChatGPT_Vanilla"]) == (set(), {"position", "length"})
    assert "length" not in found["PaLM2_Vanilla"]


def test_bias_of_single_answers_from_a_file(cli, tmp_path):
    rows = "".join(
        f"q{n},Question {n}?,{'word ' * (5 + n % 2 * 40)},{2 + n % 3},{2 + n % 3 + n % 2}\n"
        for n in range(60)
    )
    path = write(tmp_path, "id,question,answer,human_score,judge_score\n" + rows)
    assert "It favours longer answers" in cli("bias", path).out
    assert "The judge is a Claude model" in cli("bias", path, "--judge-model", "claude-opus").out
    assert "no scores by a judge called “x”" in cli("bias", path, "--judge", "x", code=2).err
    assert "No verdicts on pairs" in cli("pairwise", path, code=2).err


def test_chances_given_for_every_pair_do_not_weight_a_judge_that_saw_them_all(cli, tmp_path):
    rows = [f"q{n},judge,judge,AB,{'A' if n < 20 else 'B'},{1 if n < 20 else 0.25}\n" for n in range(100)]
    rows += [row.replace("judge,judge", "expert,human") for row in rows[:40]]
    found = cli(
        "pairwise", write(tmp_path, HEADER.strip() + ",inclusion_probability\n" + "".join(rows)), "--json"
    ).json
    for preferences in (found["experts"], found["judges"]["judge"]["preferences"]):
        assert preferences["win_rates"][0]["rate"]["value"] == pytest.approx(0.2)


def test_an_unknown_winner_is_named(cli, tmp_path):
    error = cli(
        "pairwise", write(tmp_path, HEADER + "q1,expert,human,AB,A\nq2,expert,human,AB,C\n"), code=2
    ).err
    assert "row 3" in error
    assert "“C”" in error
    text = HEADER + "q1,j,judge,AB,A\nq1,j,judge,BA,A\nq2,j,judge,AB,C\nq2,j,judge,BA,A\n"
    found = cli("pairwise", write(tmp_path, text), "--json").json
    assert (found["judges"]["j"]["n"], sum(found["judges"]["j"]["left_out"].values())) == (1, 1)
    assert "“C”" in " ".join(found["notes"])


def test_a_missing_partner_is_named_and_counted(cli, tmp_path):
    answers = "item_id,question,system,answer\nq1,Why?,old,So.\nq1,Why?,new,Just so.\nq2,How?,old,Thus.\n"
    verdicts = write(tmp_path, HEADER + "q1,expert,human,AB,A\nq2,expert,human,AB,B\n")
    found = cli("pairwise", verdicts, "--pairs", write(tmp_path, answers, "pairs.csv"), "--json").json
    assert (found["pairs"], found["without_systems"]) == (2, 1)
    assert "No pair of answers was found for 1 item: “q2”." in found["notes"]


def test_one_system_only_is_named(cli, ctx):
    make_dataset(ctx, 3)
    assert "has only “alpha”" in cli("pairwise", "--dataset", "answers", code=2).err


def test_several_criteria_need_a_choice(cli, tmp_path):
    path = write(tmp_path, "metric," + HEADER + "tone,q1,expert,human,AB,A\nfacts,q1,expert,human,AB,B\n")
    assert "--metric: facts, tone" in cli("pairwise", path, code=2).err
    assert cli("pairwise", path, "--metric", "Facts", "--json").json["experts"]["win_rates"][0]["losses"] == 1
    assert "either" in cli("pairwise", path, "--dataset", "x", code=2).err
