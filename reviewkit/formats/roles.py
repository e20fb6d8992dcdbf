"""Guessing what each column holds, from its name and its values."""

import re
from collections.abc import Collection

import pandas as pd

from reviewkit.domain.errors import Problem
from reviewkit.formats.batch import ROLES, ReadOptions
from reviewkit.formats.cells import fold, listing, quoted, squash, texts
from reviewkit.formats.column_names import NAMES, RANKED
from reviewkit.formats.findings import Findings
from reviewkit.formats.levels import is_score, missing_outcome
from reviewkit.formats.raters import bare, criterion_in, kind_of_label, kind_of_name, words_of
from reviewkit.formats.tables import Table

_NUMBERED_PASSAGE = re.compile(r"(retrieved)?(passage|context|chunk|document)\d+")
_NOT_RATINGS = re.compile(
    r"\b(final|gold|consensus|majority|mean|average|avg|median|total|diff|difference|agree|agreement|match|id|no|nr"
    r"|number|index|row|column|turn|year|date|time|timestamp|latency|ms|seconds|tokens|cost|length|count|page"
    r"|version|difficulty|priority|temperature|confidence|weight|batch|round|rank|threshold"
    r"|level|complexity|name|email|generated|reviewed)\b"
)
_ANSWER_OF = re.compile(r"(answer|response|output) .+|.+ (answer|response|output)")

WIDE = ("human", "judge", "criterion")
SCORES = (*WIDE, "score", "winner")
TEXT = ("prompt", "answer", "answer_a", "answer_b", "passages", "references")
_REPEATABLE = (*WIDE, "answer", "passages", "references", "reference_contexts", "note", "metadata", "ignore")
_OF_A_RATING = (
    "metric",
    "rater",
    "kind",
    "score",
    "note",
    "order",
    "outcome",
    "reason",
    "adjudicator",
    "winner",
)
_OF_A_SAMPLE = ("stratum", "inclusion_probability", "scale")


class Roles(dict[str, str]):
    """The role of each column."""

    def all(self, *roles: str) -> list[str]:
        return [column for column, role in self.items() if role in roles]

    def one(self, role: str) -> str | None:
        return next(iter(self.all(role)), None)

    def unset(self, *roles: str) -> None:
        self.update(dict.fromkeys(self.all(*roles), ""))


def recognised(name: str, options: ReadOptions) -> bool:
    named = map(squash, [*options.columns, *options.judges])
    return squash(name) in RANKED or squash(name) in named or bool(criterion_in(name, options.scales))


def assign_roles(table: Table, options: ReadOptions, findings: Findings) -> Roles:
    """The user's word where there is one, and a guess elsewhere."""
    corrections = {fold(name): role_named(role) for name, role in options.columns.items()}
    told = {c: role for c in table.cells if (role := corrections.get(fold(str(c))))}
    samples = {str(c): _sample(table.cells[c]) for c in table.cells}
    roles = _by_name(samples, {str(c): role for c, role in told.items()})
    if table.ratings is None:
        _find_scores(roles, samples, told.keys(), options)
    if not roles.all(*SCORES):
        if not roles.all(*TEXT) and table.ratings is None:
            findings.add(Problem(_nothing_found(roles), table.file))
        roles.unset(*_OF_A_RATING, *_OF_A_SAMPLE)
    unused = [c for c in roles.all("") if _scores(samples[c]) and (_may_rate(c) or bare(c) != c)]
    if unused:
        findings.notes.append(f"{table.file}: not read as ratings: {listing(unused)} (--column NAME=human).")
    roles.update(dict.fromkeys(roles.all(""), "metadata" if roles.all(*TEXT) else "ignore"))
    _check_repeats(table, roles, told.keys(), findings)
    return roles


def role_named(text: str) -> str | None:
    """The role that a user means by its key, its label or a usual column name."""
    spelled = {squash(name): role for role, label in ROLES.items() for name in (role, label)}
    return spelled.get(squash(text)) or RANKED.get(squash(text), (None,))[0]


def _sample(column: pd.Series) -> list[str]:
    filled = (column != "" if column.dtype == "str" else column.notna()).to_numpy()
    # By a mask, because choosing by position would first copy the whole column.
    chosen = filled & ((filled.cumsum() - 1) % max(1, filled.sum() // 200) == 0)
    values = texts(column[chosen]).tolist()
    return [value[:100] for value in values if value.strip()]


def _scores(values: list[str]) -> bool:
    """Whether the values are mostly scores. A slip among them must not hide the column."""
    given = [value for value in values if not missing_outcome(value)]
    return bool(given) and sum(map(is_score, given)) > 0.6 * len(given)


def _by_name(samples: dict[str, list[str]], told: dict[str, str]) -> Roles:
    roles = Roles({column: told.get(column, "") for column in samples})
    names = {column: squash(column) for column in roles.all("")}
    for column in sorted(names, key=lambda column: RANKED.get(names[column], ("", 0))[1]):
        role = RANKED.get(names[column], ("",))[0]
        if role == "metadata" or (
            role and not roles.all(role) and _fits(role, names[column], samples[column])
        ):
            roles[column] = role
        elif _NUMBERED_PASSAGE.fullmatch(names[column]):
            roles[column] = "passages"
    answers = [
        c for c in roles.all("") if _is_answer(c) and not _scores(samples[c]) and kind_of_name(c) != "human"
    ]
    if len(answers) > 1 and not roles.all("answer", "answer_a"):
        roles.update(dict.fromkeys(answers, "answer"))
    for column, name in names.items():
        if name == "context" and "retrievalcontext" in names.values():  # DeepEval's reference material
            roles[column] = "reference_contexts"
        elif name == "reason" and roles.one("outcome") and roles[column] != "note":
            roles[column] = "reason"
        elif name == "item" and roles[column] == "id" and not roles.one("prompt") and _prose(samples[column]):
            roles[column] = "prompt"
    return roles


def _prose(values: list[str]) -> bool:
    return sum(value.count(" ") for value in values) > 3 * len(values)


def _fits(role: str, name: str, values: list[str]) -> bool:
    """Everyday names such as `type` and `order` take a role only with the right values."""
    if role == "kind":
        return (
            name == "kind" or name.startswith("rater") or (bool(values) and all(map(kind_of_label, values)))
        )
    if role == "order":
        return (
            name != "order"
            or not values
            or not all(map(str.isdigit, values))
            or set(values) <= {"0", "1", "2"}
        )
    if role == "outcome":
        return any(fold(value) in ("scored", "skipped", "not applicable", "failed") for value in values)
    return True


def _find_scores(
    roles: Roles, samples: dict[str, list[str]], told: Collection[object], options: ReadOptions
) -> None:
    """Decide between a row for each rating and a column for each rater or criterion."""
    judges = {fold(name) for name in options.judges}
    pairs = bool(roles.all("answer_a", "system_a", "order"))

    released: list[str] = []

    def release(role: str) -> None:
        released.extend(column for column in roles.all(role) if column not in told)
        roles.update(dict.fromkeys(released, ""))

    def scored(column: str) -> bool:
        verdicts = sum(fold(value) in ("a", "b", "tie") for value in samples[column])
        return _scores(samples[column]) or (pairs and verdicts > 0.6 * len(samples[column]))

    if roles.one("answer_a") and (score := roles.one("score")) and not roles.one("winner"):
        roles[score] = (
            "winner" if score not in told and not any(map(kind_of_name, roles.all(""))) else "score"
        )
    if roles.one("winner"):
        release("score")
        return
    free = [c for c in roles.all("") if _may_rate(c) and scored(c)]
    criteria = [c for c in free if criterion_in(c, options.scales) and not kind_of_name(c)]
    rater = roles.one("rater") or ""
    if kind_of_name(rater) and not (roles.all("score", "criterion") or criteria) and scored(rater):
        release("rater")  # the scores of "Expert" or "Judge", rather than their names
    if (ruling := roles.one("adjudicator")) and not roles.one("rater") and scored(ruling):
        release("adjudicator")
    if roles.one("score") and (roles.all("rater", "kind") or roles.one("score") in told):
        if roles.one("metric") or not (criteria or any(map(kind_of_name, free))):
            return
    elif not (roles.one("metric") and not free):
        release("score")
    free += [column for column in released if scored(column) or _few_words(samples[column])]
    for column in roles.all(""):
        named = fold(column) in judges or (kind_of_name(column) and _few_words(samples[column]))
        if named and _may_rate(column) and not _is_note(column):
            free.append(column)
    # Labels of the user's own show themselves by also being in a column known to be a rater's.
    labels = {fold(value) for column in free if not scored(column) for value in samples[column]}
    for column in filter(_may_rate, roles.all("")):
        if sum(fold(value) in labels for value in samples[column]) > 0.4 * len(samples[column]):
            free.append(column)
    _assign_wide(roles, list(dict.fromkeys(free)), criteria, judges)


def _may_rate(column: str) -> bool:
    return not _NOT_RATINGS.search(" ".join(words_of(column))) and not _is_answer(column)


def _is_answer(column: str) -> bool:
    """`answer_gpt4` holds answers; `answer_score` and `answer_relevancy` do not."""
    return bool(_ANSWER_OF.fullmatch(fold(column))) and bare(column, criterion_in(column, ())) == column


def _few_words(values: list[str]) -> bool:
    """Labels of the user's own, rather than prose or one name throughout."""
    return len(set(values)) > 1 and all(len(value.split()) <= 3 for value in values)


def _is_note(column: str) -> bool:
    return not set(words_of(column)).isdisjoint(NAMES["note"].split())


def _assign_wide(roles: Roles, scored: list[str], criteria: list[str], judges: set[str]) -> None:
    kinds = {column: "judge" if fold(column) in judges else kind_of_name(column) for column in scored}
    found = {*kinds.values(), *roles.values()} & {"human", "judge"}
    # Beside text, a column of small numbers may be anything, unless one side of the comparison is lacking.
    take_all = not roles.all(*TEXT) or len(found) == 1
    for column in scored:
        if kinds[column]:
            roles[column] = kinds[column]
        elif roles.one("rater") or (column in criteria and not found):
            roles[column] = "criterion"
        elif take_all or column in criteria:
            roles[column] = "human"
    if (
        scored
        and not roles.all("id", "group", *TEXT)
        and (first := next(iter(roles)))
        and not kinds.get(first)
    ):
        roles[first] = "id"
    if roles.all(*WIDE):
        roles.update({column: "note" for column in roles.all("") if _is_note(column)})
        if not roles.all("rater", "criterion"):  # a note that names no rater is about the item
            roles.update({column: "" for column in roles.all("note") if not bare(column)})


def _nothing_found(roles: Roles) -> str:
    wanted = "the scores" if roles.all("rater", "metric") else "questions, answers or scores"
    return (
        f"No column was recognised as holding {wanted}. The columns are {listing(roles)}. "
        "Say what they hold (--column NAME=ROLE, with a role such as prompt, answer, score, human or judge)."
    )


def _check_repeats(table: Table, roles: Roles, told: Collection[object], findings: Findings) -> None:
    for role in set(roles.values()).difference(_REPEATABLE):
        if len(columns := roles.all(role)) > 1:
            message = f"Only one of {listing(columns)} can be {quoted(ROLES[role])}. Choose one (--column)."
            findings.add(Problem(message, table.file))
    for column in set(table.repeated).difference(told):
        first = next((c for c in roles if fold(c) == fold(column.rpartition(" #")[0])), None)
        if first and roles[first] not in ("metadata", "ignore", "note"):
            message = (
                "An earlier column has the same name. Rename one, or say what this one holds (--column)."
            )
            findings.add(Problem(message, table.file, column=column))
