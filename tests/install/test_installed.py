"""`make test-install` runs these, in order. They download every dependency, so `make test` leaves them out."""

import contextlib
import re
import shlex
import signal
import subprocess

import pytest
import yaml

from gitops import __version__
from tests.support.manual import sample
from tests.support.repos import ROOT

pytestmark = pytest.mark.timeout(600)

IDENTITY = {
    f"GIT_{role}_{part}": "test@example.com" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


@contextlib.contextmanager
def running_demo(installed, command, folder):
    """Yields the lines that it tells the reader to paste."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command.split(), cwd=folder, env=installed.env, **pipes) as demo:
        try:
            shown = ""
            while "Ctrl-C" not in shown and (line := demo.stdout.readline()):
                shown += line
            assert "Ctrl-C" in shown, shown
            yield "\n".join(re.findall(r"^  (export .+)$", shown, re.MULTILINE)) + "\n"
        finally:
            demo.send_signal(signal.SIGINT)
            demo.communicate(timeout=60)


def test_the_images_entry_points_run_and_write_nothing_beside_themselves(installed):
    before = {path: path.stat().st_mtime for path in installed.prefix.rglob("*")}
    for file in ("controller.yaml", "webhook.yaml"):
        deployment = next(yaml.safe_load_all((ROOT / "manifests" / file).read_text()))
        arguments = [
            each.replace("$(POD_NAMESPACE)", "x")
            for each in deployment["spec"]["template"]["spec"]["containers"][0]["args"]
        ]
        assert installed.run(arguments[0], "--version").strip() == f"varroa-gitops {__version__}"
        # It gets as far as looking for its cluster, with every module loaded.
        arguments[arguments.index("--listen") + 1] = "127.0.0.1:0"
        env = installed.env | {"HOME": str(installed.home)}
        result = subprocess.run(arguments, cwd=installed.home, env=env, capture_output=True, text=True)
        assert (result.returncode, "no cluster is named" in result.stderr) == (2, True)
    assert {path: path.stat().st_mtime for path in installed.prefix.rglob("*")} == before
    assert list(installed.home.iterdir()) == []


def test_the_shell_completes_commands(installed):
    asked = {
        "_VARROA_GITOPS_COMPLETE": "complete_bash",
        "COMP_WORDS": "varroa-gitops cloud o",
        "COMP_CWORD": "2",
    }
    assert sorted(installed.run("varroa-gitops", **asked).split()) == ["offline", "online"]


def test_from_a_git_url_init_check_and_the_demo_work(installed, tmp_path):
    installed.reinstall(f"varroa-gitops[demo] @ git+file://localhost{installed.source}")
    installed.run("varroa-gitops", "init", tmp_path)
    assert "1 Team, 0 errors" in installed.run("varroa-gitops", "check", tmp_path)
    assert "the Team has 5 faults" in installed.run("varroa-gitops", "demo", "--once")


def test_in_a_clone_the_readmes_first_commands_work():
    """The demo ends by itself, and of the tests only one file runs."""
    given = {"demo": "--once", "test": "tests/cli/test_help.py"}
    demo, test = (
        subprocess.run(
            [*words, f"ARGS={given[words[1]]}"], cwd=ROOT, capture_output=True, text=True, check=True
        )
        for line in sample("README.md", "make demo").text.splitlines()
        for words in [shlex.split(line, comments=True)]
    )
    assert ("the Team has 5 faults" in demo.stdout, " passed" in test.stdout) == (True, True)


def test_from_a_wheel_the_tutorial_works_and_the_documented_uninstall_leaves_the_namespaces(
    installed, tmp_path
):
    installed.run("pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, installed.source)
    installed.reinstall(f"{next(tmp_path.glob('*.whl'))}[demo]")
    tutorial, repo = (ROOT / "docs/tutorial.md").read_text(), tmp_path / "my-config"
    first, demo, *rest = blocks(tutorial, "console")
    assert "1 Team, 0 errors" in installed.run("bash", "-ec", first, cwd=tmp_path, **IDENTITY)
    with running_demo(installed, demo, repo) as exports:

        def shell(script):
            return installed.run("bash", "-o", "pipefail", "-ec", exports + script, cwd=repo, **IDENTITY)

        output = shell("".join(rest))
        for shown in [*blocks(tutorial, "text"), "\nyes\n", "added"]:
            assert shown.removesuffix("\n") in output
        printed = yaml.safe_load_all(shell("varroa-gitops install --print"))
        assert {"CustomResourceDefinition", "Deployment"} <= {each["kind"] for each in printed if each}

        shell("kubectl create configmap theirs --namespace team-search")
        environment = shell("varroa-gitops env start review --team search --wait").split()[-1]
        shell(blocks((ROOT / "docs/operations.md").read_text().partition("## Uninstalling")[2], "console")[0])
        left = shell(
            "kubectl get crd,clusterroles,validatingwebhookconfigurations,validatingadmissionpolicies --output name"
        )
        assert "varroa" not in left
        phases = shell(
            f"kubectl get namespaces team-payments team-search {environment} --output 'jsonpath={{..phase}}'"
        )
        assert (phases.split(), "theirs" in shell("kubectl get configmaps --namespace team-search")) == (
            ["Active"] * 3,
            True,
        )
