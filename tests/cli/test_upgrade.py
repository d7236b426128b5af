"""A script that was written for an earlier release's commands still works."""

import json

import pytest
import typer

import webhook.main
from gitops.cli.main import app
from tests.cli.test_offline_commands import run
from tests.support.repos import GitRepo
from tests.upgrade.recording import commit, json_keys, parameters, recorded


def test_every_command_takes_what_it_took_and_requires_nothing_new():
    now = parameters(typer.main.get_command(app), "varroa-gitops")
    now |= parameters(typer.main.get_command(webhook.main.app), "varroa-webhook")
    for command, before in recorded("parameters").items():
        for name, traits in before.items():
            assert set(traits.split()) <= set(now[command][name].split()), f"{command} {name}"
        for name in now[command].keys() - before.keys():
            assert "required" not in now[command][name].split(), f"{command} {name}"


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = GitRepo(tmp_path_factory.mktemp("config-repo"))
    for files in recorded("commits"):
        commit(repo, files)
    return repo


@pytest.mark.parametrize("command", recorded("outputs")["offline"])
def test_json_output_has_every_key_that_it_had(repo, command):
    before = recorded("outputs")["offline"][command]
    result = run(*(repo.folder if word == "DIR" else word for word in command.split()))
    assert result.exit_code == before["exit"], result.output
    assert set(before["keys"]) - json_keys(json.loads(result.stdout)) == set()
