"""Metrics that are read off the caches at each scrape, so that every replica has them."""

from collections import Counter
from collections.abc import Callable, Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from gitops.cluster.overview import readiness_of
from gitops.cluster.state import ClusterState
from gitops.cluster.team_states import STATES, team_states
from gitops.kube.status import condition_of
from gitops.model import names


class StateMetrics(Collector):
    def __init__(self, state: ClusterState, trouble: Callable[[], str | None]) -> None:
        self._state, self._trouble = state, trouble

    def collect(self) -> Iterator[GaugeMetricFamily]:
        repo = self._state.caches["ConfigRepo"].get(names.SINGLETON) or {}
        states = Counter(team_states(self._state).values())
        teams = GaugeMetricFamily("varroa_teams", "Teams, by state.", labels=["state"])
        for state in STATES:
            teams.add_metric([state], states[state])
        yield teams

        statuses = [self._state.status(name) for name in self._state.caches["Team"].objects]
        codes = Counter(
            notice.reason for status in statuses for notice in (*status.problems, *status.warnings)
        )
        diagnostics = GaugeMetricFamily(
            "varroa_diagnostics", "Entries in Teams' statuses, by code.", labels=["code"]
        )
        for code, number in sorted(codes.items()):
            diagnostics.add_metric([code], number)
        yield diagnostics

        for name, meaning, value in (
            (
                "held_deletions",
                "Deletions that wait for approval.",
                len(repo.get("status", {}).get("heldDeletions", [])),
            ),
            (
                "sync_ready",
                "1 while the ConfigRepo is Ready.",
                bool(repo) and readiness_of(repo)[0],
            ),
            (
                "source_stale",
                "1 while git cannot be read.",
                condition_of(repo, "Fetched").get("status") == "False",
            ),
            ("watches_stale", "1 while a watch of this replica is failing.", self._trouble() is not None),
        ):
            yield GaugeMetricFamily(f"varroa_{name}", meaning, float(value))
