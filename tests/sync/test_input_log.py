"""What is on record about Teams' own repositories."""

import secrets
from random import Random

from gitops.bundles.compose import Remote
from gitops.bundles.files import FileTree
from gitops.features.delivery.entries import Entry
from gitops.features.delivery.input_log import MOST_OTHER_COMMITS, MOST_PUSHES, InputLog
from gitops.model import limits
from gitops.model.snapshot import Commit
from tests.support.repos import CELL, bundle, jenkins, settings, template, tenant
from tests.support.simulated import Simulated, snapshot_of


def test_each_version_keeps_the_first_commit_recorded_for_each_input():
    random, log, expected = Random(1), InputLog(), {}
    for _ in range(300):
        revision = f"r{random.randrange(20)}"
        commits = {f"input{random.randrange(6)}": f"c{random.randrange(3)}" for _ in range(2)}
        log, expected[revision] = log.recording({revision: commits}, ()), commits | expected.get(revision, {})
    log = InputLog.unpack(log.pack())
    assert {revision: log.commits_of(revision) for revision in expected} == expected
    assert log.commits_of("unknown") == {}


def test_commits_that_are_no_release_push_no_release_out():
    log = InputLog().recording({"release": {"a": "1", "b": "1"}}, {"release"})
    log = log.recording({f"r{n}": {"a": str(n), "b": "2"} for n in range(150)}, {"release"})
    assert len(log.steps) == MOST_OTHER_COMMITS + 1
    assert [log.commits_of(each) for each in ("release", "r49", "r50")] == [
        {"a": "1", "b": "1"},
        {},
        {"a": "50", "b": "2"},
    ]


def test_one_teams_pushes_push_out_only_its_own():
    owners = {"Team quiet", "Team busy"}
    log = InputLog().with_pushes({"Team quiet": [Entry(text="only")], "Team gone": [Entry()]}, owners)
    for n in range(100):
        log = log.with_pushes({"Team busy": [Entry(text=str(n), order=n + 1)]}, owners)
    assert [each.text for each in log.entries] == [*map(str, range(99, 99 - MOST_PUSHES, -1)), "only"]


def test_a_full_log_takes_from_the_busiest_teams_and_keeps_the_versions():
    pushes = {f"Team t{n}": [Entry(detail=secrets.token_hex(200)) for _ in range(20)] for n in range(400)}
    pushes["Team quiet"] = [Entry(text="only")]
    log = InputLog().recording({"r": {"a": "1"}}, ()).with_pushes(pushes, pushes).trimmed()
    assert len(log.pack()) <= limits.OBJECT_BYTES
    assert (len(log.pushes["Team t0"]), len(log.pushes["Team quiet"])) == (10, 1)
    assert log.commits_of("r") == {"a": "1"}


def test_the_stored_commit_is_the_one_that_the_content_came_from():
    url = "https://git.example.com/a.git"
    cluster = Simulated(CELL, tenant("a"), {"s.yaml": settings(allowedBundleHosts=["git.example.com"])})

    def push(commit, files):
        snapshot = snapshot_of(files)._replace(commit=Commit(commit * 40, 1, "", "", "", {}))
        cluster.remotes = {Remote(url, "HEAD", "team-a", None): FileTree(snapshot)}
        written = cluster.push({"composed/a.yaml": bundle("a", {"gitSource": {"repoURL": url}})}).written
        [stored] = cluster.present.stored.values()
        return written, [each.revision[0] for each in stored.inputs]

    good = {"jenkins.yaml": jenkins([template("go")])}
    assert push("a", good)[1] == ["a"]
    assert push("b", good | {"unused.yaml": "a: 1"}) == (["content team-a/a"], ["b"])
    assert push("c", {"bundle.yaml": "jcasc: [missing.yaml]"})[1] == ["b"]
