"""Serving a certificate that the API server trusts, through every renewal, with no failed request.

The order is what matters: an authority is published, then its leaf is served, and only much later
is the authority before it dropped.
"""

import asyncio
import base64
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import structlog
from cryptography import x509

from gitops.kube import apis
from gitops.kube.client import Client
from gitops.kube.errors import ApiError
from gitops.model import names
from gitops.objects import Json
from webhook import metrics, pki
from webhook.certificate_sources import Offer, Source, Unusable
from webhook.pki import Pair

_ROUND_SECONDS = 2.0
# Time for the API servers' own watches to bring them a new caBundle.
_PUBLISH_SECONDS = 0.5

log = structlog.get_logger()


class Certificates:
    def __init__(self, client: Client, source: Source) -> None:
        self._client, self._source = client, source
        self._roots: list[x509.Certificate] = []
        self._hosts: set[str] = set()
        self._failure: str | None = "no certificate yet"
        # Until there is a real one, a pair that nobody trusts lets the probes be answered.
        now = datetime.now(UTC)
        self._pair = pki.new_leaf(pki.new_authority(now), ["localhost"], now, timedelta(days=1))
        self._current = _context_for(self._pair)
        self.context = _context_for(self._pair)
        """For the listener. A failed load would break a context in use, so each pair gets its own."""
        self.context.sni_callback = self._use_current

    @property
    def trouble(self) -> str | None:
        if self._pair.verifies(self._roots, self._hosts, datetime.now(UTC)):
            return None
        return self._failure or "the certificate does not verify against the published caBundle"

    async def run(self) -> None:
        while True:
            failure, published = None, False
            try:
                published = await self._round()
            except (ApiError, Unusable) as error:
                failure = str(error)
                if failure != self._failure:
                    log.warning("the certificate is not refreshed", error=failure)
            self._failure = failure
            await asyncio.sleep(0 if published else _ROUND_SECONDS)

    async def _round(self) -> bool:
        """Whether the caBundle had to be written."""
        configuration = await self._client.get(apis.WEBHOOK_CONFIGURATION, names.WEBHOOK_CONFIGURATION)
        if not configuration or not configuration.get("webhooks"):
            # Removing it is the emergency bypass, so it is never put back from here.
            raise Unusable(f"there is no ValidatingWebhookConfiguration {names.WEBHOOK_CONFIGURATION}")
        targets = [webhook["clientConfig"] for webhook in configuration["webhooks"]]
        roots = pki.certificates_in(base64.b64decode(targets[0].get("caBundle", "")))
        self._hosts, now = set(map(_host_of, targets)), datetime.now(UTC)
        if roots != self._roots:
            await asyncio.sleep(_PUBLISH_SECONDS)
            self._roots = roots

        offer = await self._source.offer(self._hosts, now)
        if offer.pair != self._pair and offer.pair.verifies(roots, self._hosts, now):
            self._current, self._pair = _context_for(offer.pair), offer.pair
            metrics.CERTIFICATE_EXPIRY.set(offer.pair.certificate.not_valid_after_utc.timestamp())
            log.info("serving a new certificate")
        # An upgrade may have added a webhook, which has no caBundle yet.
        all_agree = len({target.get("caBundle") for target in targets}) == 1
        if (wanted := self._wanted_roots(offer, roots, now)) == roots and all_agree:
            return False
        await self._publish(configuration, wanted)
        return True

    def _wanted_roots(
        self, offer: Offer, roots: list[x509.Certificate], now: datetime
    ) -> list[x509.Certificate]:
        if offer.pair == self._pair and offer.pair.verifies(roots, self._hosts, now):
            return offer.roots if offer.exclusive else roots
        unexpired = [root for root in roots if now < root.not_valid_after_utc]
        missing = [root for root in offer.roots if root not in roots]
        return unexpired + missing if missing else roots

    async def _publish(self, configuration: Json, roots: list[x509.Certificate]) -> None:
        bundle, version = (
            base64.b64encode(pki.to_pem(roots)).decode(),
            configuration["metadata"]["resourceVersion"],
        )
        patch = [{"op": "replace", "path": "/metadata/resourceVersion", "value": version}] + [
            {"op": "add", "path": f"/webhooks/{index}/clientConfig/caBundle", "value": bundle}
            for index in range(len(configuration["webhooks"]))
        ]
        await self._client.patch(apis.WEBHOOK_CONFIGURATION, names.WEBHOOK_CONFIGURATION, patch)

    def _use_current(
        self, connection: ssl.SSLObject | ssl.SSLSocket, name: str | None, context: object
    ) -> None:
        connection.context = self._current


def _host_of(target: Json) -> str:
    if service := target.get("service"):
        return f"{service['name']}.{service['namespace']}.svc"
    return str(urlsplit(target["url"]).hostname)


def _context_for(pair: Pair) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    # The standard library loads a key only from a file.
    with tempfile.TemporaryDirectory(prefix="varroa-tls-") as folder:
        file = Path(folder, "pair.pem")
        file.write_bytes(pki.to_pem(pair.chain) + pair.key_pem)
        context.load_cert_chain(file)
    return context
