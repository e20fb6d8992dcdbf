import re

import pytest
from playwright.sync_api import expect

from reviewkit.db import tables as t
from reviewkit.services import access, people
from reviewkit.ui.navigation import FOLDER
from tests import harness
from tests.factories import current, import_files, jsonl, make_dataset, make_person, make_round, make_rubric
from tests.fakes.oidc import Provider
from tests.harness import Server, new_page, settle, wait_until
from tests.team import make_team, sign_in

STRANGER = "To use reviewkit, open the personal link that your admin sent you."


@pytest.fixture
def team_server(ctx, home):
    with Server(home, "--team") as running:
        yield running
    assert "Traceback" not in running.log.read_text(), running.log.read_text()


def app_text(page):
    return page.get_by_role("main")


def overhear(page):
    """Everything that the server pushes to this page, shown or not."""
    heard = bytearray()
    page.on("websocket", lambda socket: socket.on("framereceived", heard.extend))
    return heard


def test_on_a_cold_server_no_page_gives_data_to_a_stranger_or_to_a_reviewer_beyond_their_own(
    ctx, home, browser
):
    row = {"item_id": "1", "question": "SECRET question", "answer": "SECRET answer", "system": "SECRET"}
    hidden = import_files(ctx, {"a.jsonl": jsonl([row])}, "SECRET dataset").dataset_id
    version = make_rubric(ctx)
    make_round(ctx, hidden, version, [make_person(ctx, "SECRET colleague")])
    make_round(ctx, make_dataset(ctx, 2, ("SECRET system",)), version, [make_person(ctx, "Invitee")])
    make_team(ctx)
    paths = ["people", *sorted(path.stem for path in FOLDER.glob("*.py")), ""]
    plain_streamlit = [harness.COMMAND[0], "-m", "streamlit", "run", "app.py", "--server.port"]

    # Nobody has run the app yet, and it is started without --team.
    with Server(home, command=plain_streamlit) as server:
        page = new_page(browser)
        heard = overhear(page)
        for path in paths:
            page.goto(f"{server.url}/{path}")
            expect(app_text(page)).to_have_text(STRANGER)
        assert STRANGER.encode() in heard
        assert not re.search(rb"SECRET|Question|Invitee", heard)

        page = sign_in(browser, server, ctx, "Invitee")
        expect(page.locator(".question")).to_contain_text("Question")
        expect(page.get_by_test_id("stSidebarNav")).to_have_count(0)
        server.kill()
        server.start()
        heard = overhear(page)
        for path in paths:
            page.goto(f"{server.url}/{path}")
            expect(page.locator(".question")).to_contain_text("Question")
        assert b"Question 1?" in heard
        assert b"SECRET" not in heard
    assert "Traceback" not in server.log.read_text()


def test_a_solo_tab_stops_when_the_team_starts_and_the_first_admin_keeps_their_work(ctx, home, server, page):
    dataset_id = make_dataset(ctx, 3)
    make_round(ctx, dataset_id, make_rubric(ctx))
    page.goto(f"{server.url}/rate")
    expect(page.locator(".question")).to_be_visible()
    page.keyboard.press("4")
    wait_until(lambda: len(current(ctx, dataset_id)))

    with Server(home, "--team") as second:
        page.keyboard.press("1")
        expect(app_text(page)).to_have_text(STRANGER)
        link = re.search(r"http\S+/join/\w+", second.log.read_text())[0]
        assert page.request.get(link).ok  # as a mail scanner would
        page.goto(link)
        page.get_by_label("Your name").fill("First admin")
        page.get_by_role("button", name="Continue").click()
        expect(page.get_by_text("Signed in as First admin")).to_be_visible()
        page.goto(link)  # a used link still leads home
        expect(page.get_by_text("Signed in as First admin")).to_be_visible()
    assert second.log.read_text().count(link[-20:]) == 1
    assert current(ctx, dataset_id)[["rater", "value"]].values.tolist() == [["First admin", 4]]


def test_removing_someone_or_signing_out_stops_their_open_tabs(ctx, team_server, browser):
    dataset_id = make_dataset(ctx, 3)
    invitee = make_person(ctx, "Invitee")
    make_round(ctx, dataset_id, make_rubric(ctx), [invitee])
    card = sign_in(browser, team_server, ctx, "Invitee")
    expect(card.locator(".question")).to_be_visible()
    card.keyboard.press("4")
    wait_until(lambda: len(current(ctx, dataset_id)))
    people.edit(ctx, invitee.person_id, active=False)
    card.keyboard.press("1")
    expect(app_text(card)).to_have_text(STRANGER)
    assert current(ctx, dataset_id)["value"].tolist() == [4]

    # This table's download holds its rows already, and asks no service.
    table = sign_in(browser, team_server, ctx, "Root", "admin")
    with table.expect_download() as first:
        table.get_by_role("button", name="Download", exact=True).click()
    assert "Invitee" in first.value.path().read_text()
    assert table.request.get(first.value.url).ok
    assert card.request.get(first.value.url).status == 403

    other_tab = table.context.new_page()
    other_tab.goto(team_server.url)
    other_tab.get_by_test_id("stSidebar").get_by_role("button", name="Sign out").click()
    other_tab.get_by_role("button", name="Sign out now").click()
    expect(app_text(other_tab)).to_have_text(STRANGER)
    assert table.request.get(first.value.url).status == 403
    table.on("download", lambda _: pytest.fail("A signed-out tab downloaded a table."))
    table.get_by_role("button", name="Download", exact=True).click()
    expect(app_text(table)).to_have_text(STRANGER)


def test_oidc_admits_only_invited_and_verified_addresses(ctx, home, tmp_path, browser):
    access.invite(ctx, "Invitee", ["owner"], "Invitee@example.com")
    secrets = tmp_path / "secrets.toml"
    server = Server(home, "--team", env={"STREAMLIT_SECRETS_FILES": str(secrets)})

    def log_in(email, verified=True):
        provider.account = {"sub": email, "email": email, "email_verified": verified}
        page = new_page(browser)
        page.goto(server.url)
        with page.expect_response(lambda response: "/oauth2callback" in response.url):
            page.get_by_role("button", name="Sign in").click()
        return page

    with Provider() as provider:
        secrets.write_text(provider.secrets(server.url))
        with server:
            for refused in (log_in("stranger@example.com"), log_in("invitee@example.com", verified=False)):
                expect(app_text(refused)).to_contain_text("verified e-mail address")
                refused.context.close()
            with ctx.db.read() as conn:
                assert not conn.execute(t.credential.select().filter_by(kind="oidc")).all()

            page = log_in("invitee@EXAMPLE.com")
            expect(page.get_by_text("Signed in as Invitee")).to_be_visible()
            other_tab = page.context.new_page()
            other_tab.goto(server.url)
            settle(other_tab)
            page.get_by_role("button", name="Sign out").click()
            page.get_by_role("button", name="Sign out now").click()
            expect(app_text(page)).to_contain_text("Sign in to use reviewkit")
            other_tab.get_by_role("link", name="Rubrics").click()
            expect(other_tab.get_by_role("button", name="Sign in")).to_be_visible()
    assert "Traceback" not in server.log.read_text()
    assert provider.client_secret not in server.log.read_text()
