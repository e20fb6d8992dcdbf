import re
from urllib.parse import urlsplit

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.factories import make_dataset
from tests.harness import Server
from tests.team import make_team

PUBLIC = "https://reviews.example.com"
PROXIED = {"X-Forwarded-For": "192.0.2.1", "Origin": PUBLIC}


def test_inviting_and_changing_people(cli, monkeypatch):
    printed = cli("invite", "Expert", "--role", "lead", "--role", "Owner")
    assert re.fullmatch(r"http://127.0.0.1:8501/join/\w{48}\n", printed.out)
    assert "--team" in printed.err
    cli("people", "edit", "Expert", "--name", "Claims expert", "--email", "expert@example.com")
    monkeypatch.setenv("REVIEWKIT_BASE_URL", "https://Reviews.example.com:443/")
    again = cli("invite", "Claims expert", "--json").json
    assert (again["roles"], again["link"][:-48]) == (["lead", "owner"], f"{PUBLIC}/join/")
    for command, status in [("revoke", "Link expired"), ("remove", "Removed")]:
        cli("people", command, "Claims expert")
        assert cli("people", "list", "--json").json[1]["status"] == status
    assert "last admin" in cli("people", "remove", "me", code=2).err
    monkeypatch.setenv("REVIEWKIT_BASE_URL", "reviews.example.com/app")
    assert "no path" in cli("invite", "Colleague", code=2).err


def test_backup_restore_audit_and_the_way_back_to_solo(ctx, cli, tmp_path, monkeypatch):
    make_dataset(ctx, 3)
    make_team(ctx)
    assert cli("workspace", "backup", tmp_path / "b.db", "--json").json["rows"]["item"] == 3
    monkeypatch.setenv("REVIEWKIT_HOME", str(tmp_path / "other"))
    assert "3 items" in cli("workspace", "restore", tmp_path / "b.db").out
    assert "is solo." in cli("workspace", "solo", "--yes").out
    assert "Add --team" in cli("serve", "--host", "0.0.0.0", code=2).err
    events = cli("workspace", "audit", "--action", "workspace", "--since", "2020-01-01", "--json").json
    assert [event["action"] for event in events] == ["workspace.solo", "workspace.restore", "workspace.team"]
    assert "ratings: 0" in cli("workspace", "audit").out
    cli("workspace", "audit", "--out", tmp_path / "log.csv")
    assert "workspace.solo" in (tmp_path / "log.csv").read_text()
    cli("workspace", "audit", "--person", "nobody", code=2)


def test_a_move_waits_for_the_app_to_stop(ctx, cli, postgres):
    from reviewkit.worker.lock import WorkerLock

    make_dataset(ctx, 3)
    app = WorkerLock(ctx.db)
    assert app.hold()
    assert "Stop the app" in cli("workspace", "move", postgres, code=2).err
    app.release()
    assert "3 items" in cli("workspace", "move", postgres).out


def test_only_a_teams_server_answers_a_proxy_and_its_cookies_are_safe(ctx, cli, home):
    path = urlsplit(cli("invite", "Expert").out.strip()).path
    with (
        Server(home, env={"REVIEWKIT_BASE_URL": PUBLIC}) as server,
        httpx.Client(base_url=server.url, trust_env=False) as client,
    ):

        def socket(origin):
            return connect(f"ws://127.0.0.1:{server.port}/_stcore/stream", origin=origin, proxy=None)

        for headers in (PROXIED, {"Host": "reviews.example.com"}, {"Via": "1.1 proxy"}):
            assert client.get("/", headers=headers).status_code == 403
        with pytest.raises(InvalidStatus), socket(PUBLIC):
            pass
        assert "--team" in client.get(path).text

        make_team(ctx)
        with socket(PUBLIC):
            pass
        with pytest.raises(InvalidStatus), socket("http://127.0.0.1:9"):
            pass
        assert client.post(path, headers={"Origin": "http://127.0.0.1:9"}).status_code == 403
        for visit in (client.head(path), client.get(path, headers=PROXIED)):
            assert (visit.status_code, visit.headers.get("set-cookie")) == (200, None)
        cookie = client.post(path, headers=PROXIED).headers["set-cookie"]
        assert {"HttpOnly", "SameSite=lax", "Secure"} <= set(cookie.split("; "))
        client.cookies.clear()
        assert "has been used" in client.post(path, headers=PROXIED).text
    assert not re.search(f"Traceback|{path}", server.log.read_text())
