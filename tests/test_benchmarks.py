"""The benchmark of commands keeps up with the commands."""

from benchmarks import commands
from tests.test_docs import faults


def test_every_command_has_a_line(monkeypatch):
    assert not commands.untimed()
    monkeypatch.setattr(commands, "LINES", [line for line in commands.LINES if line != "run list"])
    assert commands.untimed() == {("run", "list")}


def test_the_lines_name_real_commands_and_options():
    assert not [fault for line in commands.LINES for fault in faults(f"`reviewkit {line}`")]
