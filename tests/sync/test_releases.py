import hashlib

from gitops.features.delivery.releases import History, Release
from gitops.model import limits
from gitops.model.snapshot import Commit


def history_of(objects, commits):
    history = History()
    for number in range(commits):
        hashes = (hashlib.sha256(f"{number} {each}".encode()).hexdigest() for each in range(objects))
        fingerprints = {f"Team {each[16:32]}": each[:16] for each in hashes}
        commit = Commit(f"{number:040}", number, "someone", "", "Change", {})
        history = history.after(Release.of(commit, None), fingerprints)
    return history.trimmed()


def test_older_releases_are_dropped_before_anything_of_the_newest():
    history = history_of(10_000, 6)
    assert 1 < len(history.releases) < 6
    assert (len(history.fingerprints), history.lacks_fingerprints) == (10_000, False)
    assert len(history.pack()) <= limits.OBJECT_BYTES


def test_the_log_of_a_fleet_of_any_size_can_be_stored():
    history = history_of(120_000, 1)
    assert (len(history.releases), history.lacks_fingerprints) == (1, True)
    assert len(history.pack()) <= limits.OBJECT_BYTES
