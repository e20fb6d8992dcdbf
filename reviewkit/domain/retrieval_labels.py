"""Labels name documents, not chunks, so they outlast a change of chunking."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from reviewkit.domain.items import Passage

REFERENCE_SOURCES = "reference_sources"
_SOURCE_KEYS = ("source", "x-amz-bedrock-kb-source-uri")


@dataclass(frozen=True, slots=True)
class Label:
    source: str
    """Empty where the metadata alone identifies the document."""
    grade: float = 1
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """What a result's metadata must also say, such as the version."""
    passages: Mapping[str, float] = field(default_factory=dict)
    """By its text, the grade of each passage that was rated itself."""

    @property
    def document(self) -> str:
        if not self.metadata:
            return self.source
        return (
            f"{self.source} ({', '.join(f'{key}: {value}' for key, value in self.metadata.items())})".strip()
        )

    def fits(self, metadata: Mapping[str, Any]) -> bool:
        """A spreadsheet does not keep 3 apart from "3"."""
        return not self.metadata or all(
            key in metadata and (metadata[key] == value or str(metadata[key]) == str(value))
            for key, value in self.metadata.items()
        )


@dataclass(frozen=True, eq=False)
class Labels:
    name: str
    by_question: Mapping[str, Sequence[Label]]
    relevant_from: float = 1
    notes: Sequence[str] = ()

    def graded(self, question: str, passages: Sequence[Passage]) -> Iterator[tuple[str, float | None]]:
        """Each passage's document and grade. The grade is None where no label covers it."""
        by_source: dict[str, list[Label]] = {}
        for each in self.by_question.get(question, ()):
            by_source.setdefault(each.source, []).append(each)
        for passage in passages:
            label = _label_of(passage, by_source) if by_source else None
            if label:
                yield label.document, label.passages.get(passage["text"], label.grade)
            else:
                yield document_of(passage), None


def document_of(passage: Passage) -> str:
    """A passage that names no source stands for itself."""
    return _source(passage) or passage["text"].strip()


def _source(passage: Passage) -> str:
    if source := passage.get("source"):
        return source
    metadata = passage.get("metadata", {})
    return next((str(metadata[key]) for key in _SOURCE_KEYS if key in metadata), "")


def _label_of(passage: Passage, by_source: Mapping[str, Sequence[Label]]) -> Label | None:
    source = _source(passage)
    for name in _names(source) if source else (document_of(passage), ""):
        for label in by_source.get(name, ()):
            if label.fits(passage.get("metadata", {})):
                return label
    return None


@lru_cache(100_000)
def _names(source: str) -> tuple[str, ...]:
    """What a label may call `s3://b/2026/a.pdf#p3`, fullest first: that, `2026/a.pdf`, `a.pdf`."""
    paths = [each.split("/") for each in (source, source.partition("#")[0])]
    endings = ("/".join(path[start:]) for path in paths for start in range(len(path)))
    return (*dict.fromkeys(filter(None, endings)), "")
