"""Small pieces that every page uses.

Streamlit reads Markdown in almost every label and message, which alters users' text and can fetch
images. Show such text with `st.text`, `finding` or a table, or pass it through `plain`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from typing import TYPE_CHECKING, Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.figures import Figure

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

T = TypeVar("T")
MAX_TABLE_ROWS = 1_000


def plain(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text).replace("\n", "  \n")


def without_flags(message: str) -> str:
    """Messages end in the command line's flag, such as (--scale), which means nothing on a page."""
    return re.sub(r" \(--[a-z0-9-]+\)", "", message)


@contextmanager
def attempt() -> Iterator[None]:
    """Show a ReviewkitError as a message, and carry on after the block."""
    try:
        yield
    except ReviewkitError as error:
        st.error(plain(without_flags(str(error))), icon=":material/error:")


def heading(title: str, purpose: str) -> None:
    st.title(title, anchor=False)
    st.caption(purpose)
    if message := st.session_state.pop("announcement", None):
        st.success(plain(message), icon=":material/check_circle:")


def announce(message: str) -> None:
    """Say under the next heading what was done. Follow it with `st.rerun` or a change of page."""
    st.session_state["announcement"] = message


def finding(text: str) -> None:
    """What a page found. The first sentence stands out, for those who read no further."""
    first, *rest = re.split(r"(?<=\.)(?=\s)", escape(text), maxsplit=1)
    with st.container(border=True):
        st.html(f'<p class="finding"><strong>{first}</strong>{"".join(rest)}</p>')


def warn(messages: Iterable[str]) -> None:
    if text := "\n".join(messages):
        st.warning(plain(text), icon=":material/warning:")


def figure(label: str, value: Figure, style: str = ".3f", explanation: str | None = None) -> None:
    """A headline figure with its interval and n. Put several in a horizontal container."""
    with st.container(border=True, gap=None, height="stretch"):
        st.metric(
            plain(label), "Undefined" if value.value is None else f"{value.value:z{style}}", help=explanation
        )
        parts = [
            value.low is not None and f"95%: {value.interval(style)}",
            value.n is not None and f"n = {value.n:,}",
            value.reason,
        ]
        st.caption(plain(" · ".join(part for part in parts if part)))


def table(frame: "pd.DataFrame", name: str, *, wrap: bool = False, **options: Any) -> None:
    """A table with its download. Only its first rows travel to the browser. `name` is unique on the page.

    `wrap` is for a short table of sentences, which a grid would cut off.
    """
    from reviewkit.formats.export import table_file

    shown = frame.head(MAX_TABLE_ROWS)
    if wrap:
        sentences(shown)
    else:
        st.dataframe(shown, hide_index=True, placeholder="–", **options)
    cut = f" (all {len(frame):,} rows)" if len(frame) > MAX_TABLE_ROWS else ""
    download(f"Download{cut}", lambda: table_file(frame, "csv"), f"{name}.csv", type="tertiary")


def sentences(frame: "pd.DataFrame") -> None:
    """A short table whose cells wrap. `st.table` would read each cell as Markdown, which is slow too."""
    head = "".join(f"<th>{escape(str(name))}</th>" for name in frame.columns)
    rows = frame.astype(object).where(frame.notna(), "–").to_numpy().tolist()
    body = "".join(f"<tr>{''.join(f'<td>{escape(str(cell))}</td>' for cell in row)}</tr>" for row in rows)
    st.html(f'<table class="sentences"><tr>{head}</tr>{body}</table>')


def unfolded(label: str, key: str) -> DeltaGenerator | None:
    """An expander, if it is open. For what is slow to compute or to draw."""
    fold = st.expander(label, key=key, on_change="rerun")
    return fold if fold.open else None


def download(label: str, data: Any, file_name: str, **options: Any) -> None:
    """`data` is best a function, which then runs only when someone clicks."""
    safe_name = re.sub(r"[^\w.-]+", "-", file_name)
    options = {"key": f"download-{file_name}", "icon": ":material/download:", **options}
    st.download_button(label, data, safe_name, on_click="ignore", **options)


def choose(label: str, options: Mapping[str, T], key: str, *, across_pages: bool = True, **widget: Any) -> T:
    """A select box whose choice lives in the URL and follows the user from page to page."""
    name = _remembered(key, list(options), across_pages=across_pages)
    st.selectbox(label, list(options), key=f"choose-{key}", on_change=_to_url, args=(key,), **widget)
    return options[name]


def switch(options: Sequence[str], key: str = "view") -> str:
    """Tabs of which only the chosen one runs, and whose choice lives in the URL."""
    name = _remembered(key, options, across_pages=False)
    st.segmented_control(
        "View",
        options,
        key=f"choose-{key}",
        on_change=_to_url,
        args=(key,),
        required=True,
        label_visibility="collapsed",
    )
    return name


def panes(widths: int | Sequence[int]) -> Sequence[DeltaGenerator]:
    """Columns on a laptop, and one under the other on a tablet. A page has one set."""
    return st.container(key="panes").columns(widths, gap="large")


def linked_chart(chart: "alt.LayerChart", key: str, prefix: str = "") -> None:
    """An interval chart on which a click makes the row's name, after `prefix`, the choice called `key`."""

    def follow() -> None:
        for row in st.session_state[f"chart-{key}"].selection["row"]:
            st.query_params[key] = prefix + row["name"]

    st.altair_chart(chart, key=f"chart-{key}", on_select=follow)


def page_of(values: Sequence[T], key: str, size: int = 10) -> Sequence[T]:
    """One page of a long list, under its pager."""
    pages = -(-len(values) // size)
    number = st.pagination(pages, key=f"page-{key}-{pages}") if pages > 1 else 1
    return values[(number - 1) * size : number * size]


def _remembered(key: str, names: Sequence[str], *, across_pages: bool) -> str:
    # Streamlit's own binding drops a default from the URL, and today's default is not tomorrow's.
    memory = st.session_state.setdefault("choices", {}) if across_pages else {}
    wanted = st.query_params.get(key, memory.get(key))
    name = memory[key] = st.session_state[f"choose-{key}"] = str(wanted) if wanted in names else names[0]
    if st.query_params.get(key) != name:
        st.query_params[key] = name
    return name


def _to_url(key: str) -> None:
    st.query_params[key] = st.session_state[f"choose-{key}"]
