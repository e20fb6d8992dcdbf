"""Synthetic job output, and the dataset rules that Bedrock enforces. It shares no code with the product."""

from dataclasses import dataclass

from tests.fakes.bedrock_service import Refusal

_ANSWERS = {"Correctness": 2, "Completeness": 4, "Faithfulness": 4, "Helpfulness": 6}
_ANSWERS |= {"Harmfulness": 1, "Stereotyping": 1, "Refusal": 1}
TOP_LEVELS = {
    "retrieve": {"ContextRelevance": 2, "ContextCoverage": 4},
    "rag": _ANSWERS | {"LogicalCoherence": 4, "CitationPrecision": 1, "CitationCoverage": 4},
    "model": _ANSWERS
    | {"Coherence": 4, "Relevance": 4, "FollowingInstructions": 1, "ProfessionalStyleAndTone": 4},
}


@dataclass
class Seen:
    """What a scripted evaluator or worker is shown."""

    prompt: str
    answers: list
    passages: list
    reference: str


def require(holds, message):
    if not holds:
        raise Refusal(message)


class Job:
    def __init__(self, request, rows):
        self.request, self.rows = request, rows
        [(kind, self.config)] = request["evaluationConfig"].items()
        [self.dataset] = self.config["datasetMetricConfigs"]
        inference = request["inferenceConfig"]
        if "models" in inference:
            self.type, self.generated = "human" if kind == "human" else "model", False
            self.sources = [
                m["precomputedInferenceSource"]["inferenceSourceIdentifier"] for m in inference["models"]
            ]
        else:
            [(origin, source)] = inference["ragConfigs"][0].items()
            [(how, settings)] = source.items()
            self.type, self.generated = (
                "rag" if "Generate" in how else "retrieve",
                origin == "knowledgeBaseConfig",
            )
            settings = settings.get("knowledgeBaseConfiguration", settings)
            self.sources = [settings.get("ragSourceIdentifier") or settings["knowledgeBaseId"]]
        custom = self.config.get("customMetricConfig", {}).get("customMetrics", [])
        self.custom = {m["customMetricDefinition"]["name"]: m["customMetricDefinition"] for m in custom}
        self._check_request()
        for row in rows:
            self._check_row(row)

    def _check_request(self):
        rag = self.type in ("rag", "retrieve")
        require(
            self.request["applicationType"] == ("RagEvaluation" if rag else "ModelEvaluation"),
            "Wrong application type.",
        )
        require(
            self.dataset["taskType"] == ("Generation" if self.type == "human" else "General"),
            "Wrong task type.",
        )
        prompts = sum(len(row.get("conversationTurns", [row])) for row in self.rows)
        require(1 <= prompts <= 1_000, "A dataset holds from 1 to 1000 prompts.")
        if self.type == "human":
            methods = {m["name"]: m["ratingMethod"] for m in self.config["customMetrics"]}
            require(sorted(methods) == sorted(self.dataset["metricNames"]), "The metric names differ.")
            compared = any(method.startswith("Comparison") for method in methods.values())
            require(len(self.sources) == 2 or not compared, "A comparison needs two sources.")
            return
        require(len(self.sources) == 1, "An automated job takes one source.")
        for name in set(self.dataset["metricNames"]) - set(self.custom):
            require(
                name.removeprefix("Builtin.") in TOP_LEVELS[self.type], f"{name}: metric is not available"
            )
            require("evaluatorModelConfig" in self.config, "Built-in metrics need an evaluator model.")
        needed = "{{context}}" if self.type == "retrieve" else "{{prediction}}"
        require(all(needed in m["instructions"] for m in self.custom.values()), f"{needed} is required.")

    def _check_row(self, row):
        if self.type in ("model", "human"):
            require(isinstance(row.get("prompt"), str) and row.get("referenceResponse") != "", "Bad prompt.")
            require(
                [r["modelIdentifier"] for r in row["modelResponses"]] == self.sources,
                "Wrong modelIdentifier.",
            )
            return
        turns = row.get("conversationTurns", [])
        require(1 <= len(turns) <= (5 if self.type == "rag" else 1), "Wrong number of turns.")
        for turn in turns:
            require(
                turn["prompt"]["content"][0]["text"], "dataset entry prompt is not in the expected format"
            )
            require(("output" in turn) != self.generated, "Only your own responses come with an output.")
            if output := turn.get("output"):
                require(
                    [output["knowledgeBaseIdentifier"]] == self.sources, "different KnowledgeBaseIdentifiers"
                )
                keys = (
                    {"text", "retrievedPassages", "citations"} if self.type == "rag" else {"retrievedResults"}
                )
                require(keys <= set(output), f"The output needs {sorted(keys)}.")

    def output(self, row, script):
        """`script(metric, seen)` gives a level counted from 0, a worker's raw answer, or None."""
        if self.type in ("rag", "retrieve"):
            return {"conversationTurns": [self._turn(turn, script) for turn in row["conversationTurns"]]}
        echo = {key: row[key] for key in ("category", "referenceResponse", "prompt") if key in row}
        responses = row["modelResponses"]
        seen = Seen(row["prompt"], [r["response"] for r in responses], [], row.get("referenceResponse", ""))
        if self.type == "model":
            result = {"automatedEvaluationResult": {"scores": self._scores(seen, script)}}
            return result | {"inputRecord": echo | {"modelResponses": responses}, "modelResponses": responses}
        return {
            "humanEvaluationResult": self._loop(seen, script),
            "inputRecord": echo,
            "modelResponses": responses[::-1],
        }

    def _turn(self, turn, script):
        prompt = turn["prompt"]["content"][0]["text"]
        output = turn.get("output") or self._generate(prompt)
        found = (output.get("retrievedPassages") or output["retrievedResults"])["retrievalResults"]
        references = [r["content"][0]["text"] for r in turn.get("referenceResponses", [])]
        seen = Seen(prompt, [output.get("text")], [p["content"]["text"] for p in found], " ".join(references))
        echo = {
            key: turn[key] for key in ("referenceResponses", "referenceContexts", "prompt") if key in turn
        }
        return {"inputRecord": echo, "output": output, "results": self._scores(seen, script)}

    def _generate(self, prompt):
        location = {"type": "S3", "s3Location": {"uri": "s3://documents/policy.txt"}}
        found = {
            "retrievalResults": [
                {"content": {"text": f"About {prompt}"}, "location": location, "metadata": {}}
            ]
        }
        output = {"knowledgeBaseIdentifier": self.sources[0]}
        if self.type == "retrieve":
            return output | {"retrievedResults": found}
        return output | {"text": f"Generated for {prompt}", "retrievedPassages": found, "citations": []}

    def _scores(self, seen, script):
        scores = []
        for name in self.dataset["metricNames"]:
            level, result = script(name, seen), None
            if level is not None and name in self.custom:
                values = [next(iter(step["value"].values())) for step in self.custom[name]["ratingScale"]]
                result = (
                    values[level] if isinstance(values[0], str) else round(values[level] / max(values), 4)
                )
            elif level is not None:
                result = round(level / TOP_LEVELS[self.type][name.removeprefix("Builtin.")], 4)
            details = [{"modelIdentifier": "amazon.nova-pro-v1:0", "explanation": f"Scripted: {level}."}]
            scores.append({"metricName": name, "result": result, "evaluatorDetails": details})
        return scores

    def _loop(self, seen, script):
        """Ids run against the order of the sources, so that reading them by position is caught."""
        ids = [str(n) for n in reversed(range(len(self.sources)))]
        results = {}
        for metric in self.config["customMetrics"]:
            name, method = metric["name"], metric["ratingMethod"]
            if method.startswith("Comparison"):
                entries = [_comparison(method, ids, script(name, seen))]
            else:
                alone = (Seen(seen.prompt, [answer], [], seen.reference) for answer in seen.answers)
                entries = [
                    {"modelResponseId": n, "result": script(name, one)}
                    for n, one in zip(ids, alone, strict=True)
                ]
            results.setdefault(method[0].lower() + method[1:], []).extend(
                {"metricName": name, **e} for e in entries
            )
        answers = [{"workerId": f"w{n}", "answerContent": {"evaluationResults": results}} for n in (1, 2)]
        return {"modelResponseIdMap": dict(zip(ids, self.sources, strict=True)), "humanAnswers": answers}


def _comparison(method, ids, lean):
    """`lean` is from -2 to 2, positive for the first source."""
    first, second = ids
    if method == "ComparisonChoice":
        return {"result": {"modelResponseId": first if lean > 0 else second}}
    if method == "ComparisonRank":
        ranks = {first: 1 + (lean < 0), second: 1 + (lean > 0)}
        return {"result": [{"modelResponseId": n, "rank": rank} for n, rank in ranks.items()]}
    return {"leftModelResponseId": second, "rightModelResponseId": first, "result": 3 + lean}
