"""A command loads its own module and what that needs. Each case runs in an interpreter of its own."""

import os
import subprocess
import sys
from importlib import import_module

import pytest
import typer

from gitops import features
from gitops.cli.commands import COMMANDS
from gitops.rules.kinds import KINDS
from tests.support.repos import FIXTURES, GitRepo, team

PLATFORM = FIXTURES / "platform"
COMMAND_MODULES = {target.partition(":")[0] for target in COMMANDS.values()}
SLOW = {"aiohttp", "git", "kubernetes", "starlette"}

_LISTING_MODULES = """
import atexit, sys
atexit.register(lambda: print("\\n", *sys.modules, file=sys.stderr))
from gitops.cli.main import main
main()
"""


def run(*arguments, code=0, **env):
    """What it printed, what it complained of, and the modules that it had loaded at its end."""
    command = [sys.executable, "-c", _LISTING_MODULES, *arguments]
    result = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    complaint, _, modules = result.stderr.rstrip().rpartition("\n")
    assert result.returncode == code, complaint
    return result.stdout, complaint, set(modules.split())


@pytest.mark.parametrize(
    ("path", "arguments"),
    [
        ("check", [PLATFORM]),
        ("schema", []),
        ("add", ["team", "--help"]),
        ("explain retention", ["payments", "api/main", "--repo", PLATFORM]),
        ("explain cloud", ["lts-1", "maven", "--repo", PLATFORM]),
        ("explain agent", ["payments", "payments-default", "--repo", PLATFORM]),
        ("cell values", ["lts-1", "--repo", PLATFORM]),
        ("gate", ["--help"]),
    ],
)
def test_a_command_that_needs_no_cluster_loads_no_client_and_no_other_command(path, arguments):
    *_, modules = run(*path.split(), *arguments)
    assert modules & (SLOW | COMMAND_MODULES) == {COMMANDS[path].partition(":")[0]}


def test_each_kind_is_registered_under_the_name_of_its_model():
    assert [model.__name__ for model in KINDS.values()] == list(KINDS)


def test_plan_loads_git_and_no_http_client(tmp_path):
    GitRepo(tmp_path).commit({"a.yaml": team("a")})
    assert run("plan", tmp_path, "--base", "HEAD")[2] & SLOW == {"git"}


def test_a_misspelt_command_gets_a_suggestion_and_loads_none():
    _, complaint, modules = run("explain", "retension", code=2)
    assert ("Did you mean 'retention'?" in complaint, modules & COMMAND_MODULES) == (True, set())


def test_a_shell_completes_a_command_without_loading_the_others():
    request = {
        "_VARROA_GITOPS_COMPLETE": "complete_bash",
        "COMP_WORDS": "varroa-gitops ch",
        "COMP_CWORD": "1",
    }
    printed, _, modules = run(**request)
    assert (printed.split(), modules & SLOW) == (["check"], set())


def test_without_git_the_help_is_whole_and_plan_says_what_is_missing(tmp_path):
    assert "promote" in run("--help", PATH=str(tmp_path))[0]
    assert "git is not installed" in run("plan", tmp_path, "--base", "HEAD", code=2, PATH=str(tmp_path))[1]


def test_every_command_that_a_module_defines_is_in_the_table():
    """Each is reached through the table alone, so one that is left out would be missing without a word."""
    for module in COMMAND_MODULES:
        holder = typer.Typer()
        holder.add_typer(import_module(module).app)
        listed = {path.split()[-1] for path, target in COMMANDS.items() if target == f"{module}:app"}
        assert set(typer.main.get_group(holder).commands) == listed


@pytest.mark.parametrize(
    ("parts", "unused"),
    [
        (["webhook.main"], {"git", "jinja2", "rich"}),
        (["gitops.cli.controller", *features.reconcilers()], {"authlib", "cryptography", "joserfc"}),
    ],
    ids=["webhook", "controller"],
)
def test_a_server_starts_without_the_libraries_that_it_may_never_use(parts, unused):
    code = "import pkgutil, sys; [*map(pkgutil.resolve_name, sys.argv[1:])]; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code, *parts], text=True).split())
    assert "kubernetes.aio.client.rest" in modules
    assert modules & {"kubernetes.client", "requests", "urllib3", *unused} == set()


def test_a_program_that_imports_us_still_has_the_whole_kubernetes_package():
    code = "import gitops.kube.client, kubernetes; print(kubernetes.client.CoreV1Api.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "CoreV1Api\n"


def test_check_loads_nothing_with_which_to_search_installed_packages():
    assert run("check", PLATFORM)[2] & {"importlib.metadata", "importlib.resources", "zipfile"} == set()


def test_check_of_a_repo_with_no_overlay_loads_no_means_to_apply_one():
    modules = run("check", PLATFORM)[2]
    assert "gitops.repo.overlays" in modules
    assert modules & {"gitops.model.overlay", "gitops.repo.patches", "gitops.rules.overlays"} == set()


def test_a_postponed_module_is_loaded_whole_when_a_name_is_missing():
    code = """
from gitops.postponed import postpone
postpone("this", s="known")
from this import s
print(s)
from this import d
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.startswith("known\nThe Zen of Python")
