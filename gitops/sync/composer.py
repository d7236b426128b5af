"""Composing the bundles that read tenants' own repositories. One can take many seconds, so no decision does it."""

import sys

from gitops.cluster.context import Context
from gitops.kube.workqueue import WorkQueue
from gitops.model import names
from gitops.sync.contents import Composed, Order
from gitops.sync.pollers import in_own_thread


class Composer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._orders: dict[str, Order] = {}
        self.composed: dict[str, Composed] = {}
        """The latest of each bundle. It is replaced and never changed, so a decision may keep it."""
        queue = WorkQueue(self.tenant_of, share=1)
        self._controller = context.controller("compose", self._compose, workers=sys.maxsize, queue=queue)

    def tenant_of(self, key: str) -> str:
        """Of a namespace, or of an object in one."""
        namespace = key.partition("/")[0]
        return self._context.state.holder(namespace) or f"namespace {namespace}"

    def take(self, orders: dict[str, Order], keep: set[str]) -> None:
        """`keep` has the keys of all bundles that read other repositories."""
        self._orders = orders
        self._controller.add_all(orders)
        if self.composed.keys() - keep:
            self.composed = {key: each for key, each in self.composed.items() if key in keep}

    async def _compose(self, key: str) -> None:
        order, last = self._orders.get(key), self.composed.get(key)
        if order and not (last and last.order is order):
            composed = await in_own_thread(order.compose)
            self.composed = self.composed | {key: composed}
            self._context.wake("configrepo", names.SINGLETON)
