"""What helps a lead to make a judge's next version. Field names are the public JSON keys."""

from dataclasses import dataclass
from difflib import unified_diff

from reviewkit.domain.agreement import Comparison, Remapping


@dataclass(frozen=True)
class Theme:
    """Disagreements that lean the same way, and of which the notes and reasoning say much the same."""

    direction: str
    words: tuple[str, ...]
    typical: str
    """The note that is most like the others."""
    subjects: tuple[int, ...]
    """The widest gaps first."""

    @property
    def name(self) -> str:
        return f"{self.direction}: {', '.join(self.words) or 'nothing in common'}"


@dataclass(frozen=True)
class Revision:
    """A prompt that the judge's model wrote, after reading `shown` disagreements."""

    judge_version_id: int
    field: str
    """`prompt` or `pair_prompt`."""
    old: str
    new: str
    shown: int
    held_out: int
    """Rated items that are left to score it on."""

    @property
    def diff(self) -> str:
        lines = unified_diff(self.old.splitlines(), self.new.splitlines(), "now", "revised", lineterm="")
        return "\n".join(lines)


@dataclass(frozen=True)
class Contest:
    baseline: str
    challengers: dict[str, Comparison]
    tokens_per_item: dict[str, int]
    """Read and written, for the judges whose calls were made here."""
    unscored: dict[str, int]
    """By judge, the rated items that are left out because it learnt from their questions."""
    remapped: list[str]
    """Judges whose levels were fitted to experts' ratings, and so look better on those ratings."""


def changes_nothing(remapping: Remapping) -> bool:
    """Whether the judge gives levels, and each would stay as it is."""
    return remapping.before.value is not None and all(old == new for old, new in remapping.mapping.items())
