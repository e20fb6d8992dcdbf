"""A statistic with its interval, or the reason why there is none."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Figure:
    """`reason` explains a missing value, or a missing or unreliable interval. No field is ever NaN."""

    value: float | None
    low: float | None = None
    high: float | None = None
    n: int | None = None
    reason: str | None = None

    @classmethod
    def undefined(cls, reason: str, n: int | None = None) -> Self:
        return cls(None, n=n, reason=reason)

    def text(self, style: str = ".3f") -> str:
        """Such as `0.695 (0.658 to 0.731)`; the style `.0%` suits a share. A style takes no sign."""
        if self.value is None:
            return "undefined"
        value = format(self.value, "z" + style)
        return value if self.low is None else f"{value} ({self.interval(style)})"

    def interval(self, style: str = ".3f") -> str:
        return "no interval" if self.low is None else f"{self.low:z{style}} to {self.high:z{style}}"
