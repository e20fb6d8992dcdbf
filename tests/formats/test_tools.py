"""Only the Label Studio and Bedrock files are real exports; the others are made up here."""

import json

import pytest

from reviewkit.formats.batch import File
from tests.formats.samples import batch, file, problems, said

WHO = ("metric", "rater", "kind")


@pytest.mark.parametrize("name", ["export.csv", "export.json", "export_min.json"])
def test_label_studio_exports_agree(shared, name):
    read = batch(File.open(shared / f"label-studio/label_studio_{name}"))
    rows = sorted(said(read.ratings, "item_id", *WHO))
    assert (read.format, len(read.items), len(rows)) == ("Label Studio", 10, 20)
    assert rows[4:6] == [
        ("000002", "faithfulness", f"annotator {n}", "human", v) for n, v in [(1, 3), (2, 2)]
    ]


def test_label_studio_keeps_skips_drafts_and_predictions_apart():
    def result(stars):
        return [{"from_name": "tone", "value": {"rating": stars}}]

    note = [{"from_name": "why", "value": {"text": ["Curt"]}}]
    annotations = [
        {"completed_by": 1, "result": result(2) + note},
        {"completed_by": 2, "was_cancelled": True},
    ]
    task = {"id": 1, "data": {"question": "Q"}, "annotations": annotations, "drafts": [{"result": result(5)}]}
    read = batch([task | {"predictions": [{"model_version": "v1", "result": result(3)}]}])
    assert said(read.ratings, *WHO, "note") == [
        ("tone", "annotator 1", "human", "Curt", 2),
        ("tone", "annotator 2", "human", "", "skipped"),
        ("tone", "v1", "judge", "", 3),
    ]


def test_argilla():
    responses = {"tone": [{"value": 4, "user_id": "u1"}], "comment": [{"value": "Fine", "user_id": "u1"}]}
    record = {"id": "r", "fields": {"question": "Q"}, "metadata": {"topic": "tax"}, "responses": responses}
    read = batch([record | {"suggestions": {"tone": {"value": 3, "agent": "bot"}}}])
    assert said(read.ratings, "rater", "kind", "note") == [
        ("bot", "judge", "", 3),
        ("u1", "human", "Fine", 4),
    ]
    assert read.items[0].metadata == {"topic": "tax"}


def test_flattened_argilla_leaves_drafts_out():
    head = "id,question,tone.responses,tone.responses.users,tone.responses.status\n"
    read = batch(head + """r,Q,"[4, 1, 2]","['a', 'b', 'c']","['submitted', 'draft', 'discarded']"\n""")
    assert said(read.ratings, "rater") == [("a", 4), ("c", "skipped")]


def test_langfuse():
    text = """id,traceId,timestamp,source,name,dataType,value,stringValue,userId,authorUserName
s1,t1,2026-03-02,ANNOTATION,tone,CATEGORICAL,0,good,customer,Ax
s2,t1,2026-03-01,ANNOTATION,tone,CATEGORICAL,1,bad,customer,Ax
s3,t1,2026-03-03,EVAL,tone,NUMERIC,0.8,,customer,
s4,t1,2026-03-04,ANNOTATION,remark,TEXT,0,Hello,customer,Ax
"""
    read = batch(text, [{"id": "t1", "input": "Q", "output": "A"}])
    assert said(read.ratings, "item_id", "rater", "kind") == [
        ("t1", "Ax", "human", 1),
        ("t1", "Langfuse evaluator", "judge", 0.8),
    ]
    assert read.items[0].prompt == "Q"


def test_langfuse_scores_sent_by_api_may_be_anyones():
    score = {"source": "API", "name": "ok", "dataType": "BOOLEAN", "value": True, "subject": {"id": "t1"}}
    assert "people or judges: “API”" in problems({"data": [score], "meta": {}})
    assert said(batch({"data": [score]}, judges=["API"]).ratings, "item_id", "kind") == [("t1", "judge", 1)]


def test_ragas_joins_a_sheet_of_ratings_by_its_questions():
    row = {"user_input": "Q", "response": "a", "retrieved_contexts": ["p"], "faithfulness": 0.75}
    ragas = file([row, row | {"user_input": "R", "faithfulness": float("nan")}], "ragas.jsonl")
    read = batch(ragas, "question,reviewer,faithfulness\nQ,Ax,pass\nR,Ax,fail\n")
    assert said(read.ratings, "kind") == [("judge", 0.75), ("judge", "failed"), ("human", 1), ("human", 0)]
    assert (read.ratings["subject"].nunique(), len(read.items), read.items[0].metadata) == (2, 2, {})


def test_deepeval():
    metrics = [
        {"name": "Faithfulness", "score": 0.5, "reason": "Half", "evaluationModel": "gpt-4o"},
        {"name": "Bias", "score": 0, "success": False, "error": "Timed out"},
    ]
    case = {
        "input": "Q",
        "actualOutput": "a",
        "context": ["c"],
        "retrievalContext": ["r"],
        "metricsData": metrics,
    }
    read = batch({"testRunData": {"testCases": [case], "conversationalTestCases": []}})
    assert said(read.ratings, "rater", "note") == [
        ("gpt-4o", "Half", 0.5),
        ("DeepEval", "Timed out", "failed"),
    ]
    assert (read.items[0].reference_contexts, read.items[0].responses[0].passages) == (["c"], [{"text": "r"}])


def test_deepeval_csv_splits_passages_but_not_tables():
    items = batch('input,actual_output,retrieval_context\nQ,a,one|two\nR,b,"| x | y |\n|---|---|"\n').items
    assert [len(item.responses[0].passages) for item in items] == [2, 1]


def test_promptfoo_reads_components_rather_than_the_blend():
    rubric = {"pass": True, "score": 0.9, "assertion": {"type": "llm-rubric", "metric": "tone"}}
    broken = rubric | {"score": 0, "metadata": {"graderError": True}}
    human = {"pass": False, "score": 0, "assertion": {"type": "human"}}
    rows = [
        {"provider": {"id": name}, "vars": {"topic": "Q"}, "response": {"output": name}, "score": 0.1}
        | {"gradingResult": {"componentResults": parts}}
        for name, parts in [("x", [{"componentResults": [rubric]}, human]), ("y", [broken])]
    ]
    read = batch({"evalId": "e", "results": {"version": 3, "stats": {}, "results": rows}})
    assert said(read.ratings, "system", "metric", "kind") == [
        ("x", "tone", "judge", 0.9),
        ("x", "tone", "human", 0),
        ("y", "tone", "judge", "failed"),
    ]
    assert [response.text for response in read.items[0].responses] == ["x", "y"]


def test_promptfoo_columns_repeat_for_each_prompt():
    six = "Status,Score,Named Scores,Grader Reason,Comment"
    read = batch(f'question,[x] p,{six},[y] p,{six}\nQ,a,PASS,1,"{{""tone"":1}}",Good,,b,ERROR,0,,,\n')
    assert said(read.ratings, "system", "metric") == [
        ("[x] p", "pass", 1),
        ("[x] p", "tone", 1),
        ("[y] p", "pass", "failed"),
    ]


@pytest.mark.parametrize("column", ["answer", "[openai] prompt"])
def test_a_verdict_before_the_answer_is_a_rating_and_not_part_of_it(column):
    read = batch(f'question,{column}\nQ,[PASS] Paris\nR,"[FAIL] (0.20) Rome\n\nFail Reason: Wrong"\n')
    assert [item.responses[0].text for item in read.items] == ["Paris", "Rome"]
    assert said(read.ratings, "kind", "note") == [("judge", "", 1), ("judge", "Wrong", 0)]


@pytest.mark.parametrize(
    ("name", "rows"), [("judge_byo", 30), ("rag_generate_byo", 50), ("rag_knowledge_base", 15)]
)
def test_bedrock_datasets(shared, name, rows):
    path = shared / f"bedrock/input_{name}.jsonl"
    items = batch(File.open(path)).items
    first = json.loads(path.read_text().splitlines()[0])
    assert len(items) == rows
    assert all(item.references for item in items)
    if name == "judge_byo":
        assert (items[0].prompt, items[0].metadata) == (first["prompt"], {"category": "Shopping Math"})
    if name == "rag_generate_byo":
        response = items[0].responses[0]
        assert (response.system, response.model) == ("third-party-RAG", "third-party-model")
        cited = response.passages[response.citations[1]["passages"][0] - 1]
        assert (response.citations[1]["text"], cited["text"]) == (
            "file number",
            "Commission File No. 000-22513",
        )


def test_a_bedrock_conversation_and_a_retrieve_only_turn():
    def turn(question, **output):
        return {
            "prompt": {"content": [{"text": question}]},
            "output": {"knowledgeBaseIdentifier": "kb", **output},
        }

    found = {"retrievalResults": [{"content": {"text": "p"}, "name": "doc"}]}
    first, second = batch(
        [{"conversationTurns": [turn("Q", text="a"), turn("R", retrievedResults=found)]}]
    ).items
    assert first.group == second.group == first.id
    assert [turn["text"] for turn in second.history] == ["Q", "a"]
    assert (second.responses[0].text, second.responses[0].passages) == (
        None,
        [{"text": "p", "source": "doc"}],
    )
    assert "row 1: This is not a whole Bedrock RAG dataset record: it lacks “prompt”" in problems(
        [{"conversationTurns": [{}]}]
    )
