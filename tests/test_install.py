"""The app as it is shipped and started."""

import http.client
import subprocess
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement
from playwright.sync_api import expect

from tests.harness import COMMAND, ROOT, Server


def test_a_wheel_serves_the_same_app_and_theme_from_anywhere(tmp_path, home, page):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    env = {"PYTHONPATH": str(tmp_path / "site")}
    home.mkdir()
    where = [*COMMAND[:2], "from reviewkit.domain.layout import APP_FOLDER; print(APP_FOLDER)"]
    assert subprocess.check_output(where, env=env, cwd=home, text=True).strip() == str(
        tmp_path / "site/reviewkit/_app"
    )
    with Server(home, env=env, cwd=home) as server:
        page.goto(server.url)
        expect(page.get_by_role("button", name="Import your answers")).to_have_css(
            "background-color", "rgb(11, 99, 168)"
        )
        page.get_by_role("button", name="Load the demo").click()
        page.get_by_role("button", name="Rate them").click()
        expect(page.locator("#count")).to_contain_text("0 of")


def test_streamlit_run_serves_only_its_own_machine(home):
    def status(**headers):
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        connection.request(
            "GET", "/", headers={name.replace("_", "-"): value for name, value in headers.items()}
        )
        return connection.getresponse().status

    with Server(
        home, command=[sys.executable, "-m", "streamlit", "run", "app.py", "--server.port"]
    ) as server:
        assert status() == status(Host=f"localhost:{server.port}") == 200
        assert status(Host="team.example") == status(Origin="https://other.example") == 403
        assert status(X_Forwarded_For="127.0.0.2") == 403


def test_streamlit_still_knows_the_hidden_setting_that_keeps_saves_fast():
    code = (
        "import streamlit.config as c; print(c.get_option('runner.postScriptGC'), "
        "c.get_where_defined('runner.postScriptGC'))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).startswith(
        f"False {ROOT}"
    )


def test_requirements_pin_every_dependency_within_its_range():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = {
        r.name: next(iter(r.specifier)).version
        for r in map(Requirement, (x for x in lines if x[:1].isalpha()))
    }
    for wanted in map(
        Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    ):
        assert pins[wanted.name] in wanted.specifier, "Run `make requirements`."


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("reviewkit.cli.main", "numpy pydantic sqlalchemy streamlit"),
        ("app, reviewkit.ui.card", "altair boto3 openai pandas scipy sklearn"),
    ],
)
def test_starting_loads_nothing_heavy(module, heavy):
    code = f"import sys, {module}; print(*sorted(set(sys.modules) & {set(heavy.split())}))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == ""
