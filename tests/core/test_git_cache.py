"""The clone, against real git: slow lines, kills, and what a poll costs."""

import os
import shutil
import subprocess
import sys

import pytest

from gitops.model import limits
from gitops.source import git_commands
from gitops.source.checkout import Checkout
from gitops.source.errors import SourceError
from gitops.source.git_cache import GitCache
from tests.support.repos import GitRepo

# It stands in for ssh: it runs git's own server here, and passes on 20 kB of its output at a time.
LINE = """
import os, subprocess, sys, time
server = subprocess.Popen(sys.argv[-1], shell=True, stdout=subprocess.PIPE)
sent = 0
while data := os.read(server.stdout.fileno(), 20_000):
    os.write(1, data)
    sent += len(data)
    if sent > int(os.environ["CUT_AFTER"]):
        time.sleep(600)
    time.sleep(len(data) / 200_000)
"""


@pytest.fixture
def repo(tmp_path):
    repo = GitRepo(tmp_path / "repo")
    repo.commit({"a.yaml": "a: 1"})
    return repo


@pytest.fixture
def clone(tmp_path):
    return tmp_path / "cache" / "clone"


@pytest.fixture
def slow(repo, clone, tmp_path, monkeypatch):
    """The history takes five seconds to arrive, and the timeout is two."""
    (repo.folder / "noise").write_bytes(os.urandom(1_000_000))
    repo.commit()
    (tmp_path / "line.py").write_text(LINE)
    monkeypatch.setenv("GIT_SSH_COMMAND", f"{sys.executable} -S {tmp_path}/line.py")
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    monkeypatch.setenv("CUT_AFTER", "9999999")
    return GitCache(clone, f"ssh://127.0.0.1{repo.folder}", timeout=2, as_user=True)


def packs(clone):
    return list(clone.glob("objects/pack/*"))


def test_a_download_goes_on_for_as_long_as_it_moves(slow):
    assert slow.fetch("main").files == {"a.yaml": b"a: 1"}


def test_a_download_that_stands_still_ends_and_leaves_no_part(slow, clone, monkeypatch):
    monkeypatch.setenv("CUT_AFTER", "200000")
    with pytest.raises(SourceError, match="git fetch received nothing for 2 seconds"):
        slow.fetch("main")
    assert packs(clone) == []


def test_a_download_cannot_trickle_for_ever(slow, clone, monkeypatch):
    monkeypatch.setattr(git_commands, "_DOWNLOAD_TIMEOUTS", 1)
    with pytest.raises(SourceError, match="git fetch did not finish in 2 seconds"):
        slow.fetch("main")
    assert packs(clone) == []


def test_a_repo_past_the_limit_is_downloaded_once_and_recovers(slow, repo, clone, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "CLONE_BYTES", 100_000)
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    for _ in range(2):
        with pytest.raises(SourceError, match="with its history, is larger than the limit"):
            slow.fetch("main")
    assert (packs(clone), (tmp_path / "trace").read_text().count("git fetch")) == ([], 1)
    repo.git("reset", "--hard", "HEAD~")
    assert slow.fetch("main").files == {"a.yaml": b"a: 1"}


def test_a_cache_folder_that_was_deleted_is_made_again(repo, clone):
    cache = GitCache(clone, str(repo.folder))
    cache.fetch("main")
    shutil.rmtree(clone.parent)
    assert repo.commit() == cache.fetch("main").revision


def test_what_a_killed_process_left_is_removed_and_what_a_live_one_holds_is_not(tmp_path):
    script = (
        "from gitops.scratch import *\nwith scratch_folder('git') as f: print(f.name, flush=True); input()"
    )

    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes
        )

    with start() as live, start() as killed:
        kept, _ = live.stdout.readline().strip(), killed.stdout.readline()
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.iterdir())) == 2
        with start() as restarted:
            restarted.communicate("\n")
        assert [path.name for path in tmp_path.iterdir()] == [kept]
        live.communicate("\n")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("ref", ["main", "refs/heads/main", "HEAD", "refs/releases/now"])
def test_a_poll_is_not_sent_the_pull_requests(repo, clone, ref, monkeypatch, tmp_path):
    for name in ("refs/pull/1/head", "refs/releases/now"):
        repo.git("update-ref", name, "HEAD")
    cache = GitCache(clone, f"file://{repo.folder}")
    first = cache.fetch(ref)
    monkeypatch.setenv("GIT_TRACE_PACKET", str(tmp_path / "packets"))
    assert cache.fetch(ref) is first
    commit = repo.commit()
    repo.git("update-ref", "refs/releases/now", commit)
    assert cache.fetch(ref).revision == commit
    packets = (tmp_path / "packets").read_text()
    assert (commit in packets, "refs/pull" in packets) == (True, False)
    repo.git("update-ref", "-d", "refs/heads/main")
    repo.git("update-ref", "-d", "refs/releases/now")
    with pytest.raises(SourceError, match="has no branch or tag"):
        cache.fetch(ref)


def test_a_sha256_repo_is_read_by_branch_and_by_commit(tmp_path, clone, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DEFAULT_HASH", "sha256")
        repo = GitRepo(tmp_path / "repo")
    first, second = repo.commit({"a.yaml": "a: 1"}), repo.commit({"a.yaml": "a: 2"})
    repo.git("branch", first, "HEAD")
    assert len(first) == 64
    for ref, commit in [("main", second), ("HEAD", second), (first, first), (first[:40], first)]:
        assert GitCache(clone, str(repo.folder)).fetch(ref).revision == commit
        shutil.rmtree(clone)


def test_in_a_git_hook_nothing_is_written_to_the_users_repository(repo, clone, tmp_path, monkeypatch):
    (theirs := tmp_path / "objects").mkdir()
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(theirs))
    monkeypatch.setenv("GIT_WORK_TREE", str(tmp_path))
    assert GitCache(clone, str(repo.folder), as_user=True).fetch("main").files == {"a.yaml": b"a: 1"}
    assert list(theirs.iterdir()) == []


def test_each_commit_reads_as_it_would_in_a_new_clone(repo, clone, tmp_path):
    """Only the paths that git finds changed are listed again, so their names must not be taken for patterns."""
    odd = ["*.yaml", ":(top)b.yaml", "-r.yaml", "new\nline.yaml", "\udcff.yaml", "é.yaml", ":/c.yaml"]
    module = '[submodule "m"]\npath = m\nignore = all\n'

    def write(**files):
        return lambda: repo.commit(files)

    def folder_to_file():
        shutil.rmtree(repo.folder / "d.yaml")
        repo.commit({"d.yaml": "d: 1"})

    def submodule():
        (repo.folder / "m").mkdir()
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},m")
        repo.commit({".gitmodules": module})

    def lose_the_clone():
        shutil.rmtree(clone)
        repo.git("reset", "--soft", "HEAD^")
        repo.commit({"a.yaml": "a: 9"})

    steps = [
        write(**dict.fromkeys(odd, "a: 1"), **{"d.yaml/e.yaml": "e: 1", "notes.txt": "words"}),
        write(**{"*.yaml": "a: 2"}),
        write(**dict.fromkeys(odd, "a: 2")),
        write(**{"notes.txt": "other words"}),
        folder_to_file,
        write(**{"d.yaml": None, "*.yaml": None}),
        write(**{"\\xff.yaml": "a: 2"}),  # Both names decode alike.
        write(**{"\udcff.yaml": None}),
        submodule,
        write(**{f"many/{'x' * 200}{number}.yaml": "m: 1" for number in range(200)}),
        lose_the_clone,
    ]
    cache = GitCache(clone, str(repo.folder))
    cache.fetch("main")
    for step in steps:
        step()
        afresh = GitCache(tmp_path / "new" / "clone", str(repo.folder))
        assert cache.fetch("main") == afresh.fetch("main")
        afresh.close()
    assert {"m", "é.yaml", "\\xff.yaml"} <= cache.fetch("main").files.keys()


def test_a_checkout_sees_changes_to_the_folder_that_it_is_asked_about(repo):
    first, checkout = repo.commit({"config/a.yaml": "a: 1"}), Checkout(repo.folder / "config")
    assert checkout.snapshot(first).files == {"a.yaml": b"a: 1"}
    assert checkout.snapshot(repo.commit({"config/a.yaml": "a: 2"})).files == {"a.yaml": b"a: 2"}


@pytest.mark.parametrize("manner", ["LITERAL", "ICASE", "GLOB", "NOGLOB"])
def test_how_the_user_has_git_match_paths_hides_no_change(repo, monkeypatch, manner):
    """`git --literal-pathspecs`, as some editors run it, sets such a variable for its hooks."""
    base, head = repo.commit({"a.yaml": "a: 2"}), repo.commit({"a.yaml": "a: 3"})
    (repo.folder / "untracked.yaml").write_text("b: 1")
    monkeypatch.setenv(f"GIT_{manner}_PATHSPECS", "1")
    checkout = Checkout(repo.folder)
    assert [checkout.snapshot(each).files["a.yaml"] for each in (base, head)] == [b"a: 2", b"a: 3"]
    assert checkout.changed_paths(base, None) == ["a.yaml", "untracked.yaml"]
