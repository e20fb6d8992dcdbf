"""The exact requests and datasets of a submission. Planning calls nothing and changes nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from reviewkit.db import tables as t
from reviewkit.domain.bedrock import checks, human, requests
from reviewkit.domain.bedrock.definition import VARIABLES, Definition
from reviewkit.domain.bedrock.metrics import Metric
from reviewkit.domain.bedrock.policies import policies
from reviewkit.domain.bedrock.requests import Request
from reviewkit.domain.bedrock.spec import Spec
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.domain.prompts import CHARACTERS_PER_TOKEN
from reviewkit.formats.bedrock_jobs.datasets import Layout, Upload, uploads
from reviewkit.formats.bedrock_jobs.definitions import json_file
from reviewkit.formats.cells import count
from reviewkit.services.bedrock import material
from reviewkit.services.bedrock.resolving import Choice, Library, apart
from reviewkit.services.context import Context, fetch, needs
from reviewkit.services.rubrics import load_version

MAX_METRICS = 25
PROMPT_QUOTA_BYTES = 4_096


@dataclass(frozen=True)
class Part:
    """One Bedrock job."""

    systems: tuple[str, ...]
    request: Request
    upload: Upload


@dataclass(frozen=True)
class Plan:
    dataset_id: int
    name: str
    spec: Spec
    metrics: list[Metric]
    parts: list[Part]
    warnings: list[str]
    flow_request: Request | None

    @property
    def prompts(self) -> int:
        return sum(part.upload.prompts for part in self.parts)

    @property
    def summary(self) -> str:
        """With what it will cost, as far as that can be known."""
        metrics = len(self.metrics)
        size = (
            f"{count(len(self.parts), 'job')}, {count(self.prompts, 'prompt')} and {count(metrics, 'metric')}"
        )
        if self.spec.job_type == "human":
            return f"{size}. AWS charges for each prompt that each worker rates."
        if self.spec.knowledge_base:
            return (
                f"{size}: {self.prompts:,} knowledge base queries and at least {self.prompts * metrics:,} "
                "evaluator calls."
            )
        rows = sum(len(line) for part in self.parts for line in part.upload.lines)
        wording = sum(len(metric.definition.instructions) for metric in self.metrics if metric.definition)
        tokens = (rows * metrics + wording * self.prompts) // CHARACTERS_PER_TOKEN
        tokens = round(tokens, 2 - len(str(tokens)))
        return (
            f"{size}: at least {self.prompts * metrics:,} evaluator calls and roughly {tokens:,} input "
            "tokens, plus Bedrock’s own wording."
        )

    def files(self) -> dict[str, bytes]:
        """By path: a folder for each job, with all that it takes to start it by hand."""
        extras = {f"{name}.json": json_file(policy) for name, policy in policies(self.spec).items()}
        if self.flow_request:
            extras["flow-definition.json"] = json_file(self.flow_request)
        return {
            f"{part.request['jobName']}/{name}": data
            for part in self.parts
            for name, data in {
                "request.json": json_file(part.request),
                "dataset.jsonl": part.upload.data,
                **extras,
            }.items()
        }


@needs(Permission.READ)
def plan(ctx: Context, dataset_id: int, spec: Spec, choices: Sequence[Choice], rubric: str = "") -> Plan:
    """Raises a ReviewkitError for what Bedrock would refuse. `rubric` narrows where criteria are sought."""
    with ctx.db.read() as conn:
        name = requests.new_name(spec.name or fetch(conn, t.dataset, dataset_id).name)
        items = material.load(conn, dataset_id, spec)
        metrics, warnings = _metrics(
            Library.load(conn, dataset_id, rubric), spec, choices, material.gaps(items)
        )
        lots, doubts = material.lots(items, spec, metrics)
        workflow = flow_request = None
        if spec.job_type == "human":
            material.check_for_people(conn, dataset_id, spec, metrics)
            flow_request, arn = (
                requests.flow_request(spec, name) if spec.work_team else (None, spec.flow_definition)
            )
            workflow = {"flowDefinitionArn": arn, "instructions": _instructions(conn, metrics)}
    files = []
    for systems, some in lots.items():
        layout = Layout(spec.job_type, requests.source_ids(systems), _shown(spec, metrics))
        files += [(systems, layout.sources, upload) for upload in uploads(some, layout)]
    parts = []
    for number, (systems, sources, upload) in enumerate(files, 1):
        job_name = name if len(files) == 1 else f"{name}-{number:0{len(str(len(files)))}}"
        parts.append(Part(systems, requests.job_request(spec, job_name, metrics, sources, workflow), upload))
    warnings += [*doubts, *_size_warnings(parts, sum(map(len, lots.values())))]
    return Plan(dataset_id, name, spec, metrics, parts, list(dict.fromkeys(warnings)), flow_request)


def _metrics(
    library: Library, spec: Spec, choices: Sequence[Choice], gaps: Counter[str]
) -> tuple[list[Metric], list[str]]:
    chosen = [library.expanded(choice) for choice in dict.fromkeys(choices)]
    limit = checks.MAX_CUSTOM_METRICS if spec.job_type == "human" else MAX_METRICS
    if not 1 <= len(chosen) <= limit:
        raise ReviewkitError(f"Choose from 1 to {limit} metrics (--metric), not {len(chosen)}.")
    if spec.job_type == "human":
        metrics, findings = library.human(chosen, spec.rating_method), []
    else:
        given = checks.check_together(
            [each for each in chosen if isinstance(each, Definition)], spec.job_type
        )
        checks.refuse_errors(given)
        metrics = [library.automated(choice, spec.job_type, gaps) for choice in chosen]
        findings = given + checks.check_together(
            [m.definition for m in metrics if m.definition], spec.job_type
        )
    names = Counter(metric.name for metric in metrics)
    twice = [name for name, times in names.items() if times > 1]
    findings += [checks.Finding("error", f"Two metrics are called “{name}”. Rename one.") for name in twice]
    checks.refuse_errors(findings)
    metrics = apart(metrics)
    return metrics, [*(finding.message for finding in findings), *_metric_warnings(metrics, spec, gaps)]


def _metric_warnings(metrics: Sequence[Metric], spec: Spec, gaps: Counter[str]) -> Iterator[str]:
    for metric in metrics:
        if metric.method and (caveat := human.METHODS[metric.method].caveat):
            yield caveat
        if metric.rubric and metric.criterion.allow_not_applicable:
            yield f"{metric.name}: experts may answer “not applicable”, but this job cannot."
        for name in gaps if metric.definition and metric.rubric else ():
            variable = VARIABLES[name]
            wanted = (
                variable.evidence in metric.criterion.evidence and variable.use(spec.job_type) == "optional"
            )
            if wanted and metric.definition and name not in metric.definition.variables:
                yield f"{metric.name}: {gaps[name]:,} rows lack {variable.holds}, so no row shows it."
    if "reference_contexts" in _shown(spec, metrics) and not all(metric.definition for metric in metrics):
        yield (
            "Bedrock is reported to refuse reference passages in a job with built-in metrics. "
            "If it does, give the metric that uses {{reference_contexts}} a job of its own."
        )
    if len(metrics) > 5:
        yield "Some accounts limit the metrics in a job. If Bedrock refuses this one, make two."


def _size_warnings(parts: Sequence[Part], items: int) -> Iterator[str]:
    rows = [ids for part in parts for details in part.upload.manifest.values() for ids in details.values()]
    if repeats := items - sum(map(bool, rows)):
        yield f"{repeats:,} items repeat another word for word. Each is sent once, and they share its scores."
    if extra := rows.count([]):
        yield f"{extra:,} earlier turns are sent only as context. Bedrock scores and charges for them too."
    if max(part.upload.longest_prompt for part in parts) > PROMPT_QUOTA_BYTES:
        yield "Some prompts are over 4 KB, which is reported to be a quota. Bedrock may refuse them."


def _shown(spec: Spec, metrics: Sequence[Metric]) -> frozenset[str]:
    """Workers see what the criteria show. A judge's rows do not vary with the metrics, so jobs compare."""
    if spec.job_type == "human":
        return frozenset(part for metric in metrics for part in metric.criterion.evidence)
    used = {name for metric in metrics if metric.definition for name in metric.definition.variables}
    cited = {"citations" for metric in metrics if "citations" in metric.criterion.needs}
    return frozenset({"passages", "reference"} | cited | used & {"reference_contexts"})


def _instructions(conn: Connection, metrics: Sequence[Metric]) -> str:
    versions = dict.fromkeys(metric.rubric_version_id for metric in metrics)
    text = human.worker_instructions(
        [load_version(conn, v).rubric.instructions for v in versions if v], metrics
    )
    if len(text) > checks.MAX_INSTRUCTIONS:
        raise ReviewkitError(
            f"The workers’ instructions come to {len(text):,} characters; the limit is "
            f"{checks.MAX_INSTRUCTIONS:,}. Choose fewer criteria, or shorten their wording."
        )
    return text
