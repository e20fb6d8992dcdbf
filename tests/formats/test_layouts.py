"""Wide sheets, files that do not say who is a judge, and pairs."""

import pytest

from reviewkit.domain.scale import preference_scale
from tests.formats.samples import batch, file, problems, said, xlsx

WHO = ("metric", "rater", "kind")


def test_a_column_for_each_rater():
    text = "ID,Question,Answer,Turn,Ay,By,GPT-4,GPT-4 reasoning\n1,Q,A,1,4,,5,Fine\n2,R,B,2,3,2,3,\n"
    assert "“Ay”, “By”" in problems(text)  # beside text, they might as well be metadata
    read = batch(text, judges=["gpt-4"])
    assert said(read.ratings, "item_id", "rater", "kind", "note") == [
        ("1", "Ay", "human", "", 4),
        ("2", "Ay", "human", "", 3),
        ("2", "By", "human", "", 2),
        ("1", "GPT-4", "judge", "Fine", 5),
        ("2", "GPT-4", "judge", "", 3),
    ]
    assert read.items[0].metadata == {"Turn": "1"}


def test_a_sheet_of_nothing_but_scores_says_whom_it_took_for_a_judge():
    assert "Taken to be judges: “GPT-4” (--judge-column)." in batch("id,Ay,GPT-4\n1,1,2\n").notes


def test_labels_of_the_users_own_across_the_columns():
    read = batch("id,Ay,topic,GPT-4\n1,refusal,tax,refusal\n2,fine,law,fine\n")
    assert read.sources[0].columns == {"id": "id", "Ay": "human", "topic": "ignore", "GPT-4": "judge"}


def test_a_column_of_answers_for_each_system_is_no_judge():
    read = batch("prompt,answer_gpt4,answer_claude,expert_answer\nQ,Paris,Rome,Paris\nR,a,b,c\n")
    assert [response.system for response in read.items[0].responses] == ["answer_gpt4", "answer_claude"]
    assert read.ratings.empty


def test_numbered_answers_have_numbered_winners():
    assert said(batch("input,output_1,output_2,label\nQ,a,b,1\nR,c,d,2\n", judges=["none"]).verdicts) == [
        1,
        -1,
    ]


@pytest.mark.parametrize("text", ["id,Ay,Orion\n1,1,2\n", "id,rater,score\n1,Ay,1\n1,Orion,2\n"])
def test_it_asks_who_is_a_judge(text):
    assert "people or judges: “Ay”, “Orion”. Name the judges (--judge-column" in problems(text)
    assert batch(text, judges=["orion"]).guessed_kinds.get("Ay") == "human"
    assert batch(text, judges=["orion"]).ratings["kind"].tolist() == ["human", "judge"]
    assert batch(text, judges=["none"]).ratings["kind"].tolist() == ["human", "human"]
    assert "No rater is called “Oreon”" in problems(text, judges=["Oreon"])


@pytest.mark.parametrize(
    "content",
    [
        "id,rater,kind,Empathy,Tone\n1,Ax,human,1,2\n1,judge,judge,2,1\n",
        "id,metric,Ax,judge\n1,Empathy,1,2\n1,Tone,2,1\n",
        "id,Ax_Empathy,Ax_Tone,judge_Empathy_score,judge_Tone_score\n1,1,2,2,1\n",
        "id,Empathy (Ax),Empathy (judge),Tone (Ax),Tone (judge)\n1,1,2,2,1\n",
        xlsx(S=[[None, "Empathy", None, "Tone"], ["id", "Ax", "judge", "Ax", "judge"], [1, 1, 2, 2, 1]]),
    ],
)
def test_raters_and_criteria_across_the_columns(content):
    assert sorted(said(batch(content).ratings, *WHO)) == [
        ("Empathy", "Ax", "human", 1),
        ("Empathy", "judge", "judge", 2),
        ("Tone", "Ax", "human", 2),
        ("Tone", "judge", "judge", 1),
    ]


@pytest.mark.parametrize("names", ["human,judge", "Expert,LLM", "human_score,llm_score", "label,judge_label"])
def test_two_columns_of_scores(names):
    read = batch(f"question,answer,{names}\nQ,a,pass,fail\nR,b,fail,fail\n")
    assert said(read.ratings, "metric", "kind") == [
        ("score", k, v) for k, v in [("human", 1), ("human", 0), ("judge", 0), ("judge", 0)]
    ]


def test_a_file_for_each_rater():
    files = [file(f"id,accuracy\n1,{n}\n", f"{name}.csv") for n, name in enumerate(["ax", "gpt-4o"], 1)]
    assert said(batch(*files).ratings, *WHO) == [
        ("accuracy", "ax", "human", 1),
        ("accuracy", "gpt-4o", "judge", 2),
    ]


def test_rows_that_lack_their_rater_are_not_merged():
    assert "recognised as the rater" in problems("id,metric,kind,score\n1,m,human,1\n1,m,human,2\n")


def test_numbers_beside_text_are_not_taken_for_ratings():
    read = batch("question,answer,level,score\nQ,a,1,2\nR,b,2,3\n")
    assert (len(read.ratings), read.items[0].metadata) == (0, {"level": "1", "score": "2"})
    assert "not read as ratings: “score”" in read.notes[0]


VERDICTS = "item_id,rater,kind,order,winner\n"
PAIR = {"item_id": "p", "prompt": "Q", "response_a": "a", "response_b": "b"}


def test_a_winner_names_the_answer_whichever_came_first():
    rows = "p,ax,human,AB,model_b\np,bot,judge,AB,A\np,bot,judge,BA,Tie\n"
    rows += "p,slot,judge,BA,first\np,odd,judge,AB,C\n"
    read = batch([PAIR], VERDICTS + rows)
    assert [response.system for response in read.items[0].responses] == ["A", "B"]
    assert said(read.verdicts, "order") == [("AB", -1), ("AB", 1), ("BA", 0), ("BA", -1), ("AB", "failed")]
    assert set(read.verdicts["system_a"]) == {"A"}
    assert set(batch(VERDICTS + rows).verdicts["system_a"]) == {""}
    assert read.scales == {"preference": preference_scale(strength=False)}
    assert "“C”" in read.notes[0]


def test_systems_listed_the_other_way_round_are_the_other_order():
    read = batch("id,model_a,model_b,judge,winner\np,x,y,bot,A\np,y,x,bot,A\nq,x,y,bot,y\n").verdicts
    assert said(read, "system_a", "kind", "order") == [
        ("x", "judge", "AB", 1),
        ("x", "judge", "BA", -1),
        ("x", "judge", "AB", -1),
    ]
    assert read["subject"].nunique() == 2


def test_a_system_in_another_case_is_the_same_system_unless_the_two_meet():
    header = "id,model_a,model_b,judge,winner\n"
    read = batch(header + "p,X,y,bot,X\np,x,y,other,B\nq,x,y,bot,A\n").verdicts
    assert (said(read, "system_a"), read["subject"].nunique()) == ([("x", 1), ("x", -1), ("x", 1)], 2)
    assert said(batch(header + "p,X,x,bot,A\n").verdicts, "system_a", "system_b") == [("X", "x", 1)]


def test_strength_and_a_rubrics_own_words():
    assert batch(VERDICTS + "p,a,human,,B is much better\n").scales["preference"].values == (-2, -1, 0, 1, 2)
    scale = preference_scale(strength=False)
    scale = scale.changed(
        levels=[{"value": v, "label": w} for v, w in [(-1, "Worse"), (0, "Level"), (1, "Nicer")]]
    )
    assert said(batch(VERDICTS + "p,a,human,AB,nicer\n", scales={"Preference": scale}).verdicts) == [1]


def test_a_wide_sheet_of_pairs():
    read = batch("prompt,answer_a,answer_b,Expert,GPT-4\nQ,a,b,A,B\nQ,c,d,tie,A\n")
    assert len(read.items) == 2
    assert said(read.verdicts, "kind") == [("human", 1), ("human", 0), ("judge", -1), ("judge", 1)]


def test_faulty_pairs_are_named():
    assert "Answer B of this pair is missing" in problems([PAIR | {"response_b": None}])
    assert "“2” names no winner" in problems(VERDICTS + "p,ax,human,AB,2\n")
    assert "“AA” is not an order" in problems(VERDICTS + "p,ax,human,AA,A\n")
    assert "for 1 item: “lost”" in batch([PAIR], VERDICTS + "lost,ax,human,AB,A\n").notes[0]


@pytest.mark.parametrize(("name", "pairs", "verdicts"), [("llmbar", 419, 7946), ("mtbench", 120, 966)])
def test_public_pairs(shared, name, pairs, verdicts):
    folder = shared / "reference" / name
    read = batch(*(file((folder / n).read_bytes(), n) for n in ("pairs.jsonl", "verdicts.csv")))
    assert (len(read.items), read.verdicts["subject"].nunique(), len(read.verdicts)) == (
        pairs,
        pairs,
        verdicts,
    )
    if name == "mtbench":
        second = read.items[1]
        assert [response.system for response in second.responses] == ["alpaca-13b", "gpt-3.5-turbo"]
        assert (second.group, second.history[0]["text"]) == ("100", read.items[0].prompt)
