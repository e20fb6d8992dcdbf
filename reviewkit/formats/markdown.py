"""Users' text as HTML that shows what they wrote, runs nothing and fetches nothing."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

_MARK = re.compile(r"\[(\d{1,3})\]")
_HEADING = re.compile(r"<(/?)h[1-6]>")
_BLANK_HEADER = re.compile(r"<th\b[^>]*></th>")
# Link definitions are off, because they would swallow a line such as "[1]: policy wording".
_parser = MarkdownIt("js-default", {"breaks": True}).disable(["image", "reference", "entity"])


def render(text: str, passages: int = 0) -> str:
    """Markdown, without raw HTML or images. A mark such as [2] links to that passage, if there is one."""
    html = _parser.render(text, {"passages": passages})
    # For screen readers: the text's headings come under the page's own, and a blank cell heads nothing.
    return _BLANK_HEADER.sub("<td></td>", _HEADING.sub(r"<\1h3>", html))


def _text(_: object, tokens: Sequence[Token], index: int, __: object, env: dict[str, Any]) -> str:
    def link(mark: re.Match[str]) -> str:
        number = int(mark.group(1))
        if not 1 <= number <= env["passages"]:
            return mark.group()
        return (
            f'<button type="button" class="cite" data-passage="{number}" title="Passage {number}">'
            f"{mark.group()}</button>"
        )

    return _MARK.sub(link, escape(tokens[index].content))


def _link_open(_: object, tokens: Sequence[Token], index: int, *__: object) -> str:
    address = escape(str(tokens[index].attrs["href"]))
    return f'<a href="{address}" title="{address}" target="_blank" rel="noopener noreferrer">'


_parser.add_render_rule("text", _text)
_parser.add_render_rule("link_open", _link_open)
