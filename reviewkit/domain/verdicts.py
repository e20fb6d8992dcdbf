"""Reads a judge's reply. Only its final verdict counts, and any doubt makes a failure, never a score."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from reviewkit.domain.ratings import Rating
from reviewkit.domain.scale import Scale, preference_scale

NOT_APPLICABLE = "Not applicable"
_KEYS = ("verdict", "score", "rating")
_NUMBER = r"[-+]?\d+(?:\.\d+)?"
# A numbered list under the heading is not a verdict.
_STATED = re.compile(
    rf"(?:\b([^\W\d_]++)[ \t]++)?\b({'|'.join(_KEYS)})[*_\"']*+[ \t]*+[:=]"
    r"(?![ \t\r*_]*+\n[\s*_]*+\d+[.)] )[\s*_]*+(?=([^\n]{0,300}))",
    re.IGNORECASE,
)
_NO_QUALIFIER = ("", "final", "overall", "my")
_OBJECT = re.compile(r'\{\s*+"')
_REFUSAL = re.compile(
    r"\bI(?: am|['’]m)? (?:cannot|can['’]t|won['’]t|unable|sorry|must decline)", re.IGNORECASE
)
_DECORATION = " \t\r\n*_`\"'“”‘’[]{},."
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class Verdict:
    """One call to a judge: its rating, and what was said to get it. A pair's value is positive for A."""

    rating: Rating
    prompt: str | None = None
    reply: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True)
class Choices:
    """What a judge may answer. The value None means not applicable."""

    labels: dict[str, float | None]
    aliases: dict[str, float | None]
    """Other unmistakable names of those levels, such as their numbers."""
    described: str

    @classmethod
    def of(cls, scale: Scale, *, pair: bool = False, not_applicable: bool = False) -> Self:
        # A pair's labels name the places in the prompt, so they are ours, whatever the rubric calls them.
        named = preference_scale(strength=len(scale.levels) == 5) if pair else scale
        labels: dict[str, float | None] = {}
        aliases: dict[str, float | None] = {"A": 1, "B": -1} if pair and len(scale.levels) == 3 else {}
        numbered = scale.ordered and not pair
        numbered &= all(float(x.label) == x.value for x in scale.levels if re.fullmatch(_NUMBER, x.label))
        lines = []
        for level in reversed(scale.levels) if pair else scale.levels:
            label, number = named.label(level.value), f"{level.value:g}"
            labels[label] = level.value
            if numbered and number != label:
                aliases[number] = level.value
                label += f" ({number})"
            lines.append(f"- {label}: {level.description}" if level.description else f"- {label}")
        if not_applicable and NOT_APPLICABLE.casefold() not in map(str.casefold, labels):
            labels[NOT_APPLICABLE] = aliases["N/A"] = aliases["not_applicable"] = None
            lines.append(f"- {NOT_APPLICABLE}: The criterion does not apply here.")
        return cls(labels, aliases, "\n".join(lines))

    def label(self, value: float) -> str:
        return next((label for label, each in self.labels.items() if each == value), f"{value:g}")

    @property
    def reply_format(self) -> str:
        listed = ", ".join(json.dumps(label, ensure_ascii=False) for label in self.labels)
        return (
            'Reply with one JSON object that has two keys: first "reasoning", a few sentences, '
            f'and then "verdict", exactly one of {listed}.'
        )

    @property
    def schema(self) -> dict[str, Any]:
        """Reasoning comes first, because a model writes the keys in this order."""
        verdict = {"type": "string", "enum": list(self.labels)}
        return {
            "type": "object",
            "properties": {"reasoning": {"type": "string"}, "verdict": verdict},
            "required": ["reasoning", "verdict"],
            "additionalProperties": False,
        }


class _Statement(NamedTuple):
    """A verdict as JSON, or as a line such as `Score: 4`."""

    said: str
    reasoning: str
    quoted: bool
    """Whether it may only be a quotation from the material."""
    weight: int
    """2 for the `verdict` that was asked for, 1 for a score or rating, 0 for a `Confidence score`."""


def read_verdict(reply: str, choices: Choices, material: str = "") -> Rating:
    """The rating in a reply. A verdict that may only be a quotation from `material` is not accepted."""
    reply = reply.strip()
    if reply.startswith("<think>"):
        reply = reply.partition("</think>")[2].strip()
    statements = list(_statements(reply, material))
    if not statements and len(_meanings(reply, choices)) == 1:
        statements = [_Statement(reply, "", quoted=False, weight=2)]
    if not statements or statements[-1].quoted:
        return Rating("failed", reason="refused" if _REFUSAL.search(reply) else "unreadable")
    *earlier, final = statements
    meanings = _opening_meanings(final.said, choices)
    if len(meanings) != 1:
        return Rating("failed", reason="off_scale", note=final.reasoning)
    # A judge may change its mind, but a figure for something else does not replace its verdict.
    rivals = (
        each for each in earlier if not each.quoted and (each.weight > final.weight or not final.weight)
    )
    if any(_opening_meanings(each.said, choices) - meanings for each in rivals):
        return Rating("failed", reason="unreadable")
    [value] = meanings
    return Rating("not_applicable" if value is None else "scored", value, note=final.reasoning)


def _statements(reply: str, material: str) -> Iterator[_Statement]:
    def in_prose(start: int, end: int) -> Iterator[_Statement]:
        found = _STATED.findall(reply, start, end)
        planted = {_first_word(said) for *_, said in _STATED.findall(material)} if found else ()
        for before, key, said in found:
            weight = _weight(key) if before.casefold() in _NO_QUALIFIER else 0
            yield _Statement(said, reply, _first_word(said) in planted, weight)

    prose_from = 0
    for start, end, fields in _objects(reply):
        yield from in_prose(prose_from, start)
        prose_from = end
        if key := next((key for key in _KEYS if key in fields), None):
            quoted = _letters(reply[start:end]) in _letters(material)
            reasoning = str(fields.get("reasoning") or reply[:start]).strip()
            yield _Statement(str(fields[key]), reasoning, quoted, _weight(key))
    yield from in_prose(prose_from, len(reply))


def _weight(key: str) -> int:
    return 2 if key.casefold() == "verdict" else 1


def _objects(reply: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    end = 0
    for opening in _OBJECT.finditer(reply):
        if opening.start() >= end:
            try:
                fields, end = _DECODER.raw_decode(reply, opening.start())
            except (ValueError, RecursionError):
                continue
            yield opening.start(), end, {key.casefold(): value for key, value in fields.items()}


def _opening_meanings(said: str, choices: Choices) -> set[float | None]:
    return _meanings(said, choices) or _meanings(said.partition(". ")[0], choices)


def _meanings(said: str, choices: Choices) -> set[float | None]:
    """The levels that these words name. `Good (4)` names two if Good is not 4."""
    known = {name.casefold(): value for name, value in (choices.aliases | choices.labels).items()}
    said = said.strip().casefold()
    bare = said.lstrip(_DECORATION.removesuffix(".")).rstrip(_DECORATION)
    number = re.fullmatch(rf"({_NUMBER})(?: ?(?:/|out of) ?({_NUMBER}))?", bare)
    top = max(value for value in known.values() if value is not None)
    if number and (number[2] is None or float(number[2]) == top):
        bare = str(float(number[1])).removesuffix(".0")
    for name in (said, bare):
        if name in known:
            return {known[name]}
    both = re.fullmatch(r"(.+) \((.+)\)", bare[:300])
    return {known[name] for name in both.groups()} if both and set(both.groups()) <= set(known) else set()


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text.casefold())


def _first_word(text: str) -> str:
    return next(iter(re.findall(r"[^\W_]+", text.casefold())), "")
