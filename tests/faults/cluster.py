"""A PostgreSQL server of a test's own, which it may stop and restart."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.harness import free_port

# Debian keeps the server's programs off PATH.
INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
OWNER = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root


class Cluster:
    def __init__(self, folder):
        self.folder, port = folder, free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        if OWNER:
            shutil.chown(folder, OWNER)
        self._run(
            "initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"
        )
        with Path(folder, "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\n")

    def pg_ctl(self, action, mode="fast"):
        self._run("pg_ctl", action, f"--mode={mode}", f"--log={self.folder}/log")

    def _run(self, program, *arguments):
        command = [Path(INITDB).resolve().with_name(program), f"--pgdata={self.folder}", *arguments]
        subprocess.run(command, user=OWNER, cwd=self.folder, stdout=subprocess.DEVNULL, check=True)


@pytest.fixture(name="cluster")
def cluster_fixture():
    if not INITDB:
        pytest.skip("PostgreSQL's server programs (initdb, pg_ctl) are not installed")
    with tempfile.TemporaryDirectory() as folder:  # its owner could not enter pytest's own
        cluster = Cluster(folder)
        cluster.pg_ctl("start")
        yield cluster
        if Path(folder, "postmaster.pid").exists():
            cluster.pg_ctl("stop", "immediate")
