"""Commands in a process of their own, which can be killed or given a disk with no room."""

import os
import subprocess
import sys

from tests import harness

_KILL = """
import os, signal
from sqlalchemy import Engine, event

commits, armed = 0, False

@event.listens_for(Engine, "after_cursor_execute")
def watch(conn, cursor, statement, *_):
    global armed
    armed = armed or {after!r} in statement

@event.listens_for(Engine, "commit")
def count(conn):
    global commits
    commits += armed
    if commits == {commit}:
        os.kill(os.getpid(), signal.SIGKILL)
"""


def run(*arguments, first=""):
    """`first` is Python that the process runs before the command."""
    # -B, because a limit on the size of files would leave Python's own caches cut short.
    command = [sys.executable, "-B", "-c", f"{first}\n{harness.COMMAND[-1]}", *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ, cwd=harness.ROOT, capture_output=True, text=True, timeout=300, check=False
    )


def kill_before_commit(commit=1, after=""):
    """SIGKILL when that transaction has done all its work, counting from the first SQL that holds `after`."""
    return _KILL.format(commit=commit, after=after)


def room_for(size):
    """No file can grow beyond this many bytes."""
    return f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"
