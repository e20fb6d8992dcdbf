"""An item as people read it, on the rating card and wherever else it is shown."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher
from html import escape

from reviewkit.domain.items import Item, Passage, Response, ToolCall, Turn, cited_text
from reviewkit.domain.rubric import EVIDENCE, Evidence
from reviewkit.domain.trajectory import TOOL_ROLE, step_lines
from reviewkit.formats import markdown

_SIDES = ("Left answer", "Right answer")
_NEAR_IDENTICAL = 0.5
_MAX_DIFF_WORDS = 1_500  # comparing is quadratic


def item_html(item: Item, evidence: Collection[Evidence] = EVIDENCE) -> str:
    """One answer beside its sources, or a pair side by side.

    An answer is headed by its system, if it has one.
    """
    texts = [cited_text(r) if "citations" in evidence else r.text or "" for r in item.responses]
    reference = _reference(item) if "reference" in evidence else ""
    if not item.responses:
        return f'<div class="item">{_question(item)}{reference}</div>'
    if len(item.responses) == 1:
        [response] = item.responses
        alone = item.kind_of_part == "passage"  # the answer's marks number all its passages, so none links
        shown = set(evidence) - {"passages"} if alone else evidence
        answer = _answer("Answer", response, texts[0], escape(texts[0]), shown)
        main = _question(item) + _steps(response, evidence, item.kind_of_part) + answer + reference
        beside = _passage_to_rate(*response.passages) if alone else _passages(response, evidence)
        return f'<div class="item sides scope"><div>{main}</div>{beside}</div>'
    sides = ""
    for title, response, text, typed in zip(_SIDES, item.responses, texts, _differences(*texts), strict=True):
        answer = _steps(response, evidence) + _answer(title, response, text, typed, evidence)
        sides += f'<div class="scope">{answer}{_passages(response, evidence)}</div>'
    return f'<div class="item">{_question(item)}<div class="sides">{sides}</div>{reference}</div>'


def _section(name: str, title: str, body: str) -> str:
    return f'<section class="{name}"><h2>{escape(title)}</h2>{body}</section>' if body else ""


def _plain(text: str) -> str:
    return f'<p class="plain">{escape(text)}</p>'


def _turn(turn: Turn) -> str:
    kind = "plain called" if turn["role"] == TOOL_ROLE else "plain"
    return f'<p class="{kind}"><b>{escape(turn["role"].capitalize())}:</b> {escape(turn["text"])}</p>'


def _question(item: Item) -> str:
    turns = "".join(map(_turn, item.history))
    question = (
        '<p class="absent">The text of this item was not imported.</p>'
        if item.prompt is None
        else _plain(item.prompt)
    )
    return _section("history", "Earlier turns", turns) + _section("question", "Question", question)


def _answer(title: str, response: Response, text: str, typed: str, evidence: Collection[Evidence]) -> str:
    if "answer" not in evidence or response.text is None:
        return ""
    linked = len(response.passages) if "passages" in evidence else 0
    formatted = markdown.render(text, linked) or '<p class="absent">The answer is empty.</p>'
    body = f'<div class="formatted">{formatted}</div><p class="plain typed">{typed}</p>'
    title = f"{title}: {response.system}" if response.system else title
    return _section("answer", title, body)


def _steps(response: Response, evidence: Collection[Evidence], part: str | None = None) -> str:
    steps = [
        _step(number, call) for number, call in enumerate(response.tool_calls, 1) if "answer" in evidence
    ]
    rated = steps.pop() if steps and part == "tool_call" else ""
    return _section("steps", "Earlier steps" if rated else "Steps", "".join(steps)) + _section(
        "answer", "The tool call to rate", rated
    )


def _step(number: int, call: ToolCall) -> str:
    rows = "".join(f"<dt>{escape(name)}</dt><dd>{escape(value)}</dd>" for name, value in step_lines(call))
    return f'<div class="step"><p><b>{number}. {escape(call["name"])}</b></p><dl>{rows}</dl></div>'


def _reference(item: Item) -> str:
    answers = _section("reference", "Reference answer", "".join(map(_plain, item.references)))
    return answers + _section(
        "reference", "Reference passages", "".join(map(_plain, item.reference_contexts))
    )


def _passages(response: Response, evidence: Collection[Evidence]) -> str:
    listed = "".join(
        _passage(number, passage)
        for number, passage in enumerate(response.passages, 1)
        if "passages" in evidence and ("citations" in evidence or not passage.get("cited_only"))
    )
    return _section("passages", "Passages", listed)


def _passage_to_rate(passage: Passage) -> str:
    source = f'<p class="source">{escape(passage["source"])}</p>' if passage.get("source") else ""
    return _section("passages answer", "The passage to rate", source + _plain(passage["text"]))


def _passage(number: int, passage: Passage) -> str:
    about = [passage.get("source", ""), "cited, but not retrieved" if passage.get("cited_only") else ""]
    head = f'<p class="source"><b>[{number}]</b> {escape(" · ".join(filter(None, about)))}</p>'
    return f'<div class="passage" data-number="{number}">{head}{_plain(passage["text"])}</div>'


def _differences(left: str, right: str) -> tuple[str, str]:
    """Both texts as typed, with the words that differ marked if the two are much alike."""
    words = re.findall(r"\S+\s*|\s+", left), re.findall(r"\S+\s*|\s+", right)
    if max(map(len, words)) > _MAX_DIFF_WORDS:
        return escape(left), escape(right)
    bare = [[word.strip() for word in side] for side in words]
    matcher = SequenceMatcher(None, bare[0], bare[1], autojunk=False)
    if matcher.quick_ratio() < _NEAR_IDENTICAL or matcher.ratio() < _NEAR_IDENTICAL:
        return escape(left), escape(right)
    marked = ["", ""]
    for change, *bounds in matcher.get_opcodes():
        for side in (0, 1):
            text = escape("".join(words[side][bounds[2 * side] : bounds[2 * side + 1]]))
            marked[side] += f"<mark>{text}</mark>" if text and change != "equal" else text
    return marked[0], marked[1]
