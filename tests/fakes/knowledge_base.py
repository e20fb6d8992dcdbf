"""A Bedrock knowledge base on loopback.

`script(question, settings)` gives the results for a request's search settings, or raises a `Refusal`.
"""

import pytest

from tests.factories import import_files, jsonl
from tests.fakes.bedrock_service import FakeService, Refusal

ID = "KB12345678"
MODEL = "arn:aws:bedrock:us-east-1::foundation-model/amazon.nova-pro-v1:0"
THROTTLED = Refusal("Too many requests.", "ThrottlingException", 429)
DENIED = Refusal("Not allowed.", "AccessDeniedException", 403)


def result(name, score=0.5, text="Some text.", **metadata):
    location = {"type": "S3", "s3Location": {"uri": f"s3://bucket/docs/{name}"}}
    return {
        "content": {"type": "TEXT", "text": text},
        "location": location,
        "score": score,
        "metadata": metadata,
    }


def second_is_right(question, _settings):
    return [result("other.md", 0.9, "Another text."), result(f"{question.rstrip('?')}.md")]


def make_questions(ctx, count, **columns):
    """Question `7?` is answered by `7.md`. Returns the dataset's id."""
    rows = [
        {"id": f"q{n}", "question": f"{n}?", "reference_sources": f"{n}.md", **columns} for n in range(count)
    ]
    return import_files(ctx, {"questions.jsonl": jsonl(rows)}, "questions").dataset_id


class FakeKnowledgeBase(FakeService):
    service = "bedrock-agent-runtime"
    request_queue_size = 256

    def __init__(self):
        super().__init__()
        self.script, self.page_size, self.asked, self.generated = second_is_right, 100, [], None

    def call(self, operation, request):
        """The work is done outside the lock, so that slow calls overlap."""
        return super().call(operation, request)()

    def retrieve(self, request):
        if request["knowledgeBaseId"] != ID:
            raise Refusal("There is no such knowledge base.", "ResourceNotFoundException", 404)
        [settings] = request["retrievalConfiguration"].values()
        question, start = request["retrievalQuery"]["text"], int(request.get("nextToken", 0))
        self.asked.append((question, settings))
        reranking = settings.get("rerankingConfiguration", {}).get("bedrockRerankingConfiguration", {})
        wanted, end = (
            reranking.get("numberOfRerankedResults", settings["numberOfResults"]),
            start + self.page_size,
        )

        def answer():
            found = self.script(question, settings)[:wanted]
            return {"retrievalResults": found[start:end], **({"nextToken": str(end)} if found[end:] else {})}

        return answer

    def retrieve_and_generate(self, request):
        text = f"About {request['input']['text']}"
        part = {"textResponsePart": {"text": text, "span": {"start": 0, "end": len(text) - 1}}}
        citations = [
            {"generatedResponsePart": part, "retrievedReferences": [result("cited.md", text="Cited.")]}
        ]
        return lambda: self.generated or {"output": {"text": text}, "citations": citations, "sessionId": "s1"}


@pytest.fixture
def base(home, monkeypatch):
    with FakeKnowledgeBase() as fake:
        for name, value in fake.env.items():
            monkeypatch.setenv(name, value)
        yield fake
