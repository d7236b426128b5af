import os
import re
import signal
import subprocess
import sys

from gitops.localcluster.processes import answers, clean_environment
from tests.support.programs import process_table, processes_naming
from tests.support.repos import write_files

DEMO = [sys.executable, "-m", "gitops", "demo"]


def test_the_demo_shows_its_tour_takes_a_commit_and_leaves_nothing_after_ctrl_c(tmp_path):
    theirs = write_files(tmp_path, {"their-kubeconfig": "not: [to be read"}) / "their-kubeconfig"
    (scratch := tmp_path / "scratch").mkdir()
    env = clean_environment(TMPDIR=str(scratch), KUBECONFIG=str(theirs))
    with subprocess.Popen(DEMO, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as demo:
        try:
            shown = ""
            while "Ctrl-C" not in shown and (line := demo.stdout.readline()):
                shown += line
            for words in ("payments     True", "the Team has 5 faults", "Warning: PodTemplateSkipped"):
                assert words in shown
            assert "No Jenkins is attached" in shown
            assert [
                answers(f"{url}/api/v1/teams/{name}", {"Authorization": f"Bearer {token}"})
                for url, token in re.findall(r"^(http://\S+)/login#token=(\S+)$", shown, re.MULTILINE)
                for name in ("payments", "search")
            ] == [True, True, True, False]
            steps = "\n".join(re.findall(r"^  (.+)$", shown.partition("Your turn")[2], re.MULTILINE))
            after = subprocess.run(
                ["sh", "-ec", steps], env=env, capture_output=True, text=True, check=True
            ).stdout
            assert ("BundleKeysIgnored" in after, "PodTemplateSkipped" in after) == (True, False)
            pids = {pid for pid, parent, _ in process_table() if parent == demo.pid}
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
    assert (len(pids), pids & processes_naming("")) == (5, set())
    assert (list(scratch.iterdir()), theirs.read_text()) == ([], "not: [to be read")


def test_without_the_binaries_the_demo_says_why_and_shows_the_offline_half(tmp_path):
    env = os.environ | {"VARROA_CONTROL_PLANE_BIN": str(tmp_path)}
    result = subprocess.run([*DEMO, "--once"], env=env, capture_output=True, text=True, check=True)
    for words in ("warning[PodTemplateSkipped]", "name: payments-default", f"{tmp_path} has no etcd"):
        assert words in result.stdout
