"""Where the serving certificate comes from: a Secret that the replicas share, or mounted files."""

import base64
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Protocol

import structlog
from cryptography import x509

from gitops.kube import apis
from gitops.kube.client import Client
from gitops.model import names
from gitops.objects import Json
from webhook import pki
from webhook.pki import Pair

# Far longer than any replica takes to move to a leaf of the new authority.
_OVERLAP = timedelta(minutes=10)

log = structlog.get_logger()


@dataclass(frozen=True)
class Offer:
    pair: Pair
    roots: list[x509.Certificate]
    """What has to be in the caBundle for the pair to be trusted. Empty if something else sees to that."""
    exclusive: bool = False
    """Whether every other authority can now be dropped from the caBundle."""


class Unusable(Exception):
    pass


class Source(Protocol):
    async def offer(self, hosts: set[str], now: datetime) -> Offer: ...


class SharedSecret:
    def __init__(self, client: Client, namespace: str, life: timedelta) -> None:
        self._client, self._namespace, self._life = client, namespace, life

    async def offer(self, hosts: set[str], now: datetime) -> Offer:
        secret = await self._client.get(apis.SECRET, f"{self._namespace}/{names.WEBHOOK_SECRET}")
        data = {key: base64.b64decode(value) for key, value in (secret or {}).get("data", {}).items()}
        authority, leaf = (
            Pair.load(data.get(f"{x}.crt", b""), data.get(f"{x}.key", b"")) for x in ("ca", "tls")
        )
        if authority is None or authority.is_due(now) or not authority.can_issue:
            authority = pki.new_authority(now)
        if leaf is None or leaf.is_due(now) or not leaf.verifies(authority.chain, hosts, now):
            leaf = pki.new_leaf(authority, {*hosts, "localhost", "127.0.0.1"}, now, self._life)
            await self._save(secret, authority, leaf)
        return Offer(leaf, [authority.certificate], exclusive=now > authority.issued + _OVERLAP)

    async def _save(self, secret: Json | None, authority: Pair, leaf: Pair) -> None:
        """Replicas race here. The loser gets a conflict, and reads the winner's on its next round."""
        files = {"ca.crt": pki.to_pem(authority.chain), "ca.key": authority.key_pem}
        files |= {"tls.crt": pki.to_pem(leaf.chain), "tls.key": leaf.key_pem}
        data = {key: base64.b64encode(value).decode() for key, value in files.items()}
        if secret:
            await self._client.replace(apis.SECRET, secret | {"data": data})
        else:
            metadata = {"name": names.WEBHOOK_SECRET, "namespace": self._namespace}
            await self._client.create(
                apis.SECRET, {"metadata": metadata, "type": "kubernetes.io/tls", "data": data}
            )
        log.info("issued a certificate", expires=leaf.certificate.not_valid_after_utc.isoformat())


class MountedFiles:
    """`tls.crt`, `tls.key` and optionally `ca.crt`, as cert-manager writes them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def offer(self, hosts: set[str], now: datetime) -> Offer:
        pair = Pair.load(self._read("tls.crt"), self._read("tls.key"))
        if pair is None:
            raise Unusable(f"{self._folder} does not hold a matching tls.crt and tls.key")
        return Offer(pair, pki.certificates_in(self._read("ca.crt")))

    def _read(self, name: str) -> bytes:
        try:
            return (self._folder / name).read_bytes()
        except OSError:
            return b""
