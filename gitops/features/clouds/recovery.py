"""Taking back the leases that a cell has lost. A silent cell may only be cut off, so its leases stay."""

import asyncio
from datetime import datetime

from gitops.cluster.context import Context
from gitops.features.cells.connection import open_jenkins
from gitops.features.clouds.leases import ALIVE_FOR, LOST_AFTER, Lease
from gitops.features.teams.pod_lifetimes import CHECK_INTERVAL
from gitops.features.teams.pods import AgentPods
from gitops.jenkins.client import JenkinsError, is_up
from gitops.kube.status import record_event
from gitops.objects import Json, is_terminating, key_of


class LeaseRecovery:
    def __init__(self, context: Context, pods: AgentPods) -> None:
        self._context, self._pods = context, pods
        self._alive: dict[tuple[str, str], datetime] = {}
        """Since when each cell has answered at every look, by cloud and cell."""

    async def look_at(self, cloud: Json, leases: list[Lease]) -> list[str]:
        """Returns the silent leases that are kept for want of proof."""
        now, name = self._context.clock.now(), key_of(cloud)
        silent = [lease for lease in leases if lease.is_silent(now)]
        fresh = [lease for lease in leases if lease.is_fresh(now)]
        # A renewed lease beside it shows that the cell's round of refreshing has just run in this namespace.
        refreshing = {lease.cell for lease in fresh if lease.cell and lease.was_renewed}
        asked = sorted({lease.cell for lease in silent if lease.cell} - refreshing)
        answers = await asyncio.gather(*map(self._answers, asked))
        alive = [
            cell for cell, up in zip(asked, answers, strict=True) if up or any(x.cell == cell for x in fresh)
        ]
        since = {cell: self._alive.get((name, cell), now) for cell in alive}
        self._alive = {key: moment for key, moment in self._alive.items() if key[0] != name}
        self._alive |= {(name, cell): moment for cell, moment in since.items()}

        proven = refreshing | {cell for cell, moment in since.items() if now - moment >= ALIVE_FOR}
        kept = [lease for lease in silent if lease.cell not in refreshing | since.keys()]
        unanswering: set[str | None] = set()
        for lease in silent:
            if lease.cell not in proven or not lease.is_silent(now, LOST_AFTER) or self._pods.cache.trouble:
                continue
            if (
                is_terminating(lease.pod)
                or lease.cell in unanswering
                or await self._may_be_in_use(lease, unanswering)
            ):
                kept.append(lease)
            elif await self._pods.delete([lease.pod], "lost"):
                message = (
                    f"recovered the lease {lease.name}, which {lease.cell} is alive and no longer refreshes"
                )
                await record_event(self._context.client, cloud, "LeaseRecovered", message)
        return [lease.name for lease in kept]

    async def _answers(self, key: str) -> bool:
        found = self._context.state.all_cells.get(key)
        return (
            found is not None
            and not found[1]
            and await is_up(found[0].spec.jenkins_url, CHECK_INTERVAL.seconds / 6)
        )

    async def _may_be_in_use(self, lease: Lease, unanswering: set[str | None]) -> bool:
        """Where we have a token, Jenkins itself is asked whether it still has the agent. One that fails to say is
        not asked again in this look, since each try may take a whole timeout.
        """
        found = self._context.state.all_cells.get(lease.cell or "")
        if not found or not found[0].spec.api_token_secret_ref:
            return False
        try:
            async with open_jenkins(self._context, found[0]) as jenkins:
                return await jenkins.has_agent(lease.name)
        except JenkinsError:
            unanswering.add(lease.cell)
            return True
