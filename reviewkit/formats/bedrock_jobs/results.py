"""The output files of automated and human jobs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reviewkit.domain.bedrock.definition import JobType
from reviewkit.domain.bedrock.human import METHODS
from reviewkit.domain.items import Item
from reviewkit.formats import bedrock_inputs
from reviewkit.formats.batch import File
from reviewkit.formats.containers import decode
from reviewkit.formats.findings import refusal
from reviewkit.formats.records import Record, parse_json

_METHODS = {method[0].lower() + method[1:]: method for method in METHODS}


class Score(NamedTuple):
    metric: str
    result: float | str | None
    """As Bedrock gave it. A worker's comparison is signed: positive favours the first of `sources`."""
    note: str = ""
    worker: str = ""
    sources: tuple[str, ...] = ()
    """Whose answers a worker rated, left first."""


class Result(NamedTuple):
    item: Item
    """As Bedrock echoed it, with a response for each source."""
    scores: list[Score]


@dataclass
class Output:
    results: list[Result] = field(default_factory=list)
    job_types: set[JobType] = field(default_factory=set)
    evaluators: set[str] = field(default_factory=set)
    methods: dict[str, str] = field(default_factory=dict)
    """The rating method of each human metric."""
    unreadable: int = 0
    """Rows of no known shape. How Bedrock writes a row that failed is not documented."""


def read_output(files: Sequence[File]) -> Output:
    output = Output()
    for file in files:
        for row, line in enumerate(decode(file).split("\n") if file.data else (), 1):
            if not line.strip():
                continue
            record = parse_json(file.name, line.encode(), row)
            try:
                results = _results(record, output)
            except (LookupError, TypeError, AttributeError, ValueError):
                output.unreadable += 1
                continue
            for result in results:
                _require_distinct_sources(result.item, file.name, row)
            output.results += results
    if output.unreadable and not output.results:
        raise refusal(
            "This is not a job’s output. Take the files whose names end in _output.jsonl from its S3 folder.",
            files[0].name,
        )
    return output


def _require_distinct_sources(item: Item, file: str, row: int) -> None:
    """Workers' ratings lead to an answer only by its model's name."""
    names = [response.system for response in item.responses]
    if len(set(names)) < len(names):
        raise refusal(
            f"Both answers are from “{names[0]}”, so their ratings cannot be told apart. Give each its own "
            "name in modelResponses and modelResponseIdMap, then attach the files.",
            file,
            row,
        )


def _results(record: Record, output: Output) -> list[Result]:
    if turns := record.get("conversationTurns"):
        items = bedrock_inputs.rag_items([{**t["inputRecord"], "output": t.get("output")} for t in turns])
        if items[-1].responses:
            output.job_types.add("retrieve" if items[-1].responses[0].text is None else "rag")
        return [Result(item, _scores(t.get("results"), output)) for item, t in zip(items, turns, strict=True)]
    echoed = record["inputRecord"]
    responses = [
        {**given, "response": given.get("response", given.get("text"))}
        for given in record.get("modelResponses") or echoed["modelResponses"]
    ]
    item = bedrock_inputs.model_item({**echoed, "modelResponses": responses})
    if "humanEvaluationResult" not in record:
        output.job_types.add("model")
        return [Result(item, _scores((record.get("automatedEvaluationResult") or {}).get("scores"), output))]
    output.job_types.add("human")
    human = record["humanEvaluationResult"] or []
    loops = human if isinstance(human, list) else [human]
    return [Result(item, [score for loop in loops for score in _answers(loop, output)])]


def _scores(given: list[Record] | None, output: Output) -> list[Score]:
    scores = []
    for score in given or ():
        details = score.get("evaluatorDetails") or ()
        output.evaluators.update(str(d["modelIdentifier"]) for d in details if d.get("modelIdentifier"))
        note = "\n\n".join(d["explanation"] for d in details if d.get("explanation"))
        scores.append(Score(str(score["metricName"]), _value(score.get("result")), note.replace("\0", "")))
    return scores


def _value(result: Any) -> float | str | None:
    if isinstance(result, str):
        return None if result.casefold() in ("", "nan", "infinity", "-infinity") else result
    return float(result) if isinstance(result, int | float) else None


def _answers(loop: Record, output: Output) -> Iterator[Score]:
    for answer in loop.get("humanAnswers") or ():
        worker = str(answer.get("workerId") or answer["workerMetadata"]["identityData"]["sub"])
        for kind, entries in ((answer.get("answerContent") or {}).get("evaluationResults") or {}).items():
            for entry in entries if entries and kind in _METHODS else ():
                metric = str(entry["metricName"])
                method = output.methods[metric] = _METHODS[kind]
                ids, result, note = _answer(method, entry, sorted(loop["modelResponseIdMap"]))
                sources = tuple(str(loop["modelResponseIdMap"][str(each)]) for each in ids)
                yield Score(metric, result, note, worker, sources)


def _answer(method: str, entry: Record, ids: list[str]) -> tuple[list[str], float | str | None, str]:
    result = entry.get("result")
    if METHODS[method].mode == "single":
        return [entry["modelResponseId"]], _value(result), ""
    left, right = (
        str(entry.get(f"{side}ModelResponseId", ids[n])) for n, side in enumerate(("left", "right"))
    )
    if not result:
        return [left, right], None, ""
    if method == "ComparisonLikertScale":
        return [left, right], 3.0 - result, f"Raw answer: {result}"
    if method == "ComparisonChoice":
        return [left, right], {left: 1.0, right: -1.0}[str(result["modelResponseId"])], ""
    ranks = {str(each["modelResponseId"]): each["rank"] for each in result}
    return [left, right], float((ranks[left] < ranks[right]) - (ranks[left] > ranks[right])), ""
