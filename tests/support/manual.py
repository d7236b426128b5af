"""The manual's fenced samples, and a shell that runs its commands as they are written.

tests/cli/test_docs.py runs the YAML and the offline commands, and tests/cluster/test_manual.py the other commands.
tests/cluster/test_manual_sentences.py runs the commands that stand inside sentences.
A new sample goes to one of them, unless a list here says otherwise.
"""

import contextlib
import os
import re
import subprocess
import textwrap
from dataclasses import dataclass

from typer.testing import CliRunner

from gitops.cli.main import app
from gitops.localcluster.processes import clean_environment
from tests.support.repos import ROOT

PAGES = sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md")])

# A key is a page, and how the samples start. The test reads them from that page.
RUN_ELSEWHERE = {
    ("tutorial.md", ""): "install/test_installed.py::test_from_a_wheel_the_tutorial_works",
    (
        "operations.md",
        "kubectl delete configrepo",
    ): "install/test_installed.py::test_from_a_wheel_the_tutorial_works",
    ("install.md", "apiVersion: kustomize"): "install/test_chart.py::test_the_manuals_kustomization",
    **{
        ("migration.md", start): "cluster/test_migration.py::test_the_guide_takes"
        for start in (
            *("jenkins:", "pipeline {", "varroa-gitops import ../old", "varroa-gitops check"),
            *("git add", "apiVersion: v1", "kubectl apply"),
        )
    },
    ("overlays.md", "# "): "cli/test_overlays.py::test_the_manuals_two_commits",
    ("overlays.md", "- "): "cli/test_overlays.py::test_the_manuals_two_commits",
    ("jenkinsfiles.md", "$ varroa-gitops check"): "cli/test_jenkinsfiles.py::test_the_manuals_example",
    ("jenkins.md", "varroa-gitops status"): "cluster/test_cell_end_to_end.py::test_a_commit_becomes_a_build",
    (
        "troubleshooting.md",
        "$ varroa-gitops explain",
    ): "cli/test_troubleshooting.py::test_a_label_with_no_prefix",
    ("troubleshooting.md", "$ varroa-gitops check\n"): "cli/test_troubleshooting.py::test_a_misspelt_role",
    ("jobs.md", "controller:"): "jenkins/test_jobs.py::test_the_servers_that_the_manual_lists",
    ("teams.md", "apiVersion: external-secrets"): "cluster/test_manual.py::test_an_external_secret",
    ("install.md", "apiVersion: argoproj"): "install/argo_cd_story.py::test_it",
    ("guardrails.md", "exemptions:"): "cli/test_docs.py::test_the_steps_from_warn_to_enforce",
    ("connecting.md", "HTTPS_PROXY="): "cli/test_docs.py::test_the_proxy_variables",
    ("README.md", "make demo"): "install/test_installed.py::test_in_a_clone_the_readmes_first_commands_work",
    ("dashboard.md", "kubectl -n varroa-system port-forward"): "cluster/test_manual.py::test_a_port_forward",
    ("jenkins.md", "kubectl --namespace"): "cluster/test_cell_end_to_end.py::test_a_commit_becomes_a_build",
    ("pipelines.md", "sh '''"): "cluster/test_manual.py::test_a_pipelines_step_fetches",
    ("policy.md", "sh '"): "cluster/test_manual.py::test_a_pipelines_step_runs",
}

# These are only parsed. The value is what they would need.
CANNOT_RUN = {
    ("architecture.md", "from gitops"): "the rest of its kind",
}

_FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
_OFFLINE = re.compile(
    r"varroa-gitops ((init|add|import|check|render|plan|images|schema|cell values)\b|.* --repo )"
)


@dataclass(frozen=True)
class Sample:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    def entry_in(self, table):
        return next((value for key, value in table.items() if self.has_key(key)), None)

    def has_key(self, key):
        return self.page == key[0] and self.text.startswith(key[1])

    @property
    def kind(self):
        if self.entry_in(RUN_ELSEWHERE):
            return "elsewhere"
        if self.entry_in(CANNOT_RUN):
            return "parsed"
        if self.language in ("console", "sh"):
            return "offline" if all(_OFFLINE.match(each) for each, _ in steps(self.text)) else "cluster"
        return self.language


SAMPLES = [
    Sample(page.name, found.string.count("\n", 0, found.start()) + 1, found[2], textwrap.dedent(found[3]))
    for page in PAGES
    for found in _FENCE.finditer(page.read_text())
]


_WRITTEN = (re.findall(r"`([^`]+)`", _FENCE.sub("", page.read_text())) for page in PAGES)
SPANS = sorted({" ".join(span.split()) for spans in _WRITTEN for span in spans})
"""All that is written as code inside a sentence or a table."""


def samples(kind):
    return [each for each in SAMPLES if each.kind == kind]


def sample(page, start):
    return next(each for each in SAMPLES if each.has_key((page, start)))


def in_a_sentence(start):
    return next(span for span in SPANS if span.startswith(start))


def steps(text):
    """Each command, with the output that is shown after it. Only a sample with `$ ` prompts shows any."""
    text = text.replace("\\\n", "")
    if not text.startswith("$ "):
        return [(line, "") for line in text.splitlines() if line]
    return [tuple(part.split("\n", 1)) for part in re.split(r"(?m)^\$ ", text)[1:]]


def script_of(step):
    """What a pipeline's `sh` step gives to the shell."""
    return re.match(r"(?s)sh '+(.*?)'+\n", step.text)[1].replace("\\\n", "")


def assert_shows(output, shown):
    """Each line is there, in order, however it is spaced. `...` stands for anything."""
    rest = " ".join(output.split())
    for part in re.split(r"\n|\.\.\.", shown):
        _, found, rest = f" {rest}".partition(" ".join(part.split()) or " ")
        assert found, f"{part!r} is not where the manual has it, in:\n{output}"


class Shell:
    """`varroa-gitops` runs in this process, with the arguments that bash makes. Only a few other programs may run."""

    def __init__(self, folder, home, *programs, **env):
        self.folder, self._programs = folder, {program.name for program in programs}
        path = os.pathsep.join([*(str(program.parent) for program in programs), os.environ["PATH"]])
        self.env = clean_environment(HOME=str(home), PATH=path, **env)

    def run(self, text):
        """A command has to succeed, unless the manual shows its output: that may be of a fault, with exit code 1."""
        for command, shown in steps(text):
            code, output = self._run(command)
            assert code in ((0, 1) if shown else (0,)), f"{command}\n{output}"
            assert_shows(output, shown)

    def words(self, command):
        result = self._bash(f"printf '%s\\0' {command}")
        assert result.returncode == 0, result.stdout
        return result.stdout.split("\0")[:-1]

    def _run(self, command):
        program = command.split()[0]
        if program == "export":
            self.env.update(word.split("=", 1) for word in self.words(command)[1:])
            return 0, ""
        if program != "varroa-gitops":
            assert program in self._programs, f"no test runs {program}; see tests/support/manual.py"
            result = self._bash(command)
            return result.returncode, result.stdout
        command, _, file = command.partition(" > ")
        with contextlib.chdir(self.folder):
            result = CliRunner().invoke(app, self.words(command)[1:], env=self.env, catch_exceptions=False)
        if file:
            (self.folder / file).write_text(result.stdout)
        return result.exit_code, result.output

    def _bash(self, script):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(["bash", "-uc", script], cwd=self.folder, env=self.env, text=True, **streams)
