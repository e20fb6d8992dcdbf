"""Being someone in a team: in a real browser, in AppTest, or in a service."""

from contextlib import contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

from reviewkit.services import access
from tests.harness import new_page, settle


def token_of(invitation):
    return invitation.link.rpartition("/")[2]


def sign_in(browser, server, ctx, name, *roles, **options):
    """A new page that has followed this person's link. `ctx` is the operator's, and `server` runs --team.

    Without roles, someone who exists keeps theirs, and someone new is a reviewer.
    """
    page = new_page(browser, **options)
    page.goto(server.url + urlsplit(access.invite(ctx, name, roles).link).path)
    page.get_by_role("button", name="Continue").click()
    page.wait_for_url(lambda url: "/join/" not in url)
    settle(page)
    return page


def make_team(ctx):
    access.start_team(ctx, access.DEFAULT_ADDRESS)


def signed_in(ctx, name, *roles):
    """The context that this person's browser would have."""
    make_team(ctx)
    cookie = access.join(ctx.db, ctx.settings, token_of(access.invite(ctx, name, roles)))
    return access.by_cookie(ctx.db, ctx.settings, cookie)


@contextmanager
def seen_by(person):
    """AppTest cannot send cookies.

    Inside this block, pages take their visitor to be this context, or None.
    """
    with patch("reviewkit.ui.session.visitor", lambda: person):
        yield
