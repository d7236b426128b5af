import os
import shlex
import subprocess
import sys

import pytest
import typer

from gitops.cli.help import EXAMPLES
from gitops.cli.main import app
from tests.cli.test_offline_commands import run
from tests.support.repos import jenkins, template, write_files


def leaves(command=None, path=()):
    command = command or typer.main.get_command(app)
    if not hasattr(command, "commands"):
        yield " ".join(path), command
    for name, child in getattr(command, "commands", {}).items():
        yield from leaves(child, (*path, name))


def test_every_command_has_an_example_that_its_options_accept():
    commands = dict(leaves())
    assert commands.keys() == EXAMPLES.keys()
    for path, command in commands.items():
        assert command.make_context(path, shlex.split(EXAMPLES[path].removeprefix(path))).args == []


@pytest.mark.parametrize("path", ["", "check", "env", "env start", "explain", "explain agent"])
def test_help_groups_commands_by_job_and_gives_a_flag_no_type(path):
    text = run(*path.split(), "--help", COLUMNS="120").stdout
    assert "<bool>" not in text
    assert ("Steer the sync" in text) == (not path)
    assert (f"Example: varroa-gitops {EXAMPLES.get(path)}" in text) == (path in EXAMPLES)


def test_a_long_command_shows_progress_on_a_terminal_alone(tmp_path):
    write_files(tmp_path, {"old.yaml": jenkins([template("go")])})
    command = [sys.executable, "-m", "gitops", "import", tmp_path / "old.yaml", "--team", "a", "--into"]
    leader, follower = os.openpty()
    env = os.environ | {"TERM": "xterm"}
    shown = subprocess.run([*command, tmp_path / "a"], stdout=subprocess.PIPE, stderr=follower, env=env)
    os.close(follower)
    assert (b"checking 1 Team" in os.read(leader, 65536), b"wrote" in shown.stdout) == (True, True)
    os.close(leader)
    assert subprocess.run([*command, tmp_path / "b"], capture_output=True).stderr == b""


@pytest.mark.parametrize(
    ("path", "usage"), [("history", " [TEAM]"), ("check", " [DIR]"), ("import", " {SOURCE}...")]
)
def test_an_argument_is_marked_once_and_has_no_python_type(path, usage):
    text = run(path, "--help", COLUMNS="120").stdout
    assert f"[OPTIONS]{usage} " in text
    assert [each for each in ("<str>", "<path>", "<list[") if each in text] == []


@pytest.mark.parametrize("group", sorted({path.split()[0] for path in EXAMPLES if " " in path}))
def test_a_group_of_commands_has_an_example_too(group):
    assert f"Example: varroa-gitops {group} " in run(group, "--help", COLUMNS="120").stdout
