"""The event loop on which both servers and the cluster commands run."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

import uvloop

T = TypeVar("T")


def run_loop(work: Coroutine[Any, Any, T]) -> T:
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        runner.get_loop().set_exception_handler(_report)
        return runner.run(work)


def _report(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    if not _is_abandoned_handshake(context):
        loop.default_exception_handler(context)


def _is_abandoned_handshake(context: dict[str, Any]) -> bool:
    """A request can be cancelled, by a timeout or a signal, just as the server answers its TLS greeting.
    uvloop then closes the socket, still tries to finish the handshake on it, and reports that as fatal.
    Nobody is waiting for that connection, so nothing has failed.
    """
    error = context.get("exception")
    return (
        context["message"] == "Fatal error on SSL protocol"
        and isinstance(error, RuntimeError)
        and str(error).endswith("the handler is closed")
    )
