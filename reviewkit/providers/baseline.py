"""The word-overlap baseline. It understands nothing, so an LLM judge ought to beat it."""

import re
from collections.abc import Iterable

from reviewkit.domain.items import Item, Response, ranked
from reviewkit.domain.ratings import Rating
from reviewkit.domain.rubric import Criterion

_TIE, _MUCH_BETTER = 0.05, 0.5
# Chinese and Japanese have no spaces, so there each character counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W_\u3040-\u30ff\u4e00-\u9fff]+")
_CITATION = re.compile(r"\[\d+\]")
_COMMON = {"a", "an", "and", "are", "as", "at", "be", "by", "for", "in", "is", "it", "of", "on", "the", "to"}


def suits(criterion: Criterion) -> bool:
    """Whether more words in common with a reference or the passages could mean a higher level."""
    shown, scale = set(criterion.evidence), criterion.scale
    about_citations = "citations" in criterion.needs or "Citation" in (criterion.builtin or "")
    comparable = "answer" in shown and bool(shown & {"reference", "passages"})
    return comparable and scale.ordered and scale.higher_is_better and not about_citations


def rate(criterion: Criterion, item: Item) -> Rating:
    """The share of words in common, cut into equal bands, one a level. A pair goes to the larger share."""
    if not suits(criterion):
        return Rating("skipped", reason="not_about_overlap")
    overlaps = [found for response in item.responses if (found := _overlap(criterion, item, response))]
    if len(overlaps) < len(item.responses):
        return Rating("skipped", reason="nothing_to_compare")
    values, (share, note) = criterion.scale.values, overlaps[0]
    if criterion.mode == "single":
        return Rating("scored", values[min(int(share * len(values)), len(values) - 1)], note=note)
    gap = share - overlaps[1][0]
    strength = min(values[-1], (abs(gap) > _TIE) + (abs(gap) > _MUCH_BETTER))
    return Rating(
        "scored", strength if gap > 0 else -strength, note=f"First: {note} Second: {overlaps[1][1]}"
    )


def _overlap(criterion: Criterion, item: Item, response: Response) -> tuple[float, str] | None:
    answer = _words([_CITATION.sub(" ", response.text or "")])
    references = [words for text in item.references if (words := _words([text]))]
    if references and "reference" in criterion.evidence:
        share = max(len(answer & words) / len(words) for words in references)
        return share, f"{share:.0%} of the reference's words are in the answer."
    passages = _words(passage["text"] for passage in ranked(response.passages))
    if passages and "passages" in criterion.evidence:
        share = len(answer & passages) / max(len(answer), 1)
        return share, f"{share:.0%} of the answer's words are in the passages."
    return None


def _words(texts: Iterable[str]) -> set[str]:
    words = set(_WORD.findall(" ".join(texts).casefold()))
    return words - _COMMON or words
