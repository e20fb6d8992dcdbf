"""A real server and a real browser on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parent.parent
CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "STREAMLIT_BROWSER_GATHER_USAGE_STATS": "false",
    "STREAMLIT_SERVER_ADDRESS": "127.0.0.1",
    "STREAMLIT_SERVER_HEADLESS": "true",
}
COMMAND = [sys.executable, "-c", "from reviewkit.cli.main import main; main()"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what}."
        time.sleep(0.05)
    return result


class Server:
    """`reviewkit serve` on the workspace in `home`. Use it in a `with` block."""

    def __init__(self, home, *flags, env=None, command=None, cwd=ROOT):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = Path(home) / f"server-{self.port}.log"
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.command = [*(command or [*COMMAND, "serve", "--port"]), str(self.port), *flags]
        self.env = {**OFFLINE, **os.environ, "REVIEWKIT_HOME": str(home), **(env or {})}
        self.cwd = cwd

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, env=self.env, cwd=self.cwd, stdout=log, stderr=log)
        wait_until(self._healthy, what="the server")
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            with urllib.request.urlopen(f"{self.url}/_stcore/health", timeout=5):
                return True
        except OSError:
            return False

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=45_000)
    flags = ["--disable-background-networking", "--disable-quic", "--no-proxy-server"]
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        yield browser
        browser.close()


def new_page(browser, width=1440, height=900, **options):
    """A page with cookies and storage of its own."""
    context = browser.new_context(viewport={"width": width, "height": height}, **options)
    context.set_default_timeout(60_000)
    return context.new_page()


def settle(page):
    """Wait until Streamlit has run the page and stayed idle for a moment."""
    page.wait_for_function(
        """() => {
          const app = document.querySelector('[data-testid=stApp]');
          const idle = app?.dataset.testScriptState === 'notRunning'
            && app.dataset.testConnectionState === 'CONNECTED'
            && !document.querySelector('[data-testid=stSkeleton]');
          window.idleSince = idle ? window.idleSince ?? performance.now() : null;
          if (!idle || performance.now() - window.idleSince < 400) return false;
          window.idleSince = null;
          return true;
        }"""
    )


def pick(page, label, option):
    """Choose from a select box."""
    settle(page)
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)
