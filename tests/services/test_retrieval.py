import pytest

from reviewkit.domain.errors import Conflict, Forbidden, ReviewkitError
from reviewkit.domain.templates import PASSAGE_RELEVANCE
from reviewkit.formats.batch import File
from reviewkit.formats.trec import read_qrels
from reviewkit.reports.retrieval import notes
from reviewkit.services import datasets
from reviewkit.services.retrieval import labels, rankings
from reviewkit.stats.retrieval import score
from tests.factories import import_files, jsonl, make_person, make_round, make_rubric, rate_all


def chunk(source, text="Text.", **fields):
    return {"text": text, "source": source, **fields}


def add(ctx, *rows):
    rows = [{"id": "q1", "question": f"{row.get('id', 'q1')}?", "system": "one"} | row for row in rows]
    return import_files(ctx, {"rows.jsonl": jsonl(rows)}).dataset_id


def scored(ctx, dataset_id, system="one", k=5, name=None):
    return score(rankings.ranking(ctx, dataset_id, system, labels.load(ctx, dataset_id, name)), k)


def test_labels_match_by_document_and_metadata_in_the_order_given(ctx):
    passages = [
        chunk("s3://b/old-a.pdf", score=0.1),
        chunk("s3://b/b.pdf", score=0.2, metadata={"version": 2}),
        chunk("s3://b/x/a.pdf#7", score=0.3),
        chunk("s3://b/x/a.pdf#8", score=0.4),
        {"page_content": "Text.", "metadata": {"source": "b.pdf", "version": 3.0}},
        chunk("c.pdf", cited_only=True),
    ]
    sources = ["a.pdf", {"source": "b.pdf", "version": 3, "grade": 2}, "c.pdf"]
    found = scored(ctx, add(ctx, {"passages": passages, "Reference Sources": sources}), k=10)
    assert found.top["grade"].fillna(0).tolist() == [0, 0, 1, 1, 2]
    assert found.questions.loc["q1", ["recall", "mrr", "unjudged"]].tolist() == [2 / 3, 1 / 3, 2]


def test_a_spreadsheet_of_document_ids_is_enough(ctx):
    text = 'id,question,passages,reference_sources\n1,Why?,"[""4"", ""7""]",7\n2,How?,,3\n3,Who?,"[""1""]",\n'
    found = scored(ctx, import_files(ctx, {"rows.csv": text}).dataset_id, "default")
    assert found.questions["mrr"].to_dict() == {"1": 0.5, "2": 0}
    assert (found.counts["without_results"], found.counts["without_relevant_label"]) == (1, 1)


def test_labels_that_match_nothing_are_pointed_out(ctx):
    found = scored(ctx, add(ctx, {"passages": [chunk("a.pdf")], "reference_sources": "a.docx"}))
    assert "a label says “a.docx” and a result “a.pdf”" in notes(found)[-1]


def test_a_label_file_is_stored_once_and_goes_with_its_dataset(ctx):
    dataset_id = add(ctx, {"passages": [chunk("a"), chunk("b")]})

    def save(text, who=ctx):
        return labels.save_file(who, dataset_id, "qrels", read_qrels(File("qrels", text)))

    with pytest.raises(ReviewkitError, match="labels none of this dataset's questions"):
        save(b"1 0 b 1")
    with pytest.raises(Forbidden):
        save(b"q1 0 b 1", make_person(ctx, "Owner", "owner"))
    assert labels.names(ctx, dataset_id) == []
    for _ in range(2):
        assert "1 question that this dataset lacks" in save(b"q1 0 b 1\nq9 0 b 1").notes[0]
    with pytest.raises(Conflict):
        save(b"q1 0 a 1")
    assert scored(ctx, dataset_id).figures["mrr"].value == 0.5
    labels.remove_file(ctx, dataset_id, "qrels")
    save(b"q1 0 a 1")
    assert scored(ctx, dataset_id).figures["mrr"].value == 1
    datasets.delete_dataset(ctx, dataset_id)
    assert labels.files(ctx, dataset_id) == []


def test_ratings_of_passages_become_labels_that_outlast_rechunking(ctx):
    texts = {"Preamble.": 0, "The answer.": 2, "Near miss.": 1}
    passages = [chunk(source, text) for source, text in zip("aab", texts, strict=True)]
    dataset_id = add(ctx, {"passages": [*passages, chunk("c", "Disputed.")]})
    people = [ctx, make_person(ctx, "Second")]
    round_ = make_round(ctx, dataset_id, make_rubric(ctx, PASSAGE_RELEVANCE), people, 2, mode="passage")
    for person, vote in zip(people, (0, 2), strict=True):
        rate_all(person, round_, lambda item, _, v=vote: texts.get(item.responses[0].passages[0]["text"], v))
    add(ctx, {"system": "rechunked", "passages": [chunk("a", "Preamble. The answer."), chunk("d")]})

    assert "split: 1 passage" in labels.load(ctx, dataset_id, "Experts: Passage relevance").notes[-1]
    columns = ["relevant", "mrr", "unjudged"]
    assert scored(ctx, dataset_id).questions[columns].to_numpy().tolist() == [[1, 0.5, 1]]
    assert scored(ctx, dataset_id, "rechunked").questions[columns].to_numpy().tolist() == [[1, 1, 1]]


def test_sealed_ratings_never_become_labels(ctx):
    dataset_id = add(ctx, *({"id": f"q{n}", "passages": [chunk("a")]} for n in range(6)))
    rubric = make_rubric(ctx, PASSAGE_RELEVANCE)
    rate_all(ctx, make_round(ctx, dataset_id, rubric, mode="passage", size=4, sealed=True), lambda *_: 2)
    assert labels.names(ctx, dataset_id) == []
    rate_all(ctx, make_round(ctx, dataset_id, rubric, mode="passage", size=4), lambda *_: 2)
    counts = scored(ctx, dataset_id).counts
    assert (counts["queries"], counts["without_relevant_label"]) == (2, 4)


def test_every_result_is_checked_against_its_own_filter(ctx):
    passages = [
        chunk("a", metadata={"tenant": "acme", "v": 1}),
        chunk("b", metadata={"tenant": "zeta", "v": 2}),
    ]
    dataset_id = add(
        ctx,
        {"passages": passages, "filter": '{"tenant": "acme"}'},
        {"id": "q2", "passages": passages, "filter": {"equals": {"key": "tenant", "value": "zeta"}}},
        {"id": "q3", "passages": passages, "filter": "oil"},
    )
    check = rankings.check_filters(ctx, dataset_id, "one")
    assert (check.checked, [(b.question, b.document) for b in check.breaches]) == (
        4,
        [("q1", "b"), ("q2", "a")],
    )
    check = rankings.check_filters(ctx, dataset_id, "one", {"lessThan": {"key": "v", "value": 2}})
    assert (check.checked, len(check.breaches)) == (6, 4)
    add(ctx, {"id": "q4", "passages": passages, "filter": '{"tenant": '})
    assert "cannot be read" in rankings.check_filters(ctx, dataset_id, "one").breaches[-1].reason
