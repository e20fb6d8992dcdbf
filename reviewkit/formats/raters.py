"""What a name says: whether a rater is a person or a judge, and which criterion a column is for."""

import re
from collections.abc import Iterable

from reviewkit.formats.cells import fold

DEFAULT_METRIC = "score"
DOUBTFUL = "?"
"""The guess for a column of small numbers beside text, which may be no rater at all."""

_JUDGE = re.compile(
    r"judges?|llm\w*|ai|auto|automatic|automated|autorater|machine|(chat)?gpt\w*|claude|sonnet|opus|haiku|gemini"
    r"|gemma|llama|mistral|mixtral|nova|qwen|deepseek|palm|davinci|prometheus|bedrock|openai|ragas|deepeval"
)
_PERSON = re.compile(
    r"humans?|person|people|experts?|reviewers?|annotators?|labell?er|sme|manual|specialist|adjudicator|dr"
    r"|clinician|doctor|lawyer|underwriter|worker|crowd"
)
_CRITERIA = re.compile(
    r"(?<![a-z])((answer|context|response|factual|citation|logical)[ _-]?)?"
    r"(faithfulness|correctness|completeness|helpfulness|relevanc[ey]|coherence|consistency|fluency|accuracy"
    r"|groundedness|harmfulness|harmlessness|toxicity|conciseness|clarity|tone|safety|quality|hallucination"
    r"|precision|recall|coverage|similarity|readability|usefulness|factuality)(?![a-z])",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"(?<![a-z])(scores?|ratings?|labels?|grade|verdict|winner|preference|notes?|comments?|rationale|reasoning"
    r"|explanation|justification|feedback|reason)(?![a-z])|\(\d+ ?[-–] ?\d+\)",
    re.IGNORECASE,
)


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200])))


def kind_of_name(name: str) -> str:
    """`human`, `judge`, or "" where the name does not tell."""
    words = words_of(name)
    if any(map(_PERSON.fullmatch, words)):
        return "human"
    if any(map(_JUDGE.fullmatch, words)) or re.fullmatch(r"model[ _](score|rating|grade)", fold(name)):
        return "judge"
    return "human" if "rater" in words else ""


def kind_of_label(text: str) -> str:
    """The same for a cell of the kind column, where `model` can only mean a judge."""
    return "judge" if fold(text) in ("model", "eval") else kind_of_name(text)


def criterion_in(column: str, known: Iterable[str]) -> str:
    """The part of a column's name that is a criterion, known from the rubric or from common use."""
    for name in sorted(known, key=len, reverse=True):
        spelled = r"[ _-]*".join(map(re.escape, fold(name).split()))
        if found := re.search(rf"(?<![a-z]){spelled}(?![a-z])", column, re.IGNORECASE):
            return found[0]
    found = _CRITERIA.search(column)
    return found[0] if found else ""


def bare(column: str, without: str = "") -> str:
    """The name less words such as `score` and `notes`, and less the criterion."""
    rest = _FILLER.sub("", column.replace(without, " ", 1) if without else column)
    rest = re.sub(r"\(\s*\)|\[\s*\]", "", rest).strip(" _-–:./|,")
    return re.sub(r"^[(\[](.*)[)\]]$", r"\1", rest).strip()


def split_columns(columns: list[str], known: Iterable[str]) -> dict[str, tuple[str, str]]:
    """The rater and criterion of each wide column, as in `alice_tone`. Either may be ""."""
    by_kind: dict[bool, set[str]] = {True: set(), False: set()}
    for column in columns:
        by_kind[kind_of_name(column) == "judge"].update(words_of(bare(column)))
    shared = {word for word in by_kind[True] & by_kind[False] if len(word) > 2 and not kind_of_name(word)}
    split = {}
    for column in columns:
        run = " ".join(word for word in words_of(column) if word in shared)
        found = criterion_in(column, known), criterion_in(column, [run]) if run else ""
        criterion = max(found, key=len)
        split[column] = bare(column, criterion), criterion
    return split
