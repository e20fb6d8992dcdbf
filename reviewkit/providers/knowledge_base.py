"""Retrieve and RetrieveAndGenerate on a Bedrock knowledge base."""

from typing import Any

from reviewkit.domain.bedrock.spec import given
from reviewkit.domain.retrieval_filters import Filter
from reviewkit.domain.retrieval_trials import Search
from reviewkit.providers import aws

Record = dict[str, Any]
LONGEST_QUESTION = 20_000
LONGEST_TO_GENERATE = 1_000


class Client:
    """Threads may share it. Without `retries`, each call is one request, so its time is that request's."""

    def __init__(self, search: Search, *, retries: bool = True) -> None:
        self._search = search
        self._aws = aws.client(
            "bedrock-agent-runtime",
            search.region,
            max_pool_connections=search.concurrency,
            read_timeout=300 if search.generator else 60,
            retries={"mode": "standard", "total_max_attempts": 5 if retries else 1},
        )

    def retrieve(self, question: str, where: Filter | None) -> list[Record]:
        """The `retrievalResults`, each with a text."""
        search = self._search
        request = {
            "knowledgeBaseId": search.id,
            "retrievalQuery": {"text": question},
            "retrievalConfiguration": self._configuration(where),
        }
        results: list[Record] = []
        with aws.explained(f"query the knowledge base {search.id}", search.region):
            for page in self._aws.get_paginator("retrieve").paginate(**request):
                results += map(_readable, page["retrievalResults"])
                if len(results) >= search.results:
                    break
        return results[: search.results]

    def generate(self, question: str, where: Filter | None) -> Record:
        """The answer's `text` and `citations`."""
        search = self._search
        settings = given(
            knowledgeBaseId=search.id,
            modelArn=search.generator,
            retrievalConfiguration=self._configuration(where),
            generationConfiguration=search.generation,
        )
        configuration = {"type": "KNOWLEDGE_BASE", "knowledgeBaseConfiguration": settings}
        with aws.explained(f"generate an answer from the knowledge base {search.id}", search.region):
            reply = self._aws.retrieve_and_generate(
                input={"text": question}, retrieveAndGenerateConfiguration=configuration
            )
        citations = [
            citation | {"retrievedReferences": list(map(_readable, citation.get("retrievedReferences", ())))}
            for citation in reply.get("citations", ())
            if "text" in citation.get("generatedResponsePart", {}).get("textResponsePart", {})
        ]
        return {"text": reply["output"]["text"], "citations": citations}

    def _configuration(self, where: Filter | None) -> Record:
        search = self._search
        settings = given(numberOfResults=search.results, overrideSearchType=search.search_type, filter=where)
        if model := search.reranker:
            if not model.startswith("arn:"):
                meta = self._aws.meta
                model = f"arn:{meta.partition}:bedrock:{meta.region_name}::foundation-model/{model}"
            reranking = {"modelConfiguration": {"modelArn": model}, "numberOfRerankedResults": search.results}
            settings |= given(
                numberOfResults=max(search.candidates, search.results),
                rerankingModelType="CUSTOM" if search.managed else None,
                rerankingConfiguration={
                    "type": "BEDROCK_RERANKING_MODEL",
                    "bedrockRerankingConfiguration": reranking,
                },
            )
        return {"managedSearchConfiguration" if search.managed else "vectorSearchConfiguration": settings}


def _readable(result: Record) -> Record:
    """A table's row or an image has no text of its own."""
    content = result.get("content", {})
    row = "\n".join(f"{cell.get('columnName')}: {cell.get('columnValue')}" for cell in content.get("row", ()))
    text = content.get("text") or row or f"[{content.get('type', 'no text').lower()}]"
    return result | {"content": {"text": text}}
