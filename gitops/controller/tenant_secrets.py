"""The Secret that each of a tenant's cells gets: its cloud's token and its folder's credentials."""

from datetime import datetime

from gitops.controller.children import Children, Progress, owned_by
from gitops.controller.context import Context
from gitops.controller.tokens import TOKEN_LIFE, half_life
from gitops.core.credentials import Projection, project, tenant_secret, token_in
from gitops.kube import apis
from gitops.kube.apis import Json, key_of
from gitops.kube.errors import ApiError
from gitops.kube.informer import Informer
from gitops.kube.secrets import request_token
from gitops.model import names
from gitops.model.cell import Cell
from gitops.model.runner import Runner
from gitops.model.team import Seat


class TenantSecrets:
    def __init__(self, context: Context, children: Children) -> None:
        self._context, self._children = context, children
        self.sources = Informer(context.client, apis.SECRET, selector=f"{names.CREDENTIAL_LABEL}=true")
        self._by_namespace = self.sources.index(lambda secret: [secret["metadata"]["namespace"]])

    def project(self, team: str, namespace: str | None, runners: list[Runner]) -> Projection:
        return project(
            team, [self.sources.objects[key] for key in self._by_namespace[namespace or ""]], runners
        )

    async def deliver(
        self, team: Json, namespace: str | None, seats: list[Seat], projection: Projection, progress: Progress
    ) -> datetime | None:
        """When the first token is due for renewal.

        With no agent namespace the Secret is emptied. Deleting it would leave its credentials in Jenkins.
        """
        name, state, renewals = key_of(team), self._context.state, []
        account = self._children.caches["ServiceAccount"].get(f"{namespace}/{names.cloud_account(name)}")
        # A Cell that has become invalid is included, or the token there would run out.
        for cell, _ in filter(None, (state.all_cells.get(seat.key) for seat in seats)):
            if not account:
                await self._children.apply(team, [tenant_secret(name, cell, None, projection)], progress)
                continue
            try:
                renewals.append(await self._deliver_to(cell, team, account, projection, progress))
            except ApiError as error:
                progress.fail(f"a token for {key_of(account)}", error)
        return min(renewals, default=None)

    async def _deliver_to(
        self, cell: Cell, team: Json, account: Json, projection: Projection, progress: Progress
    ) -> datetime:
        name, cache = key_of(team), self._children.caches["Secret"]
        live = cache.get(f"{cell.metadata.namespace}/{names.tenant_config(name, cell.name)}")
        # The Secret is the only place where the token is kept. Its digest shows that nobody has swapped it.
        if live and (token := token_in(live, name)):
            renew_at = half_life(token, account)
            secret = owned_by(team, tenant_secret(name, cell, token, projection))
            if self._context.clock.now() < renew_at and self._context.applier.is_current(
                cache.api, live, secret
            ):
                return renew_at
        token, _ = await request_token(self._context.client, key_of(account), TOKEN_LIFE)
        await self._children.apply(team, [tenant_secret(name, cell, token, projection)], progress)
        return half_life(token, account)
