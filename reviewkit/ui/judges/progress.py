"""Starting a run and following it. Any page can call `launcher` with a plan."""

import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.domain.runs import MAX_CONCURRENCY, Plan, Run
from reviewkit.services import runs
from reviewkit.services.context import Context
from reviewkit.ui.navigation import link
from reviewkit.ui.session import context
from reviewkit.ui.widgets import attempt, page_of, plain
from reviewkit.worker.loop import Worker

REFRESH_SECONDS = 1


def launcher(ctx: Context, plan: Plan, label: str, key: str) -> None:
    """The cost of the plan, a button that starts it, and its latest run. The page reruns when that ends."""
    run = runs.latest(ctx, plan)
    if run is None or run.status in ("done", "cancelled"):
        start_button(ctx, plan, label, key)
    if run:
        follow(run)


def start_button(ctx: Context, plan: Plan, label: str, key: str) -> None:
    if not ctx.may(Permission.EDIT):
        return
    with attempt():
        estimate = runs.estimate(ctx, plan)
        with st.container(horizontal=True, vertical_alignment="center"):
            pressed = st.button(label, key=f"start-{key}", type="primary", icon=":material/play_arrow:")
            st.text(str(estimate))
        if pressed:
            with st.spinner("Starting the run…"):
                runs.start(ctx, plan)
            st.rerun()


def follow(run: Run) -> None:
    with st.container(border=True):
        if run.status == "running":
            st.fragment(_live, run_every=REFRESH_SECONDS)(run.id)
        else:
            _show(context(), run)


def _live(run_id: int) -> None:
    ctx = context()
    with attempt():
        run = runs.get(ctx, run_id)
        if run.status != "running":
            st.rerun()
        _show(ctx, run)


def _show(ctx: Context, run: Run) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{plain(run.title)}**", width="content")
        if run.status == "done" and run.outcomes["failed"]:
            st.badge("Done, with failures", color="orange")
        else:
            st.badge(run.status.capitalize(), color="green" if run.status == "done" else "gray")
    if run.status != "done":
        st.progress(1 - run.pending / run.calls)
    st.caption(plain(run.progress))
    if run.reason:
        st.warning(plain(run.reason), icon=":material/pause_circle:")
    elif run.status == "running" and Worker.trouble:
        st.warning(plain(f"The run is held up, and will carry on by itself. {Worker.trouble}"))
    if run.outcomes["skipped"] and run.status != "running":
        reasons = runs.skip_reasons(ctx, run.id)
        st.caption(
            plain("Skipped: " + ", ".join(f"{why.replace('_', ' ')} ({n:,})" for why, n in reasons.items()))
        )
    with attempt(), st.container(horizontal=True, vertical_alignment="bottom"):
        if ctx.may(Permission.EDIT):
            _controls(ctx, run)
        if run.outcomes["scored"] and run.plan.purpose == "judge":
            page = "pairwise" if run.plan.mode == "pair" else "agreement"
            link(page, "Compare it with the experts", dataset=run.dataset, judge=run.judge)
    if run.outcomes["failed"] and st.toggle("Read the failed calls", key=f"failures-{run.id}"):
        _failures(ctx, run)


def _controls(ctx: Context, run: Run) -> None:
    def pressed(label: str, icon: str) -> bool:
        return st.button(label, key=f"{icon}-{run.id}", icon=f":material/{icon}:")

    if run.status == "running" and pressed("Pause", "pause"):
        runs.pause(ctx, run.id)
        st.rerun()
    if run.status == "paused":
        plan = run.plan
        at_once = st.number_input(
            "Calls at once", 1, MAX_CONCURRENCY, plan.concurrency, key=f"pace-{run.id}", width=140
        )
        budget = plan.token_budget and st.number_input(
            "Token budget", 1, value=plan.token_budget, step=10_000, key=f"budget-{run.id}", width=180
        )
        if pressed("Resume", "resume"):
            runs.resume(ctx, run.id, token_budget=budget, concurrency=at_once)
            st.rerun()
    if run.status in ("running", "paused") and pressed("Cancel", "stop"):
        runs.cancel(ctx, run.id)
        st.rerun()
    if run.status != "cancelled" and run.outcomes["failed"] and pressed("Retry the failed calls", "replay"):
        runs.retry(ctx, run.id)
        st.rerun()


def _failures(ctx: Context, run: Run) -> None:
    failures = runs.failures(ctx, run.id)
    if len(failures) < run.outcomes["failed"]:
        st.caption(f"The first {len(failures):,}. `reviewkit run failures {run.id}` lists them all.")
    for failure in page_of(failures, f"failures-{run.id}", size=5):
        order = f", {failure.shown[0]} shown first" if run.plan.mode == "pair" else ""
        about = failure.item_id, " against ".join(failure.systems) + order, failure.criterion
        st.text(f"{' · '.join(about)}: {failure.reason.replace('_', ' ')}")
        st.code(failure.reply or "(The reply was empty.)", language=None, wrap_lines=True)
