from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest

from reviewkit.db import tables as t
from reviewkit.domain.errors import Forbidden, ReviewkitError
from reviewkit.services import access, audit_log, datasets, people
from reviewkit.services.audit_log import Filter
from tests.factories import current, import_files, make_person
from tests.team import make_team, signed_in, token_of

CLAIMS = {"iss": "idp", "sub": "1", "nonce": "a", "email": "Expert@example.com", "email_verified": True}


def join(ctx, invitation, name=""):
    cookie = access.join(ctx.db, ctx.settings, token_of(invitation), name)
    return access.by_cookie(ctx.db, ctx.settings, cookie)


def later(monkeypatch, days):
    for module in ("access", "context"):
        monkeypatch.setattr(f"reviewkit.services.{module}.now", lambda: datetime.now(UTC) + timedelta(days))


def succeeding(*calls):
    """How many of these, started together, are not refused."""
    with ThreadPoolExecutor(len(calls)) as pool:
        errors = [future.exception() for future in [pool.submit(call) for call in calls]]
    assert all(error is None or isinstance(error, ReviewkitError) for error in errors), errors
    return errors.count(None)


def test_a_link_waits_for_the_team_survives_visits_and_works_once(ctx):
    invitation = access.invite(ctx, "Expert")
    with pytest.raises(ReviewkitError, match="--team"):
        join(ctx, invitation)
    make_team(ctx)
    assert [access.invited(ctx.db, token_of(invitation)).name for _ in range(2)] == ["Expert", "Expert"]
    assert succeeding(*[lambda: join(ctx, invitation)] * 4) == 1


def test_no_token_is_stored_and_neither_a_digest_nor_a_link_serves_as_a_cookie(ctx):
    make_team(ctx)
    token, unused = token_of(access.invite(ctx, "Expert")), token_of(access.invite(ctx, "Colleague"))
    cookie = access.join(ctx.db, ctx.settings, token)
    with ctx.db.read() as conn:
        stored = repr([conn.execute(table.select()).all() for table in t.metadata.sorted_tables])
        digests = conn.scalars(t.credential.select().with_only_columns(t.credential.c.digest)).all()
    assert not any(secret in stored for secret in (token, unused, cookie))
    assert not any(access.by_cookie(ctx.db, ctx.settings, guess) for guess in (*digests, unused, "", "\0"))


@pytest.mark.parametrize("how", ["expired", "replaced", "revoked", "removed"])
def test_a_link_can_end_unused(ctx, monkeypatch, how):
    make_team(ctx)
    invitation = access.invite(ctx, "Expert", days=2)
    {
        "expired": lambda: later(monkeypatch, 2.01),
        "replaced": lambda: access.invite(ctx, "Expert"),
        "revoked": lambda: access.revoke(ctx, invitation.person.id),
        "removed": lambda: people.edit(ctx, invitation.person.id, active=False),
    }[how]()
    with pytest.raises(Forbidden, match="new one"):
        join(ctx, invitation)


def test_a_session_ends_alone_on_signing_out_and_all_end_on_removal_or_in_time(ctx, monkeypatch):
    laptop, tablet, colleague = (
        signed_in(ctx, "Expert", "lead"),
        signed_in(ctx, "Expert"),
        signed_in(ctx, "Colleague"),
    )
    access.sign_out(laptop)
    assert (laptop.roles(), tablet.roles()) == (set(), {"lead"})
    people.edit(ctx, tablet.person_id, active=False)
    assert signed_in(ctx, "Expert").roles() == {"lead"}
    with pytest.raises(Forbidden, match="signed out"):
        datasets.list_datasets(tablet)
    assert colleague.roles()
    later(monkeypatch, access.SESSION_DAYS + 0.01)
    assert not colleague.roles()


def test_oidc_needs_an_invited_verified_address_and_a_fresh_login_after_signing_out(ctx):
    def log_in(**claims):
        return access.by_oidc(ctx.db, ctx.settings, CLAIMS | claims)

    assert log_in() is None
    expert = access.invite(ctx, "Expert", email=" expert@Example.com").person
    assert not any(log_in(email_verified=claim) for claim in (False, "false", None))
    assert log_in(email=None) is None
    assert log_in().person_id == expert.id
    access.sign_out(log_in())
    assert log_in() is None
    again = log_in(nonce="b")
    assert again.roles() == {"reviewer"}
    people.edit(ctx, expert.id, email="other@example.com")
    assert not again.roles()
    people.edit(ctx, expert.id, email="expert@example.com", active=False)
    assert log_in(nonce="c") is None


def test_the_operator_becomes_the_first_admin_and_is_offered_a_link_only_until_then(ctx):
    earlier, first = (access.start_team(ctx, "http://box:9000") for _ in range(2))
    assert first.link.startswith("http://box:9000/join/")
    admin = join(ctx, first, "First admin")
    assert (admin.person_id, people.me(admin).name) == (ctx.person_id, "First admin")
    assert access.start_team(ctx, "http://box:9000") is None
    with pytest.raises(Forbidden):
        join(ctx, earlier)


def test_the_last_admin_stays_even_when_two_remove_each_other(ctx):
    for change in ({"active": False}, {"roles": ["lead"]}):
        with pytest.raises(ReviewkitError, match="last admin"):
            people.edit(ctx, ctx.person_id, **change)
    admins = ctx.person_id, make_person(ctx, "Root", "admin").person_id
    assert succeeding(*[lambda each=each: people.edit(ctx, each, active=False) for each in admins]) == 1


def test_commands_outlive_the_operators_removal_and_solo_brings_them_back(ctx):
    root = signed_in(ctx, "Root", "admin")
    people.edit(root, ctx.person_id, active=False, roles=["reviewer"])
    assert datasets.list_datasets(ctx) == []
    access.end_team(ctx)
    assert not root.roles()
    assert not access.team_mode(ctx)
    assert people.reviewers(ctx)[0].id == ctx.person_id


def test_an_imported_rater_can_be_invited_and_keeps_their_ratings(ctx):
    scores = "item_id,metric,rater,kind,score\n1,Quality,expert,human,4\n2,Quality,expert,human,2\n"
    dataset_id = import_files(ctx, {"scores.csv": scores}).dataset_id
    imported = people.find(ctx, "expert")
    assert not imported.roles
    assert signed_in(ctx, "expert").person_id == imported.id
    people.edit(ctx, imported.id, name="Senior expert")
    assert current(ctx, dataset_id)["rater"].tolist() == ["Senior expert"] * 2


def test_a_lead_adds_reviewers_but_changes_nobodys_access(ctx):
    lead = make_person(ctx, "Lead", "lead")
    added = people.add_reviewer(lead, " Claims  expert ")
    assert (added.name, added.roles) == ("Claims expert", {"reviewer"})
    assert people.add_reviewer(lead, "Claims expert") == added
    assert access.members(ctx)[-1].status == "Not invited"
    make_person(ctx, "Owner", "owner")
    people.edit(ctx, added.id, active=False)
    for name in ("Owner", "Claims expert"):
        with pytest.raises(ReviewkitError, match="may not rate"):
            people.add_reviewer(lead, name)


@pytest.mark.parametrize(
    ("name", "email", "message"),
    [
        (" ", None, "1 to 100"),
        ("a\0b", None, "printable"),
        ("EXPERT", None, "called “Expert” already"),
        ("Colleague", "colleague at example", "looks like"),
        ("Colleague", "EXPERT@example.com", "belongs to Expert"),
    ],
)
def test_a_bad_invitation_adds_nobody(ctx, name, email, message):
    access.invite(ctx, "Expert", email="expert@example.com")
    with pytest.raises(ReviewkitError, match=message):
        access.invite(ctx, name, email=email)
    assert len(access.members(ctx)) == 2


def test_the_audit_log_filters_and_exports_text_as_text(ctx):
    root = signed_in(ctx, "Root", "admin")
    access.invite(root, "=1+1 100%")
    today = datetime.now(UTC).date()

    def found(**only):
        return [(e["action"], e["through"]) for e in audit_log.events(root, Filter(**only))]

    assert found(person="Root", since=today, until=today) == [
        ("person.invite", "app"),
        ("person.change", "app"),
        ("person.sign_in", "app"),
    ]
    assert found(action="workspace") == found(action="workspace.team") == [("workspace.team", "server")]
    assert found(target="%") == found(person="Root")[:2]
    assert found(action="work") == found(until=date(2020, 1, 1)) == found(since=today + timedelta(1)) == []
    header, row = audit_log.export(root, Filter(action="person.invite", person="Root")).decode().splitlines()
    assert "details" in header
    assert "'=1+1 100%" in row
