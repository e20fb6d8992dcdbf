"""Asking a judge about one subject. Trials and runs both come through here, so they cannot differ."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from reviewkit.domain import prompts
from reviewkit.domain.items import Item, Subject
from reviewkit.domain.judge import JudgeSpec
from reviewkit.domain.ratings import Order, Rating, combine_orders, turned
from reviewkit.domain.rubric import MODES, Mode
from reviewkit.domain.settings import Settings
from reviewkit.domain.verdicts import Verdict, read_verdict
from reviewkit.providers import baseline
from reviewkit.providers.errors import Blocked, Busy, ServiceError
from reviewkit.providers.models import Client, connect
from reviewkit.services.rubrics import PublishedCriterion

ORDERS: dict[Mode, tuple[Order, ...]] = {mode: ("AB", "BA") if mode == "pair" else ("AB",) for mode in MODES}


@dataclass(frozen=True)
class Judge:
    spec: JudgeSpec
    client: Client | None
    """The baseline has none."""

    @classmethod
    def of(cls, spec: JudgeSpec, settings: Settings, dropped: Iterable[str] = ()) -> Self:
        return cls(spec, None if spec.kind == "baseline" else connect(spec, settings, dropped))

    @property
    def dropped(self) -> list[str]:
        """The parts of a request that the model has refused so far."""
        return sorted(self.client.dropped) if self.client else []

    def assess(self, on: PublishedCriterion, subject: Subject, shown: Order, *, pad: bool = False) -> Verdict:
        """Raises Blocked or Busy where the fault is not this call's, which should then be made again."""
        item = as_shown(subject, shown, pad=pad)
        if reason := prompts.missing_evidence(on.criterion, item):
            return Verdict(Rating("skipped", reason=reason))
        if self.client:
            verdict = ask(self.client, prompts.render(self.spec, on.criterion, on.measure_id, item))
        else:
            verdict = Verdict(baseline.rate(on.criterion, item))
        return replace(verdict, rating=replace(verdict.rating, value=turned(verdict.rating.value, shown)))


def as_shown(subject: Subject, shown: Order, *, pad: bool = False) -> Item:
    item = prompts.padded(subject.item, subject.id) if pad else subject.item
    return replace(item, responses=item.responses[::-1]) if shown == "BA" else item


def ask(client: Client, prompt: prompts.Prompt) -> Verdict:
    try:
        reply = client.complete(prompt.text, prompt.choices.schema)
    except (Blocked, Busy):
        raise
    except ServiceError as error:
        return Verdict(Rating("failed", reason="error"), prompt.text, _storable(str(error)))
    if reply.fault:
        rating = Rating("failed", reason=reply.fault)
    else:
        rating = read_verdict(reply.text, prompt.choices, prompt.material)
    rating = replace(rating, note=_storable(rating.note))
    return Verdict(
        rating, prompt.text, _storable(reply.text), reply.input_tokens or 0, reply.output_tokens or 0
    )


def final_rating(spec: JudgeSpec, on: PublishedCriterion, orders: dict[Order, Rating]) -> Rating:
    """What is stored for a subject: a pair's two orders combined, or a single answer's score remapped."""
    if on.criterion.mode == "pair":
        return combine_orders(orders["AB"], orders["BA"])
    rating = orders["AB"]
    return (
        rating if rating.value is None else replace(rating, value=spec.remapped(on.measure_id, rating.value))
    )


def _storable(text: str) -> str:
    """A model can write a NUL or half a surrogate pair, and a database would refuse them."""
    return text.encode(errors="replace").decode().replace("\0", "")
