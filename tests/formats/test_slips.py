"""Any one value of the wrong kind gives a message, or items that the card can show."""

import copy
from contextlib import suppress

import pytest

from reviewkit.domain.errors import BadFile
from reviewkit.formats.bedrock_jobs.results import read_output
from reviewkit.formats.item_html import item_html
from tests.formats.samples import batch, file

PASSAGE = {"content": {"text": "Passage."}}
CITATION = {"generatedResponsePart": {"textResponsePart": {"text": "So"}}, "retrievedReferences": [PASSAGE]}
OUTPUT = {"text": "So.", "modelIdentifier": "m", "knowledgeBaseIdentifier": "kb", "citations": [CITATION]}
SCORE = {
    "metricName": "Tone",
    "result": 1,
    "evaluatorDetails": [{"modelIdentifier": "e", "explanation": "x"}],
}
RAG_JOB = {"conversationTurns": [{"inputRecord": {"prompt": "Why?"}, "output": OUTPUT, "results": [SCORE]}]}
MODEL_JOB = {
    "inputRecord": {"prompt": "Why?", "modelResponses": [{"response": "So.", "modelIdentifier": "m"}]},
    "automatedEvaluationResult": {"scores": [SCORE]},
}
THUMB = {"thumbsUpDown": [{"metricName": "Tone", "modelResponseId": "0", "result": True}]}
HUMAN_JOB = MODEL_JOB | {
    "humanEvaluationResult": {
        "modelResponseIdMap": {"0": "m"},
        "humanAnswers": [{"workerId": "w", "answerContent": {"evaluationResults": THUMB}}],
    }
}
CALL = {"traceId": "t", "actionGroupInvocationInput": {"function": "find", "parameters": [{"name": "city"}]}}
TRACE = {
    "trace": {"sessionId": "s", "trace": {"orchestrationTrace": {"invocationInput": CALL}}},
    "chunk": {"bytes": "U28u", "attribution": {"citations": [CITATION]}},
}


def slips(value):
    """The value with each part of it, in turn, replaced."""
    yield from (3, ["x"])
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for wrong in slips(value[key]):
            changed = copy.copy(value)
            changed[key] = wrong
            yield changed


def check(item):
    assert item_html(item)
    assert all(isinstance(r.system, str) and isinstance(r.model, str | None) for r in item.responses)


@pytest.mark.parametrize("record", [RAG_JOB, MODEL_JOB, HUMAN_JOB])
def test_in_a_bedrock_job_s_output(record):
    assert read_output([file([record], "output.jsonl")]).results[0].scores[0][:2] == ("Tone", 1)
    for slipped in slips(record):
        with suppress(BadFile):
            output = read_output([file([slipped], "output.jsonl")])
            names = [name for score in output.results[0].scores for name in (score.metric, *score.sources)]
            assert all(isinstance(name, str) for name in (*names, *output.evaluators))
            check(output.results[0].item)


def test_in_an_agent_s_trace():
    assert "city" in item_html(batch(file([TRACE], "trace.jsonl")).items[0])
    for slipped in slips(TRACE):
        with suppress(BadFile):
            for item in batch(file([slipped], "trace.jsonl")).items:
                check(item)
