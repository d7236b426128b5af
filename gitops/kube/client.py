"""Plain dicts over HTTP. The `kubernetes` package supplies credentials and the transport, and no more."""

import asyncio
import base64
import json
import logging
import os
import random
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client import ApiClient, Configuration

from gitops.kube.apis import SECRET, Api
from gitops.kube.decoding import decode
from gitops.kube.encoding import APPLY_PATCH, apply_patch
from gitops.kube.errors import ApiError, NotConfigured
from gitops.objects import Json, key_of

# The server is asked to end each watch sooner than this, so a longer silence means a dead connection.
# Bookmarks cannot show that, since it sends none for a kind of which nothing has changed.
SILENCE_SECONDS = 90.0

_REQUEST_SECONDS = 30
_CREDENTIAL_SECONDS = 60
_THROTTLED_TRIES = 5
PAGE = 500

# The package logs the files that it fails to load, and they hold keys.
logging.getLogger("kubernetes").setLevel(logging.CRITICAL)


@asynccontextmanager
async def connect(kubeconfig: Path | None, context: str | None, manager: str) -> AsyncIterator["Client"]:
    """Never falls back to `~/.kube/config`: the cluster to change is always named."""
    file = str(kubeconfig or os.environ.get("KUBECONFIG", ""))
    if not file and "KUBERNETES_SERVICE_HOST" not in os.environ:
        raise NotConfigured("no cluster is named; pass --kubeconfig FILE, or set KUBECONFIG")
    if file and not any(map(os.path.isfile, file.split(os.pathsep))):
        raise NotConfigured(f"there is no kubeconfig at {file}")
    settings = Configuration()
    loader = None
    try:
        if file:
            loader = await config.load_kube_config(file, context, settings, persist_config=False)
        else:
            config.load_incluster_config(client_configuration=settings)
        _settle_proxy(settings)
        transport = ApiClient(settings)
    except Exception as error:
        raise NotConfigured(f"cannot use {file or 'the in-cluster identity'}: {_why(error)}") from None
    async with transport:
        yield Client(transport, loader, manager, lambda: connect(kubeconfig, context, manager))


def _settle_proxy(settings: Any) -> None:
    """Left to itself, aiohttp reads the environment and ~/.netrc in a thread, for every request."""
    url = urlsplit(settings.host)
    settings.client_session_kwargs = {"trust_env": False}
    if not settings.proxy and not proxy_bypass(url.hostname or ""):
        settings.proxy = getproxies().get(url.scheme)


class Client:
    def __init__(
        self,
        transport: Any,
        loader: Any,
        manager: str,
        reconnect: Callable[[], AbstractAsyncContextManager["Client"]],
    ) -> None:
        self.manager = manager
        self.reconnect = reconnect
        """Makes another connection to the same cluster. Each event loop needs its own."""
        self._date: str | None = None
        self.may_write: Callable[[str], bool] = lambda path: True
        """Asked just before each write, so that a process that has lost its lease stops at once."""
        self.watch_silence = SILENCE_SECONDS
        self._transport, self._loader = transport, loader
        self._loaded_at = time.monotonic()

    def unfenced(self) -> "Client":
        """The same connection, for the few writes that any replica may make."""
        return Client(self._transport, self._loader, self.manager, self.reconnect)

    @property
    def default_namespace(self) -> str | None:
        """That of the kubeconfig's context."""
        return self._loader.current_context["context"].get("namespace") if self._loader else None

    async def authorization(self) -> str | None:
        """The value of the header by which the server knows us. None with a client certificate."""
        _, _, headers, _, _ = await self._transport.param_serialize("GET", "/", auth_settings=["BearerToken"])
        return next((str(value) for name, value in headers.items() if name.lower() == "authorization"), None)

    def cluster(self) -> Json:
        """How the server is reached and trusted, as a kubeconfig says it. It has no credential."""
        settings = self._transport.configuration
        cluster = {"server": settings.host, "tls-server-name": settings.tls_server_name}
        if not settings.verify_ssl:
            cluster["insecure-skip-tls-verify"] = True
        elif settings.ssl_ca_cert:
            cluster["certificate-authority-data"] = base64.b64encode(
                Path(settings.ssl_ca_cert).read_bytes()
            ).decode()
        return {key: value for key, value in cluster.items() if value}

    async def get(self, api: Api, key: str) -> Json | None:
        try:
            return await self.request("GET", api.path(key))
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def pages(
        self, api: Api, namespace: str = "", selector: str = "", fields: str = "", size: int = PAGE
    ) -> AsyncIterator[Json]:
        query = {"limit": str(size), "labelSelector": selector, "fieldSelector": fields, "continue": ""}
        while True:
            page = await self.request("GET", api.path(f"{namespace}/"), query)
            for item in page["items"]:
                item.update(apiVersion=api.version, kind=api.kind)
            yield page
            query["continue"] = page["metadata"].get("continue", "")
            if not query["continue"]:
                return

    async def list_all(self, api: Api, namespace: str = "", selector: str = "") -> list[Json]:
        return [item async for page in self.pages(api, namespace, selector) for item in page["items"]]

    @asynccontextmanager
    async def watch(
        self, api: Api, version: str, namespace: str, selector: str, fields: str
    ) -> AsyncIterator[AsyncIterator[Json]]:
        query = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": version}
        query |= {
            "labelSelector": selector,
            "fieldSelector": fields,
            "timeoutSeconds": str(max(1, int(self.watch_silence * random.uniform(0.5, 0.8)))),
        }
        timeout = aiohttp.ClientTimeout(connect=_REQUEST_SECONDS, sock_read=self.watch_silence)
        with _reaching():
            response = await self._send("GET", api.path(f"{namespace}/"), query, None, "", timeout)
        try:
            yield _events(response)
        finally:
            response.close()

    async def apply(self, api: Api, obj: Json) -> Json:
        # An apply refuses unknown fields by itself. Strict validation would only parse the body a second time.
        query = {"force": "true", "fieldValidation": "Ignore"}
        return await self.request("PATCH", api.path(key_of(obj)), query, apply_patch(obj), APPLY_PATCH)

    async def patch(self, api: Api, key: str, patch: Json | list[Json], subresource: str = "") -> Json:
        """A map is a merge patch, and a list is a JSON patch."""
        style = "json" if isinstance(patch, list) else "merge"
        return await self.request(
            "PATCH", api.path(key, subresource), {}, patch, f"application/{style}-patch+json"
        )

    async def create(self, api: Api, obj: Json) -> Json:
        namespace = obj.get("metadata", {}).get("namespace", "")
        body = {"apiVersion": api.version, "kind": api.kind, **obj}
        return await self.request("POST", api.path(f"{namespace}/"), {}, body)

    @property
    def server_time(self) -> datetime:
        """As of the last answer. A laptop's own clock may be minutes off."""
        return parsedate_to_datetime(self._date) if self._date else datetime.now(UTC)

    async def replace(self, api: Api, obj: Json) -> Json:
        return await self.request("PUT", api.path(key_of(obj)), {}, obj)

    async def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: Json | list[Json] | bytes | None = None,
        content_type: str = "application/json",
    ) -> Json:
        query = dict(query or {})
        if method in ("POST", "PUT", "PATCH"):
            query["fieldManager"] = self.manager
        with _reaching():
            timeout = aiohttp.ClientTimeout(total=_REQUEST_SECONDS)
            response = await self._send(method, path, query, body, content_type, timeout)
            answer: Json = decode(await response.read())
        return answer

    async def _send(
        self, method: str, path: str, query: Mapping[str, str], body: Any, content_type: str, timeout: Any
    ) -> aiohttp.ClientResponse:
        headers = {"Accept": "application/json"} | (
            {"Content-Type": content_type} if body is not None else {}
        )
        pairs = [(key, value) for key, value in query.items() if value]
        tries, status = 0, 0
        while True:
            tries += 1
            if status == 401 or time.monotonic() - self._loaded_at > _CREDENTIAL_SECONDS:
                await self._reload_credentials()
            # The body is kept from `param_serialize`, which would walk all of it looking for models.
            _, url, signed, _, _ = await self._transport.param_serialize(
                method, path, query_params=pairs, header_params=dict(headers), auth_settings=["BearerToken"]
            )
            if method != "GET" and not self.may_write(path):
                raise ApiError(0, "this process is not the leader")
            wrapped = await self._transport.call_api(method, url, signed, body, _request_timeout=timeout)
            response: aiohttp.ClientResponse = wrapped.response
            self._date = response.headers.get("Date")
            if (status := response.status) < 300:
                return response
            error = _refusal(path, status, await response.read())
            if status == 429 and tries < _THROTTLED_TRIES:
                delay = response.headers.get("Retry-After", "")
                await asyncio.sleep(min(int(delay), 10) if delay.isdecimal() else 1)
            elif status != 401 or tries > 1:
                raise error

    async def _reload_credentials(self) -> None:
        """Token files rotate and exec plugins' tokens expire. In a pod the package sees to it itself."""
        self._loaded_at = time.monotonic()
        if self._loader:
            try:
                await self._loader.load_and_set(self._transport.configuration)
            except Exception:
                raise ApiError(401, "the kubeconfig's credentials cannot be read again") from None


async def _events(response: aiohttp.ClientResponse) -> AsyncIterator[Json]:
    # An event can be longer than aiohttp lets a line be.
    pending = b""
    with _reaching():
        async for chunk in response.content.iter_any():
            *lines, pending = (pending + chunk).split(b"\n")
            for line in lines:
                event = decode(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"].get("code", 500), event["object"].get("message", ""))
                yield event


def _refusal(path: str, status: int, body: bytes) -> ApiError:
    try:
        message = str(json.loads(body)["message"])
    except (ValueError, KeyError, TypeError):
        message = f"the API server answered {status}"
    if f"/{SECRET.plural}" in path and status not in (401, 403, 404, 409):
        # A validation or decoding error quotes what it was sent.
        message = f"the API server answered {status} for a Secret"
    return ApiError(status, message)


@contextmanager
def _reaching() -> Iterator[None]:
    """A failure of the network, or an answer that is not JSON, becomes an ApiError."""
    try:
        yield
    except ApiError:
        raise
    except TimeoutError:
        raise ApiError(0, "the API server did not answer in time") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        # Other errors of aiohttp can carry the request's headers.
        detail = str(error) if isinstance(error, OSError) else type(error).__name__
        raise ApiError(0, f"cannot reach the API server: {detail}") from None


def _why(error: Exception) -> str:
    """The package's own words may quote the file, which holds keys."""
    if mark := getattr(error, "problem_mark", None):
        return f"line {mark.line + 1} is not valid YAML"
    if isinstance(error, config.ConfigException) and "context" in str(error):
        return "it has no such context, or no current one"
    return "its cluster, user or certificates cannot be loaded"
