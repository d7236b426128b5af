"""Metrics that are read off the caches at each scrape, so that every replica has them."""

from collections import Counter
from collections.abc import Callable, Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from gitops.cluster.overview import loaded_of, readiness_of
from gitops.cluster.state import ClusterState
from gitops.features.teams.states import STATES, team_states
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
