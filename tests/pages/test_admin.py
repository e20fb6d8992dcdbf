import pytest

from reviewkit.services import access, people
from tests.team import seen_by, signed_in


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception
    return [message.value.replace("\\", "") for message in (*app.success, *app.error)]


def test_an_admin_invites_changes_and_removes_someone(ctx, open_page):
    app = open_page("people")
    app.text_input[0].set_value("Invitee")
    assert "Send this link to Invitee" in press(app, "Invite")[0]
    assert "/join/" in app.code[0].value
    assert not app.run().code

    app.text_input[0].set_value("Invitee")
    assert "that name already" in press(app, "Invite")[0]
    assert "last admin" in press(app, "Remove")[0]

    app.selectbox(key="person").set_value(people.find(ctx, "Invitee").id).run()
    app.text_input[1].set_value("Senior invitee")
    app.pills[1].set_value(["lead"])
    assert press(app, "Save") == ["Saved Senior invitee."]
    assert people.find(ctx, "Senior invitee").roles == {"lead"}
    for label, status in [
        ("Remove", "Removed"),
        ("Invite again", "Invited"),
        ("Sign out everywhere", "Link expired"),
    ]:
        press(app, label)
        assert access.members(ctx)[1].status == status


def test_the_next_invitation_does_not_inherit_the_last_ones_roles(ctx, open_page):
    app = open_page("people")
    app.text_input[0].set_value("Invitee")
    app.pills[0].set_value(["admin"])
    press(app, "Invite")
    app.text_input[0].set_value("Newcomer")
    press(app, "Invite")
    assert [people.find(ctx, name).roles for name in ("Invitee", "Newcomer")] == [{"admin"}, {"reviewer"}]


@pytest.fixture
def configured(monkeypatch):
    monkeypatch.setenv("REVIEWKIT_ENDPOINTS__LAB__URL", "http://127.0.0.1:9/hunter2")
    monkeypatch.setenv("REVIEWKIT_ENDPOINTS__LAB__API_KEY", "hunter2")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "hunter2")


def test_settings_names_connections_and_shows_no_secret(configured, open_page, monkeypatch, tmp_path):
    def shown():
        return " ".join(text.value for text in open_page("settings").markdown).replace("\\", "")

    assert all(part in shown() for part in ("SQLite", "lab", "Keys in the environment", "us-east-1"))
    assert "hunter2" not in shown()
    for name in ("AWS_ACCESS_KEY_ID", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name)
    assert shown().count("None found") == 2
    (tmp_path / "config").write_text("[default]\nregion = eu-west-2\nsso_session = work\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    assert "The profile “default”" in shown()
    assert "eu-west-2" in shown()


def test_the_audit_log_can_be_filtered(ctx, open_page):
    with seen_by(signed_in(ctx, "Root", "admin")):
        app = open_page("settings", view="Audit log")
        assert len(app.dataframe[0].value) > 1
        app.selectbox[0].set_value("Root").run()
    assert app.dataframe[0].value["action"].tolist() == ["person.sign_in"]
