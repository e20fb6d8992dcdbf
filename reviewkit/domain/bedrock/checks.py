"""The mistakes in a custom metric, found before anyone pays for a job."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from reviewkit.domain.bedrock.definition import (
    JOB_TYPES,
    MAX_NAME,
    VARIABLE,
    VARIABLES,
    Definition,
    JobType,
    safe_name,
)
from reviewkit.domain.errors import ReviewkitError

MAX_INSTRUCTIONS = 5_000
MAX_LEVELS = 10
MAX_LABEL = 100
MAX_CUSTOM_METRICS = 10

_OTHER_NAMES = {
    "prompt": ("question", "query", "input", "user_input"),
    "prediction": ("answer", "response", "output", "completion", "assistant_turn"),
    "context": ("passages", "documents", "chunks", "search_results", "retrieved_contexts"),
    "ground_truth": ("reference", "reference_answer", "reference_response", "expected", "expected_response"),
    "reference_contexts": ("reference_passages",),
}
_MEANT = {other: name for name, others in _OTHER_NAMES.items() for other in (name, *others)}
_BRACED = re.compile(r"\{+([^{}]*)\}+|[{}]+")
_DICTATES = re.compile(
    r"\b(?:respond|reply|output|return|format|(?:give|provide|write|put) your)\b[^.\n]{0,60}"
    r"\b(?:json|xml|yaml|tags?|following format|this format|single (?:word|number|digit))\b"
    r"|\b(?:respond|reply|answer|output|return) (?:with |using )?(?:only|just)\b"
    r"|\b(?:output|response) format\b"
    r"|\b(?:answer|verdict|score) (?:in|as) (?:an? |valid )?(?:json|xml|yaml)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Finding:
    severity: Literal["error", "warning", "ok"]
    message: str


def errors(findings: Sequence[Finding]) -> list[str]:
    return [finding.message for finding in findings if finding.severity == "error"]


def refuse_errors(findings: Sequence[Finding]) -> None:
    if faults := errors(findings):
        raise ReviewkitError("\n".join(dict.fromkeys(faults)))


def check(definition: Definition, job_type: JobType) -> list[Finding]:
    """Errors first."""
    faults = [*_limits(definition), *_variables(definition, job_type), *_scale(definition)]
    return [
        *(Finding("error", message) for message in dict.fromkeys(faults)),
        *(Finding("warning", message) for message in _doubts(definition)),
    ]


def check_together(definitions: Sequence[Definition], job_type: JobType) -> list[Finding]:
    """The metrics of one job. Each finding names its metric."""
    findings = [
        Finding(finding.severity, f"{definition.name or 'The metric'}: {finding.message}")
        for definition in definitions
        for finding in check(definition, job_type)
    ]
    if len(definitions) > MAX_CUSTOM_METRICS:
        message = f"A job takes at most {MAX_CUSTOM_METRICS} custom metrics, not {len(definitions)}."
        findings.append(Finding("error", f"{message} Make two jobs."))
    names = _repeated([definition.name for definition in definitions])
    return findings + [Finding("error", f"Two metrics are called “{name}”. Rename one.") for name in names]


def unfilled(variable: str, lacking: int, total: int) -> str:
    return (
        f"{{{{{variable}}}}} holds {VARIABLES[variable].holds}, which {lacking:,} of {total:,} rows "
        f"{'lacks' if lacking == 1 else 'lack'}."
    )


def is_not_applicable(label: str) -> bool:
    return label.strip().casefold() in ("n/a", "na", "not applicable")


def _limits(definition: Definition) -> Iterator[str]:
    name, length = definition.name, len(definition.instructions)
    if not name:
        yield "Give the metric a name."
    elif len(name) > MAX_NAME:
        yield f"The name has {len(name)} characters; the limit is {MAX_NAME}."
    elif not re.fullmatch(r"[0-9A-Za-z_.-]+", name):
        yield f"The name may hold only letters, digits and - _ . with no spaces. Try {safe_name(name)}."
    elif name.startswith("Builtin."):
        yield "A name that starts with “Builtin.” is taken for one of Bedrock’s own metrics. Choose another."
    if not definition.instructions.strip():
        yield "Write the instructions."
    if length > MAX_INSTRUCTIONS:
        yield f"The instructions have {length:,} characters; the limit is {MAX_INSTRUCTIONS:,}."


def _variables(definition: Definition, job_type: JobType) -> Iterator[str]:
    job = f"a {JOB_TYPES[job_type].lower().replace(' ', '-')} job"
    for match in _BRACED.finditer(definition.instructions[: 2 * MAX_INSTRUCTIONS]):
        written, inner = match[0], match[1] or ""
        double = VARIABLE.fullmatch(written)
        close = get_close_matches(re.sub(r"\W+", "_", inner.strip().lower()), _MEANT, n=1, cutoff=0.75)
        if double and inner in VARIABLES:
            if job_type in VARIABLES[inner].unavailable:
                yield f"{written} is unavailable in {job}. {VARIABLES[inner].why_not}"
        elif close:
            meant = _MEANT[close[0]]
            fault = "is not a variable" if double else "needs exactly two braces on each side"
            but = f" {VARIABLES[meant].why_not}" if job_type in VARIABLES[meant].unavailable else ""
            yield f"{written} {fault}. Did you mean {{{{{meant}}}}}?{but}"
        elif double:
            known = ", ".join(f"{{{{{n}}}}}" for n, v in VARIABLES.items() if job_type not in v.unavailable)
            yield f"{written[:60]} is an unknown variable. In {job} there are {known}."
        else:
            yield f"Bedrock may take the braces in “{written[:60]}” for a variable. Write it without them."
    for name, variable in VARIABLES.items():
        if job_type in variable.required and name not in definition.variables:
            yield f"{{{{{name}}}}} is missing, and is required in {job}. {variable.why(job_type)}"


def _scale(definition: Definition) -> Iterator[str]:
    scale = definition.scale
    if len(scale) > MAX_LEVELS:
        yield f"The scale has {len(scale)} levels; the limit is {MAX_LEVELS}."
    if len({isinstance(step.value, str) for step in scale}) > 1:
        yield "The scale has mixed values, both numbers and text. Use one kind for every level."
    for number, step in enumerate(scale, 1):
        for part, text in zip(("label (definition)", "value"), step, strict=True):
            if isinstance(text, str) and not (text.strip() and len(text) <= MAX_LABEL):
                yield f"The {part} of level {number} has {len(text)} characters; it needs 1 to {MAX_LABEL}."
    for label in _repeated([step.label.strip().casefold() for step in scale]):
        yield f"The scale has a duplicate label, “{label}”. Give each level its own."
    for value in _repeated([v if isinstance(v, str) else f"{v:zg}" for _, v in scale]):
        yield f"The scale has a duplicate value, {value}. Give each level its own."


def _doubts(definition: Definition) -> Iterator[str]:
    text, scale = definition.instructions, definition.scale
    _, *after = (len(re.findall(r"\w+", re.sub(r"</?\w+>", "", part))) for part in VARIABLE.split(text)[::2])
    if after and (after[-1] > 2 or max(after) > 10):
        yield "Instructions after the variables can spoil the judging. Put the variables last."
    lower = text.casefold()
    if unseen := [x for x, _ in scale if not re.search(rf"(?<!\w){re.escape(x.casefold())}(?!\w)", lower)]:
        yield f"The prompt never mentions these level labels: {', '.join(unseen)}. Say when each applies."
    if match := _DICTATES.search(text):
        yield f"“{match[0]}” dictates an output format. Bedrock adds its own, and the two may clash."
    if not scale:
        yield "There is no rating scale, so Bedrock may be unable to parse or average the verdicts."
    elif len(scale) == 1:
        yield "A scale with one level cannot tell answers apart."
    if any(is_not_applicable(label) and not isinstance(value, str) and value < 0 for label, value in scale):
        yield (
            "Bedrock is reported to return no score for an N/A level below 0. reviewkit sends it as an "
            "ordinary level and reads it back as not applicable, so ignore the console’s average."
        )


def _repeated(values: Sequence[str]) -> list[str]:
    return [value for value, count in Counter(values).items() if count > 1]
