"""Bedrock's built-in metrics: where each runs, and which one isolates a symptom."""

from reviewkit.domain.bedrock.definition import JobType
from reviewkit.domain.templates import BUILTIN

CRITERIA = {criterion.builtin: criterion for criterion in BUILTIN if criterion.builtin}

_ANSWERS = ("Correctness", "Completeness", "Faithfulness", "Helpfulness")
_HARMS = ("Harmfulness", "Stereotyping", "Refusal")
_NAMES: dict[JobType, tuple[str, ...]] = {
    "retrieve": ("ContextRelevance", "ContextCoverage"),
    "rag": (*_ANSWERS, "LogicalCoherence", "CitationPrecision", "CitationCoverage", *_HARMS),
    "model": (
        *_ANSWERS,
        "Coherence",
        "Relevance",
        "FollowingInstructions",
        "ProfessionalStyleAndTone",
        *_HARMS,
    ),
    "human": (),
}
BUILTINS = {job_type: tuple(f"Builtin.{name}" for name in names) for job_type, names in _NAMES.items()}

EVALUATORS = (
    "amazon.nova-pro-v1:0",
    "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "us.anthropic.claude-haiku-4-5-20251001-v1:0",
    "us.amazon.nova-2-lite-v1:0",
)
"""Suggestions only: models come and go faster than releases."""

_SYMPTOMS = (
    ("The answer is true, but the passages do not say it", "Faithfulness", "Correctness would pass it."),
    ("It cites passages that do not back it", "CitationPrecision", "Coverage ignores extra citations."),
    ("Claims go without a citation", "CitationCoverage", "Precision sees only the citations given."),
    ("It answers part of the question", "Completeness", "Faithfulness would pass the part that is there."),
    ("It evades or declines", "Refusal", "Lower is better. An evasive answer is often faithful."),
    ("The passages are off the topic", "ContextRelevance", "It scores each passage, with no answer."),
    ("A fact that the answer needs was not retrieved", "ContextCoverage", "It needs a reference answer."),
)
GUIDE = [
    {
        "symptom": symptom,
        "metric": f"Builtin.{name}",
        "job_type": next(job_type for job_type, names in _NAMES.items() if name in names),
        "note": note,
    }
    for symptom, name, note in _SYMPTOMS
]
