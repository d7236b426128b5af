"""What the two servers share: the probes, and running until a signal, for however long that is."""

import asyncio
import contextlib
import gc
import signal
import socket
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import Any

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from gitops.flags import address

# Longer than the API server keeps an idle connection, so that it is never the one to find it closed.
_KEEP_ALIVE_SECONDS = 120
_DRAIN_SECONDS = 10
_QUICK_COLLECTIONS = 20


def probe_routes(trouble: Callable[[], str | None]) -> list[Route]:
    """`trouble` says why the server is not ready. Liveness ignores it: a restart cures no outage."""

    async def healthz(request: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def readyz(request: Request) -> Response:
        reason = trouble()
        return PlainTextResponse(f"{reason or 'ok'}\n", 503 if reason else 200)

    async def metrics(request: Request) -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return [Route("/healthz", healthz), Route("/readyz", readyz), Route("/metrics", metrics)]


async def read_body(request: Request, largest: int) -> bytes:
    body, limit = bytearray(), f"{largest >> 20} MiB" if largest >> 20 else f"{largest >> 10} KiB"
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > largest:
                raise HTTPException(413, f"the body is larger than the limit of {limit}")
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    return bytes(body)


class CannotListen(Exception):
    pass


def open_listener(listen: str) -> socket.socket:
    """With no host it listens on every address, of IPv4 and IPv6 alike: a pod may have either, or both."""
    host, port = address(listen)
    both = host in ("", "::") and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=both)
    except OSError as error:
        raise CannotListen(f"cannot listen on {listen}: {error.strerror}") from None


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are left to `until_signal`, which has more to stop than the server."""
        yield


@contextlib.asynccontextmanager
async def serving(app: Starlette, listener: socket.socket, **options: Any) -> AsyncIterator[None]:
    """Serves during the block. Requests in flight at its end are answered."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
        **options,
    )
    server = _Server(config)
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await task


async def first_of(*jobs: Coroutine[Any, Any, Any]) -> Any:
    """The result or the error of the job that ends first. The others have stopped when it returns."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def until_signal() -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await stop.wait()


async def collect_garbage(seconds: float = 60) -> None:
    """The collector goes by the count of new objects, so a settled server never runs it, while each broken
    connection leaves its buffers in a cycle. Looking at everything takes at most a hundredth of the time.
    Between those looks, it frees what is new, which costs next to nothing.
    """
    took = 0.0
    while True:
        for _ in range(_QUICK_COLLECTIONS):
            await asyncio.sleep(max(seconds, 100 * took) / _QUICK_COLLECTIONS)
            gc.collect(1)
        began = time.monotonic()
        gc.collect()
        took = time.monotonic() - began
