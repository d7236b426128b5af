"""Claims as they are stored: a Lease for each, and one ConfigMap, the ledger, that lists those that run.

Any replica writes the Leases. The ledger is only ever replaced at the version that was read, so no
stale cache and no second leader can give out a slot twice.
"""

from collections.abc import Iterator
from datetime import UTC, datetime

from gitops.cluster.context import Context
from gitops.cluster.derived import Derived
from gitops.features.builds.claims import Claim
from gitops.kube import apis
from gitops.model import names
from gitops.objects import Json, annotations_of


def precise_now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def claim_in(record: Json) -> Claim | None:
    try:
        return Claim.read_back(annotations_of(record).get(names.CLAIM_ANNOTATION, ""))
    except ValueError:
        return None


def annotated(claim: Claim) -> Json:
    return {"annotations": {names.CLAIM_ANNOTATION: claim.model_dump_json(exclude_none=True)}}


class Claims:
    def __init__(self, context: Context) -> None:
        self.home = context.state.home
        self.records = context.informer(apis.LEASE, namespace=self.home, selector=names.CLAIM_LABEL)
        self.ledgers = context.informer(apis.CONFIG_MAP, namespace=self.home, selector=names.CLAIM_LABEL)
        self.informers = [self.records, self.ledgers]
        self.parsed = Derived(self.records, claim_in)

    @property
    def ledger(self) -> Json | None:
        return self.ledgers.get(f"{self.home}/{names.CLAIM_LEDGER}")

    @property
    def running(self) -> dict[str, str]:
        """The uid of each Lease that has its slots, by the Lease's name."""
        return (self.ledger or {}).get("data") or {}

    def is_running(self, record: Json) -> bool:
        return (record["metadata"]["name"], record["metadata"]["uid"]) in self.running.items()

    def __iter__(self) -> Iterator[tuple[Json, Claim]]:
        for key, record in list(self.records.objects.items()):
            if claim := self.parsed.get(key):
                yield record, claim
