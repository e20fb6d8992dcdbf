import json
import os
from dataclasses import dataclass

import pytest
from sqlalchemy import create_engine, make_url

from reviewkit.domain.settings import load_settings
from reviewkit.services.context import open_workspace
from tests import harness

POSTGRES = os.environ.get("TEST_POSTGRES_URL")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI must run every test, but this one was skipped: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has a workspace of its own, and no way to a real AWS account."""
    for name in list(os.environ):
        if name.startswith(("REVIEWKIT_", "AWS_", "OPENAI_")):
            monkeypatch.delenv(name)
    for name, value in harness.OFFLINE.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("REVIEWKIT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shared():
    """Public reference data, which is kept beside the checkout because it is not ours to ship."""
    folder = harness.ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data (../shared/data) is absent")
    return folder


@pytest.fixture(scope="session")
def postgres_database():
    if not POSTGRES:
        pytest.skip("TEST_POSTGRES_URL does not name a PostgreSQL server")
    url = make_url(POSTGRES).set(drivername="postgresql+psycopg")
    name = f"reviewkit_test_{os.getpid()}"
    with create_engine(url, isolation_level="AUTOCOMMIT").connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(database=name)
        admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres(postgres_database):
    """The URL of an empty PostgreSQL database."""
    engine = create_engine(postgres_database)
    with engine.begin() as conn:
        conn.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    engine.dispose()
    return postgres_database.render_as_string(hide_password=False)


@pytest.fixture
def engine():
    """Tests under services/ replace this, and so run on both engines."""
    return "sqlite"


@pytest.fixture
def ctx(home, engine, request, monkeypatch):
    """The operator's context. Commands, pages and servers in the same test open the same workspace."""
    if engine == "postgres":
        monkeypatch.setenv("REVIEWKIT_DATABASE_URL", request.getfixturevalue("postgres"))
    context = open_workspace(load_settings())
    yield context
    context.db.engine.dispose()


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


@pytest.fixture
def cli(capsys):
    """`cli("import", path, "--dataset", "x")` runs the command, and checks that it exits with `code`."""
    from reviewkit.cli.main import main

    def run(*arguments, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        outcome = Outcome(stopped.value.code or 0, *capsys.readouterr())
        assert outcome.code == code, outcome
        return outcome

    return run


@pytest.fixture
def open_page(ctx):
    """`open_page("rounds", dataset="x")` runs that page in Streamlit's AppTest, with those URL parameters."""
    from streamlit.testing.v1 import AppTest

    from reviewkit.ui import session

    def run(name, **selection):
        app = AppTest.from_file(str(harness.ROOT / "tests" / "app_script.py"), default_timeout=120)
        app.session_state["page_under_test"] = name
        app.query_params.update(selection)
        app.run()
        assert not app.exception, app.exception
        assert app.main.children, "The page rendered nothing."
        return app

    session._opened.cache_clear()
    return run


@pytest.fixture(scope="module")
def browser():
    if not harness.CHROMIUM:
        pytest.skip("Chromium is not on PATH, and CHROMIUM does not name it")
    with harness.chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    opened = harness.new_page(browser)
    yield opened
    opened.context.close()


@pytest.fixture
def server(home):
    """Start it yourself (`with harness.Server(home)`) where the environment must be set up first."""
    with harness.Server(home) as running:
        yield running
    assert "Traceback" not in running.log.read_text(), running.log.read_text()
