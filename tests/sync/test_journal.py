"""What the journal makes of the cluster, without one."""

import hashlib
from dataclasses import replace
from datetime import UTC, datetime

from gitops.features.delivery.comparison import Comparison, Move, Observation
from gitops.features.delivery.entries import Entry, Journal, timeline
from gitops.features.delivery.releases import History, Release
from gitops.model import limits
from gitops.model.snapshot import Commit

COMMIT = Release.of(Commit("b" * 40, 2, "editor", "", "Change", {"a" * 40: "founder"}), "a" * 40)
NOTHING = Observation(
    datetime(2027, 1, 1, tzinfo=UTC), None, [], [], [], [COMMIT], [], lambda key: True, None
)
FAULT = {"reason": "SyntaxError", "message": "does not parse", "file": "a.yaml"}


def with_repo(spec=None, **status):
    repo = {"kind": "ConfigRepo", "metadata": {"name": "default"}, "spec": spec or {}, "status": status}
    return replace(NOTHING, repo=repo)


def after(*observations):
    journal = Journal()
    for seen in observations:
        journal = Journal.unpack(Comparison(journal, seen).next_journal().pack())
    return [(each.kind, each.by, len(each.objects)) for each in reversed(journal.entries)]


def test_edits_made_with_kubectl_are_logged_once_and_under_no_name():
    edited = with_repo({"suspend": True, "pin": "v1"})
    assert after(edited, edited, with_repo()) == [
        (kind, "", 0) for kind in ("pause", "pin", "resume", "unpin")
    ]


def test_a_fault_is_logged_once_through_an_outage_and_later_commits():
    broken = with_repo(releasedRevision=COMMIT.revision, problems=[FAULT])
    outage = with_repo(problems=[{"reason": "SourceUnavailable", "message": "down"}])
    later = with_repo(releasedRevision="c" * 40, problems=[FAULT])
    assert after(broken, outage, broken, later) == [("blocked", "editor", 1)]


def test_a_fault_that_appears_after_a_commit_was_applied_is_not_its_authors():
    seen = with_repo(releasedRevision=COMMIT.revision, appliedRevision=COMMIT.revision, problems=[FAULT])
    assert after(seen) == [("blocked", "", 1)]


def test_a_commit_that_fails_a_check_is_logged_under_its_author():
    seen = with_repo(problems=[{"reason": "ChecksFailed", "message": f"commit {'b' * 12} has failed plan"}])
    assert after(seen, seen) == [("blocked", "editor", 0)]


def test_two_hundred_moves_in_many_passes_are_one_entry():
    moves = [Move({"kind": "Team", "metadata": {"name": f"t{n}"}}, ["j/a"], ["j/b"]) for n in range(200)]
    assert after(*(replace(NOTHING, moves=moves[n : n + 20]) for n in range(0, 200, 20))) == [
        ("move", "", 200)
    ]


def test_a_removal_that_ends_during_a_later_release_is_newer_than_the_moves_it_waited_for():
    removing = Release.of(Commit("a" * 40, 1, "founder", "", "Remove", {}), None)
    history = History(fingerprints={"Cell j/a": "1"}, leaving=[removing.making({"Cell j/a": "removed"})])
    slow = COMMIT.making({}, released="2027-01-01T00:00:00Z")
    move = Entry(kind="move", at="2027-01-01T00:00:20Z")
    history = history.after(slow, {"Team b": "1"}, now="2027-01-01T00:00:40Z")
    assert [(each.kind, each.by) for each in timeline(history, Journal(entries=[move]))] == [
        ("release", "founder"),
        ("move", ""),
        ("release", "editor"),
    ]


def test_a_full_journal_drops_its_oldest_entries():
    def entry(number):
        titles = (hashlib.sha256(f"{number} {each}".encode()).hexdigest() for each in range(1000))
        return Entry(text=str(number), objects=dict.fromkeys(titles, ""))

    journal = Journal(entries=list(map(entry, range(32)))).trimmed()
    assert (journal.entries[0].text, len(journal.entries) < 32) == ("0", True)
    assert len(journal.pack()) <= limits.OBJECT_BYTES
