"""Writing a judge, beside the exact prompt that it makes of a real item."""

from typing import Any

import streamlit as st

from reviewkit.domain.judge import KIND_NAMES, JudgeSpec
from reviewkit.domain.prompts import missing_evidence
from reviewkit.services import datasets, judges, run_plans
from reviewkit.services.context import Context
from reviewkit.services.judges import JudgeVersion, Trial
from reviewkit.ui.judges.run import published_rubrics
from reviewkit.ui.navigation import go, link
from reviewkit.ui.pickers import pick_dataset
from reviewkit.ui.widgets import announce, attempt, choose, finding, panes, plain

_SUGGESTED = ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "amazon.nova-pro-v1:0")
_NO_ENDPOINT = """\
No endpoint is configured. Set these where reviewkit runs, and start it again. \
`OLLAMA` is a name of your choice, and the key is optional.

```
REVIEWKIT_ENDPOINTS__OLLAMA__URL=http://localhost:11434/v1
REVIEWKIT_ENDPOINTS__OLLAMA__API_KEY=…
```"""


def write_view(ctx: Context) -> None:
    form, preview = panes(2)
    spec = None
    with form, attempt():
        editable = {v.label: v for v in judges.list_versions(ctx) if v.kind in ("converse", "openai")}
        base = choose("Judge", {**editable, "A new judge": None}, "edit")
        name = base.name if base else st.text_input("Name", "My judge")
        if fields := _form(ctx, base):
            spec = JudgeSpec.parse(fields)
        if (
            st.button(
                "Save as the next version" if base else "Save the judge", type="primary", disabled=not spec
            )
            and spec
        ):
            _save(ctx, name, spec, base)
    with preview, attempt():
        _preview(ctx, spec)


def _form(ctx: Context, base: JudgeVersion | None) -> dict[str, Any] | None:
    """The judge's fields, or None while it has no model."""
    endpoints, key = judges.endpoints(ctx), base.id if base else "new"
    was = base.runnable() if base else JudgeSpec(kind="baseline")
    kinds = ["converse", "openai"]
    first = kinds.index(was.kind) if base else int(bool(endpoints))
    kind = st.radio("Served by", kinds, first, KIND_NAMES.__getitem__, key=f"kind-{key}", horizontal=True)
    fields: dict[str, Any] = {"kind": kind, "examples": was.examples, "remap": was.remap}
    if kind == "openai" and not endpoints:
        st.info(_NO_ENDPOINT)
        return None
    with st.container(horizontal=True):
        if kind == "openai":
            known = list(dict.fromkeys(filter(None, [was.endpoint, *endpoints])))
            fields["model"] = st.text_input(
                "Model", was.model, key=f"model-{key}", placeholder="As the server names it"
            )
            fields["endpoint"] = st.selectbox("Endpoint", known, key=f"endpoint-{key}", width=180)
        else:
            models = list(dict.fromkeys([was.model, *_SUGGESTED] if was.kind == kind else _SUGGESTED))
            about = "Choose one, or type any model id, inference profile or ARN."
            fields["model"] = st.selectbox(
                "Model", models, key=f"models-{key}", accept_new_options=True, help=about
            )
            fields["region"] = st.text_input(
                "Region", was.region, key=f"region-{key}", placeholder="As configured", width=140
            )
    with st.container(horizontal=True):
        fields["temperature"] = st.number_input(
            "Temperature", 0.0, 2.0, float(was.temperature), 0.1, key=f"temperature-{key}"
        )
        fields["max_tokens"] = st.number_input(
            "Longest reply, in tokens", 1, 200_000, was.max_tokens, 500, key=f"tokens-{key}"
        )
    titles = {"prompt": "Prompt for single answers", "pair_prompt": "Prompt for pairs"}
    for (field, title), tab in zip(titles.items(), st.tabs(list(titles.values())), strict=True):
        fields[field] = tab.text_area(
            title, getattr(was, field), 240, key=f"{field}-{key}", label_visibility="collapsed"
        )
    st.caption("The rubric and the item fill in each `{{variable}}`. How to reply is added at the end.")
    if was.examples or was.remap:
        st.caption(
            f"It keeps {len(was.examples)} worked examples and the remaps of {len(was.remap)} criteria."
        )
    return fields if fields["model"] else None


def _save(ctx: Context, name: str, spec: JudgeSpec, base: JudgeVersion | None) -> None:
    saved = judges.save(ctx, name, spec, new=base is None)
    said = f"Nothing changed, so it is still {saved.label}." if saved == base else f"Saved {saved.label}."
    if base and saved.number > base.number + 1:
        said += f" It starts from version {base.number}, so it lacks what later versions changed."
    announce(said)
    st.session_state.setdefault("choices", {})["edit"] = saved.label
    go("judges", view="Run", judge=saved.label)


def _preview(ctx: Context, spec: JudgeSpec | None) -> None:
    if not datasets.list_datasets(ctx):
        st.markdown("With some answers imported, you can read the exact prompt here and try the judge.")
        link("datasets", "Import your answers")
        return
    dataset = pick_dataset(ctx)
    criteria = {
        f"{each.criterion.name} ({version.label})": each
        for version in published_rubrics(ctx, dataset)
        for each in version.criteria
    }
    if not criteria:
        return
    with st.container(horizontal=True):
        on = choose("Criterion", criteria, "try")
        item_id = st.text_input("Item id", placeholder="The first", width=140)
    subject = run_plans.trial_subject(ctx, dataset.id, on.criterion.mode, item_id)
    if reason := missing_evidence(on.criterion, subject.item):
        st.info(plain(f"The judge would skip item {subject.item.id}, which has {reason.replace('_', ' ')}."))
        return
    if st.button("Try it on this item", icon=":material/science:", disabled=not spec) and spec:
        with attempt(), st.spinner("Asking the judge…"):
            _show_trial(judges.try_on(ctx, spec, on, subject))
    st.caption(plain(f"The exact prompt for item {subject.item.id}" if spec else "The default prompt"))
    prompt = judges.prompt_for(spec or JudgeSpec(kind="baseline"), on, subject)
    st.code(prompt, language=None, wrap_lines=True, height=520)


def _show_trial(trial: Trial) -> None:
    finding(trial.said)
    for shown, verdict in trial.verdicts.items():
        order = f"{shown[0]} shown first. " if len(trial.verdicts) > 1 else ""
        st.caption(f"{order}{verdict.input_tokens:,} tokens read, {verdict.output_tokens:,} written.")
        st.text(verdict.reply if verdict.rating.outcome == "failed" else verdict.rating.note)
    if trial.dropped:
        st.caption(plain(f"The model refused, so the call did without: {', '.join(trial.dropped)}."))
