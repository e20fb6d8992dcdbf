"""The base of values that people write by hand, in a form or a file."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from reviewkit.domain.errors import ReviewkitError


class Model(BaseModel):
    """Frozen, and strict about unknown keys, so that a typing slip is never ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate what a user gave, with an error that names each field at fault."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise ReviewkitError(describe(error)) from None

    def changed(self, **fields: Any) -> Self:
        """A validated copy with other values in these fields."""
        return self.parse({**dict(self), **fields})


def describe(error: ValidationError) -> str:
    """One line per fault, such as `criteria 2 › name: Field required`."""
    lines = []
    for fault in error.errors():
        place = "".join(f" {p + 1}" if isinstance(p, int) else f" › {p}" for p in fault["loc"])
        message = fault["msg"].removeprefix("Value error, ")
        lines.append(f"{place.removeprefix(' › ')}: {message}" if place else message)
    return "\n".join(lines)
