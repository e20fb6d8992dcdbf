"""The page behind a personal link. Opening it changes nothing; pressing its button uses the link up."""

from html import escape
from pathlib import Path
from string import Template

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from reviewkit.db.database import Unavailable
from reviewkit.domain.errors import Forbidden, ReviewkitError
from reviewkit.services import access
from reviewkit.services.context import OPERATOR_NAME
from reviewkit.services.people import MAX_NAME
from reviewkit.ui.session import COOKIE, operator

_PAGE = Template(Path(__file__).with_name("join.html").read_text("utf-8"))
# The address holds the token, so it must reach neither a cache nor a Referer header.
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "strict-origin", "X-Robots-Tag": "noindex"}


async def join(request: Request) -> Response:
    name = None
    if request.method == "POST":
        async with request.form(max_files=0, max_fields=1) as form:
            name = str(form.get("name", ""))
    try:
        return await run_in_threadpool(
            _answer, request.path_params["token"], name, request.cookies.get(COOKIE)
        )
    except Unavailable:
        return _page("reviewkit cannot reach its database. Try this link again in a moment.", status=503)
    except ReviewkitError as error:
        return _page(str(error), status=403)


def _answer(token: str, name: str | None, cookie: str | None) -> Response:
    db, settings = operator().db, operator().settings
    onward = RedirectResponse("/", 303, _HEADERS)
    try:
        person = access.invited(db, token)
    except Forbidden:
        if cookie and access.by_cookie(db, settings, cookie):  # people come back through the same e-mail
            return onward
        raise
    if name is None:
        return _page(
            "This link is yours alone. It signs in this browser, and works once.", _form(person.name)
        )
    try:
        cookie = access.join(db, settings, token, name)
    except Unavailable:
        raise
    except ReviewkitError as error:
        return _page(str(error), _form(person.name), status=400)
    onward.set_cookie(COOKIE, cookie, max_age=access.SESSION_DAYS * 86_400, httponly=True, samesite="lax")
    return onward


def _form(name: str) -> str:
    if name == OPERATOR_NAME:
        field = f'<input name="name" maxlength="{MAX_NAME}" autocomplete="name" autofocus>'
        return f'<form method="post"><label>Your name {field}</label><button>Continue</button></form>'
    return f'<form method="post"><button autofocus>Continue as {escape(name)}</button></form>'


def _page(sentence: str, form: str = "", status: int = 200) -> Response:
    return HTMLResponse(_PAGE.substitute(sentence=escape(sentence), form=form), status, _HEADERS)
