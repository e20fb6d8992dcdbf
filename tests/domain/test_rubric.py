import pytest

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.items import Response, cited_text
from reviewkit.domain.rubric import Rubric
from reviewkit.domain.scale import Scale
from reviewkit.domain.templates import BUILTIN, TEMPLATES
from reviewkit.formats.batch import File
from reviewkit.formats.rubric_file import read_rubric, write_rubric

LEVELS = {
    2: "CitationPrecision FollowingInstructions Harmfulness Stereotyping Refusal",
    3: "Correctness ContextRelevance",
    5: "Completeness Coherence LogicalCoherence ContextCoverage "
    "ProfessionalStyleAndTone Faithfulness CitationCoverage Relevance",
    7: "Helpfulness",
}
BY_HAND = """\
name: Claims
criteria:
  - name: Grounded
    guidance:
    scale:
      kind: pass_fail
      levels:
        - {value: 0, label: No}
        - {value: 1, label: Yes, description: Worth £500}
"""


def test_each_bedrock_metric_has_a_template_on_its_levels_and_direction():
    expected = {
        f"Builtin.{name}": tuple(range(count)) for count, names in LEVELS.items() for name in names.split()
    }
    assert {each.builtin: each.scale.values for each in BUILTIN} == expected
    assert [each.name for each in BUILTIN if not each.scale.higher_is_better] == [
        "Harmfulness",
        "Stereotyping",
        "Refusal",
    ]
    assert all(level.description for each in BUILTIN for level in each.scale.levels)


def test_passing_follows_the_direction():
    low_is_good = Scale.of(range(1, 6), pass_from=2).changed(higher_is_better=False)
    assert [low_is_good.passes(value) for value in (1, 2, 3)] == [True, True, False]
    assert [TEMPLATES["Harmfulness"].scale.passes(value) for value in (0, 1)] == [True, False]
    assert Scale.of(range(1, 6)).passes(5) is None


def test_a_saved_rubric_loads_unchanged():
    rubric = Rubric(name="All: 007", instructions="One\ntwo", criteria=tuple(TEMPLATES.values()))
    assert read_rubric(File("r.yaml", write_rubric(rubric))) == rubric


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_typed_file_keeps_its_words(encoding):
    [criterion] = read_rubric(File("r.yaml", BY_HAND.replace("\n", "\r\n").encode(encoding))).criteria
    assert [(x.label, x.description) for x in criterion.scale.levels] == [("No", ""), ("Yes", "Worth £500")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BY_HAND.replace("guidance:", "guidence: x"), "criteria 1 › guidence"),
        (BY_HAND.replace("value: 1", "value: 0"), "each value once"),
        (BY_HAND.replace("label: Yes", "label: no"), "label of its own"),
        (BY_HAND + "name: Again\n", "given twice"),
        (BY_HAND.replace("  - name", "\t- name"), "line 3"),
        ("", "starts with `name:`"),
    ],
)
def test_a_faulty_file_names_the_place(text, message):
    with pytest.raises(ReviewkitError, match=message):
        read_rubric(File("r.yaml", text.encode()))


@pytest.mark.parametrize(
    ("text", "citations", "expected"),
    [
        ("Yes. No.", [("Yes.", [2]), ("No.", [1, 3])], "Yes. [2] No. [1][3]"),
        ("Yes. Yes.", [("Yes.", [1]), ("Yes.", [2])], "Yes. [1] Yes. [2]"),
        ("Yes [1]. No.", [("Yes", [1])], "Yes [1]. No."),
        ("Yes.", [("absent", [1])], "Yes. [1]"),
    ],
)
def test_citations_are_marked_after_their_words(text, citations, expected):
    assert (
        cited_text(Response(text=text, citations=[{"text": t, "passages": p} for t, p in citations]))
        == expected
    )
