"""The offline commands give the same answer on several cores as on one."""

import subprocess
import sys

import pytest

from benchmarks.repos import GUARDS, bundle, manifest, team_name, write_repo
from tests.support.repos import GitRepo, team, write_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

_WITH_CORES = """
import os, sys
cores = range(int(sys.argv.pop(1)))
os.sched_getaffinity = lambda pid: set(cores)
os.register_at_fork(after_in_parent=lambda: print("forked", file=sys.stderr))
from gitops.cli.main import main
main()
"""


def in_own_interpreter(script, *arguments):
    """The test's own process has threads, and so must not fork."""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def edited(files, old, new):
    return {path: text.replace(old, new) for path, text in files.items()}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Large enough for three processes. The head changes a bundle that each of them may have composed."""
    folder = write_files(write_repo(tmp_path_factory.mktemp("fleet"), 320), GUARDS)
    for number in range(0, 300, 20):
        write_files(folder, edited(bundle(team_name(number)), "command:", "comand:"))
    GitRepo(folder).commit()
    for number in range(0, 300, 30):
        write_files(folder, edited(bundle(team_name(number), revision=1), "name: rust", "name: ["))
    # A tenant whose file is too large, and two that render one label on the cells that they share.
    large = f"label: rust\n            schedulerName: {'é' * 600_000}"
    write_files(folder, edited(bundle(team_name(319)), "label: rust", large))
    for name, label in (("u", "v-rust"), ("u-v", "rust")):
        write_files(folder, edited(manifest(name), "profile: lts", "profile: lts\n    members: 4"))
        write_files(folder, edited(bundle(name), "label: rust", f"label: {label}"))
    return write_files(folder, {"teams/bad.yaml": team("bad", namespaces=["kube-system"])})


@pytest.mark.parametrize(("command", "flags"), [("check", []), ("plan", ["--base", "HEAD"])])
def test_several_cores_report_what_one_does(fleet, command, flags):
    one, three = (
        in_own_interpreter(_WITH_CORES, cores, command, fleet, "--format", "json", *flags) for cores in (1, 3)
    )
    assert (one.stderr, three.stderr) == ("", "forked\n" * 8)
    assert (three.returncode, three.stdout) == (one.returncode, one.stdout)
    found = ("PodTemplateSuspect", "BundleKeysIgnored", "kube-system", "OutputTooLarge", "LabelCollision")
    assert [each for each in found if each not in one.stdout] == []


_TROUBLED = """
import os, signal
from gitops.batches import batch
from gitops.cli.cores import on_all_cores

parent, os.sched_getaffinity = os.getpid(), lambda pid: {{0, 1}}
def refuse(): raise BlockingIOError
def work(number):
    {trouble}
    return number
{before}
with on_all_cores():
    print(sum(batch(work, range(1000))))
"""


@pytest.mark.parametrize(
    ("before", "trouble"),
    [("os.fork = refuse", "pass"), ("", "os.getpid() == parent or os.kill(os.getpid(), signal.SIGKILL)")],
)
def test_the_share_of_a_process_that_cannot_start_or_is_killed_is_not_lost(before, trouble):
    result = in_own_interpreter(_TROUBLED.format(before=before, trouble=trouble))
    assert (result.stdout, result.stderr) == (f"{sum(range(1000))}\n", "")


def test_an_error_in_another_process_is_the_commands_own_and_is_shown_once():
    result = in_own_interpreter(_TROUBLED.format(before="", trouble="1 / (number - 999)"))
    assert (result.returncode, result.stdout, result.stderr.count("ZeroDivisionError")) == (1, "", 1)
