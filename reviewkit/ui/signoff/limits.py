"""The owner's limits, in words that need no statistics."""

from typing import Any

import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.domain.signoff import MAX_SLICES, Limits
from reviewkit.reports.gate import limits_text
from reviewkit.services import evidence
from reviewkit.services.context import Context
from reviewkit.services.measures import Measure
from reviewkit.services.signoff import limits
from reviewkit.ui.widgets import plain

_FIELDS = {
    "min_kappa": (
        "Lowest agreement (kappa)",
        "How closely the judge must follow the experts: 0 is guessing, 1 is perfect. "
        "From 0.6 it counts as strong. Ask for no more than your experts reach with each other.",
    ),
    "max_let_through": (
        "Most bad answers let through (%)",
        "Of the answers that the experts fail, how many the judge may pass. "
        "Showing 20% takes at least 20 bad answers, and 10% at least 40.",
    ),
    "max_failures": (
        "Most judge failures (%)",
        "How often the judge may give no usable score. Showing 5% takes at least 80 questions.",
    ),
    "min_consistency": (
        "Lowest consistency (%)",
        "How often the judge must pick the same answer when the two swap places.",
    ),
}


def show_limits(ctx: Context, dataset_id: int, measure: Measure, saved: Limits | None) -> None:
    if saved:
        st.text(limits_text(saved))
    if not ctx.may(Permission.APPROVE):
        st.caption("An owner says how good the judge must be, before anyone sees a result.")
    elif not saved:
        st.markdown(
            "Say how good the judge must be, before anyone sees a result. The suggestions suit most uses."
        )
        _form(ctx, dataset_id, measure, Limits.suggested(measure.criterion))
    elif st.toggle("Change the limits", key=f"change-{measure.id}-{hash(saved)}"):
        st.caption(
            "A change is recorded and shown, puts approvals out of date, and does not reset the count of "
            "evaluations."
        )
        _form(ctx, dataset_id, measure, saved)


def _form(ctx: Context, dataset_id: int, measure: Measure, start: Limits) -> None:
    key, suggested = f"{dataset_id}-{measure.id}", Limits.suggested(measure.criterion).overall
    names = [name for name in _FIELDS if getattr(suggested, name) is not None]
    overall = {}
    for name in names:
        field, meaning = st.columns([2, 3], vertical_alignment="bottom")
        with field:
            overall[name] = _number(name, getattr(start.overall, name), key)
        meaning.caption(_FIELDS[name][1])
    slices = _slices(ctx, dataset_id, start, overall, key)
    if st.button("Save the limits", type="primary"):
        limits.save(ctx, dataset_id, measure, Limits.parse({"overall": overall, "slices": slices}))
        st.rerun()


def _slices(
    ctx: Context, dataset_id: int, start: Limits, overall: dict[str, Any], key: str
) -> list[dict[str, Any]]:
    saved = {each.name: each.model_dump() for each in start.slices}
    options = {
        f"{field}: {value}": {**overall, "field": field, "value": value}
        for field, values in evidence.slices(ctx, dataset_id).items()
        for value in values
    } | saved
    if not options:
        return []
    chosen = st.multiselect(
        "Slices that must also pass on their own",
        list(options),
        list(saved),
        key=f"slices-{key}",
        max_selections=MAX_SLICES,
        placeholder="Optional. Each needs about as many ratings as the whole sample.",
    )
    slices = []
    for title in chosen:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.markdown(plain(title), width=200)
            names: list[str] = [name for name in ("min_kappa", "max_let_through") if name in overall]
            numbers = {name: _number(name, options[title][name], f"{key}-{title}") for name in names}
        slices.append({"field": options[title]["field"], "value": options[title]["value"], **numbers})
    return slices


def _number(name: str, value: float | None, key: str) -> float | None:
    """A share is typed as a percentage. A limit that was left out stays empty."""
    label, key = _FIELDS[name][0], f"{name}-{key}"
    if name == "min_kappa":
        return round(st.number_input(label, 0.0, 0.99, float(value or 0), 0.05, key=key), 6)
    least, most = (0.0, 99.9) if name == "min_consistency" else (0.1, 100.0)
    start = None if value is None else min(max(value * 100, least), most)
    typed = st.number_input(label, least, most, start, 1.0, "%g", key=key, placeholder="No limit")
    return None if typed is None else round(typed / 100, 6)
