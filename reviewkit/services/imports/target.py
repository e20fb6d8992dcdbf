"""Where an import goes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    dataset: str
    rubric_version_id: int | None = None
    """The rubric on which the ratings were given. Without one, the import makes its own."""
    random_sample: bool = False
    """The user's word that the rated items were drawn at random from the dataset."""

    @property
    def name(self) -> str:
        return self.dataset.strip()
