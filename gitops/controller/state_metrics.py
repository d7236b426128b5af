"""Metrics that are read off the caches at each scrape, so that every replica has them."""

from collections import Counter
from collections.abc import Callable, Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from gitops.cluster.evidence import Evidence, source_doubt
from gitops.cluster.readiness import loaded_of, readiness_of
from gitops.cluster.state import ClusterState
from gitops.cluster.verdict import STATES, VERDICTS
from gitops.kube.status import condition_of
from gitops.model import names


class StateMetrics(Collector):
    def __init__(self, state: ClusterState, evidence: Callable[[], Evidence]) -> None:
        self._state, self._evidence = state, evidence

    def collect(self) -> Iterator[GaugeMetricFamily]:
        repo = self._state.caches["ConfigRepo"].get(names.SINGLETON) or {}
        verdict = self._state.verdict(evidence := self._evidence())
        overall = GaugeMetricFamily("varroa_verdict", "1 for the platform's state.", labels=["state"])
        for state in VERDICTS:
            overall.add_metric([state], state == verdict.state)
        yield overall

        states = Counter(verdict.team_states.values())
        teams = GaugeMetricFamily("varroa_teams", "Teams, by state.", labels=["state"])
        for state in STATES:
            teams.add_metric([state], states[state])
        yield teams

        yield from self._jenkins()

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
                "1 while the ConfigRepo is Ready, and that is known to be current.",
                bool(repo) and readiness_of(repo)[0] and not verdict.doubts,
            ),
            (
                "source_stale",
                "1 while git cannot be read, or has not been lately.",
                source_doubt(repo, evidence) is not None,
            ),
            ("watches_stale", "1 while a watch of this replica is failing.", evidence.watch_is_failing),
        ):
            yield GaugeMetricFamily(f"varroa_{name}", meaning, float(value))

    def _jenkins(self) -> Iterator[GaugeMetricFamily]:
        reachable = GaugeMetricFamily(
            "varroa_cell_reachable", "1 while the cell's Jenkins answers.", labels=["cell"]
        )
        loaded = GaugeMetricFamily(
            "varroa_cell_loaded", "1 while it runs the present files.", labels=["cell"]
        )
        for key, cell in self._state.caches["Cell"].objects.items():
            reachable.add_metric([key], condition_of(cell, "Reachable").get("status") == "True")
            loaded.add_metric([key], loaded_of(cell)["status"] == "True")
        found = Counter(loaded_of(team).get("status") for team in self._state.caches["Team"].objects.values())
        tenants = GaugeMetricFamily(
            "varroa_tenants_loaded", "Tenants, by their Loaded condition.", labels=["status"]
        )
        for status in ("True", "False", "Unknown"):
            tenants.add_metric([status], found[status])
        yield from (reachable, loaded, tenants)
