"""When an open tab is told to fetch its page again, and what that costs."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

from gitops.cluster.evidence import Evidence
from gitops.cluster.leader_report import LeaderReport
from gitops.dashboard import signatures
from tests.support.pages import ADMIN, Caches


def test_a_signature_is_computed_once_for_each_change_and_follows_doubts_that_time_alone_brings(monkeypatch):
    monkeypatch.setattr(signatures, "status_of", computed := Mock(wraps=signatures.status_of))
    caches, now = Caches(), datetime.now(UTC)
    caches.evidence = Evidence(True, LeaderReport(last_fetch=now.isoformat()), now)
    caches.put(caches.state.caches["ConfigRepo"], "default", spec={"interval": "1s"})
    known = signatures.Signatures(caches.sources)

    def heartbeat():
        caches.put(caches.sources.claims.records, "claim", spec={})

    heartbeat()
    first = known.of(ADMIN)
    heartbeat()
    caches.evidence = replace(caches.evidence, at=now + timedelta(seconds=1))
    assert ([known.of(ADMIN) for _ in range(10)], computed.call_count) == ([first] * 10, 1)

    caches.put(caches.state.caches["Team"], "a", spec={"namespaces": ["a"]})
    assert (second := known.of(ADMIN)) != first
    caches.evidence = replace(caches.evidence, at=now + timedelta(seconds=60))
    assert (known.of(ADMIN) != second, computed.call_count) == (True, 3)
