import pytest

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.ratings import RATING_COLUMNS, VERDICT_COLUMNS
from reviewkit.domain.scale import PASS_FAIL, Scale
from reviewkit.formats.levels import parse_scale
from tests.formats.samples import LONG, attempt, batch, long, problems, said


def labels(read):
    return [level.label for level in read.scales["tone"].levels]


def test_the_tables_have_exactly_their_columns():
    read = batch(long([1, 2]))
    assert (tuple(read.ratings), tuple(read.verdicts)) == (RATING_COLUMNS, VERDICT_COLUMNS)


def test_whole_numbers_imply_the_unused_levels_between_them():
    read = batch(long([1, 2, 5, 5], [2, 1, 5, 2]))
    assert read.scales["tone"] == Scale.of([1, 2, 3, 4, 5])
    assert read.notes == ["“tone”: assumed the scale 1 to 5 (--scale)."]


@pytest.mark.parametrize(
    ("people", "judge", "values"),
    [
        ([2, 3], [1, 4, 5], (1, 2, 3, 4, 5)),
        ([5, 5], [5, 5], (1, 2, 3, 4, 5)),
        ([5, 5], [2, 5], (2, 3, 4, 5)),
        ([1, 1], [1, 1], (0, 1)),
        ([0, 0], [0, 0], (0, 1)),
        ([0, "0,5", 1], [], (0, 0.5, 1)),
        ([], [1, 3], (1, 2, 3)),
    ],
)
def test_the_assumed_scale(people, judge, values):
    assert batch(long(people, judge)).scales["tone"].values == values


def test_a_judge_far_from_the_people_is_ambiguous_until_the_scale_is_given():
    text = long([0, 3, 2], [1, 10, 2])
    assert "row 6, column “score”: “bot” gave 10" in problems(text)
    read = batch(text, scale="0-3").ratings
    assert said(read, "reason", "note")[3:] == [("", "", 1), ("off_scale", "10", "failed"), ("", "", 2)]
    assert said(batch(text, scale="0-10").ratings)[4] == 10


def test_a_persons_slip_is_a_problem():
    assert "row 3, column “score”: “7” is not on the scale 1 to 5" in problems(long([1, 7]), scale="1-5")
    assert "“3-4” is not on" in problems(long([1, 5, "3-4"]))
    assert "“3.5” is not on" in problems(long([1, 3.5]), scale="1-5")


def test_ways_to_write_four():
    read = batch(
        long([1, "4", "4.0", " 4,0 ", "4 - Good", "4 (good)", "4/5", "4 stars", "４", "4e0", "Good"])
    )
    assert said(read.ratings) == [1] + [4] * 10
    assert labels(read)[3].lower() == "good"


@pytest.mark.parametrize("score", ["Infinity", "-Infinity"])
def test_an_infinite_score_in_json_is_reported_and_nan_is_missing(score):
    def rated(kind):
        given = [("r1", "human", 1), ("r1", "human", 5), ("bot", "judge", "NaN"), ("r2", kind, score)]
        return [
            {"item_id": n, "rater": rater, "kind": kind, "score": float(value), "note": "NaN or Infinity"}
            for n, (rater, kind, value) in enumerate(given)
        ]

    read = batch(rated("judge"), scale="1-5")
    assert said(read.ratings, "reason")[2:] == [("no_score", "failed"), ("unreadable", "failed")]
    assert f"counted as failed: “{score}”" in read.notes[-1]
    assert set(read.ratings["note"]) == {"NaN or Infinity"}
    assert f"“{score}” is not on the scale" in problems(rated("human"), scale="1-5")


def test_missing_scores_are_never_zero():
    read = batch(
        long([1, 2, "", "N/A", "skip"], ["", "NaN", "I cannot assess this.", "ERROR: timeout", "n/a"])
    )
    assert said(read.ratings, "reason") == [
        *[("", 1), ("", 2), ("", "not_applicable"), ("", "skipped")],
        *[("no_score", "failed"), ("no_score", "failed"), ("unreadable", "failed"), ("error", "failed")],
        ("", "not_applicable"),
    ]
    assert read.ratings["value"].count() == 2
    assert "I cannot assess this." in read.ratings["note"].tolist()


@pytest.mark.parametrize("people", [[1, 0], ["Yes", "no"], ["PASS", "Fail"], ["true", "0"]])
def test_pass_and_fail(people):
    read = batch(long(people, ["fail", 1]))
    assert (read.scales["tone"], said(read.ratings)) == (PASS_FAIL, [1, 0, 0, 1])


def test_words_are_ordered_only_where_their_order_is_known():
    assert labels(batch(long(["good", "Poor"], ["fair"]))) == ["Poor", "Fair", "Good"]
    text = long(["terse", "Warm", "warm"], ["curt", "I cannot assess this."])
    read = batch(text)
    assert (read.scales["tone"].kind, labels(read)) == ("labels", ["curt", "terse", "Warm"])
    assert said(read.ratings) == [2, 3, 3, 1, "failed"]
    assert "in order" in problems(text, pass_from="warm")
    ordered = batch(text, scale="curt,terse,warm", pass_from="Terse").scales["tone"]
    assert (ordered.kind, ordered.pass_from) == ("ordered", 2)


def test_a_rubrics_scale_reads_its_labels():
    levels = [{"value": 0, "label": "None"}, {"value": 0.5, "label": "1"}, {"value": 1, "label": "2"}]
    scale = Scale.parse({"kind": "ordered", "levels": levels})
    read = batch(long(["none", 1, 2]), scales={"TONE": scale}, scale="1-5")
    assert (read.scales, said(read.ratings)) == ({"TONE": scale}, [0, 0.5, 1])


def test_direction_and_pass_level():
    scale = batch(long([1, 5]), pass_from=2, lower_is_better=True).scales["tone"]
    assert [scale.passes(value) for value in (1, 2, 3)] == [True, True, False]
    assert batch(long(["yes", "no"]), lower_is_better=True).scales["tone"].passes(0)
    assert "pass level “7”" in problems(long([1, 5]), pass_from="7")


@pytest.mark.parametrize("scale", [None, "1-5"])
def test_continuous_scores_stay_as_they_are(scale):
    read = batch(long([1, 5, 3], [0.12, 0.97, 1.0]), scale=scale)
    assert (said(read.ratings)[3:], read.scales["tone"].values) == ([0.12, 0.97, 1], (1, 2, 3, 4, 5))


def test_a_stray_half_is_off_a_declared_scale():
    assert said(batch(long([1], [1, 2, 3.5, 4, 5]), scale="1-5").ratings)[3] == "failed"


def test_cutoffs_turn_scores_into_levels_and_leave_other_judges_alone():
    text = long([1, 2, 3], [0.1, 0.4, 0.95]) + "\nq0,tone,other,judge,2\nq1,tone,other,judge,1"
    assert said(batch(text, cutoffs={"Tone": [0.4, 0.8]}).ratings)[3:] == [1, 2, 3, 2, 1]
    assert "takes 2 cut-offs" in problems(text, cutoffs={"": [0.5]})
    assert "cut-offs for “tome”" in problems(text, cutoffs={"tome": [0.4, 0.8]})


@pytest.mark.parametrize("text", ["5", "5-1", "1-1000", "1,1", "a,,b", ""])
def test_a_bad_scale_is_refused(text):
    with pytest.raises(ReviewkitError):
        parse_scale(text)


def test_a_correction_replaces_the_earlier_row_but_another_rater_does_not():
    read = batch(LONG + "q,m,r1,human,fail\nq,m,r2,human,fail\nq,m,r1,human,pass\nq,m,r1,human,\n")
    assert said(read.ratings, "rater") == [("r2", 0), ("r1", 1)]
    assert any("1 rating gave way" in note for note in read.notes)


def test_adjudicators_are_named_never_guessed():
    text = LONG + "q,m,r1,human,1\nq,m,adjudicator,human,0\n"
    assert batch(text).ratings["adjudicator"].tolist() == [False, False]
    assert batch(text, adjudicators=["Adjudicator"]).ratings["adjudicator"].tolist() == [False, True]
    assert "No rater is called “cy”" in problems(text, adjudicators=["cy"])


def test_faulty_details_name_their_cell():
    text = "item_id,rater,kind,score,inclusion_probability\n1,a,human,1,0\n2,a,robot,1,\n"
    text += "3,,human,1,\n4,a,judge,1,1\n"
    read = attempt(text + "5,a,human,1,25%\n")
    places = [(p.row, p.column) for p in read.problems]
    assert places == [(2, "inclusion_probability"), (3, "kind"), (4, "rater"), (6, "kind")]
    assert read.ratings["inclusion_probability"].tolist() == [1, 0.25]


def test_a_judge_on_five_points_beside_pass_and_fail_needs_cutoffs():
    text = long(["pass", "fail"], [5, 1])
    assert "“bot” gave 5" in problems(text)
    assert said(batch(text, cutoffs={"": [3]}).ratings) == [1, 0, 1, 0]
