"""A closed loop of HTTPS requests: each connection sends its next as soon as the last is answered."""

import asyncio
import itertools
import re
import ssl
import time
from collections.abc import Sequence
from typing import NamedTuple

import uvloop

_WARM_UP_SECONDS = 1
_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_ALLOWED = re.compile(rb'"allowed": ?true')


class Load(NamedTuple):
    rate: float
    p99: float
    """In milliseconds."""


def measure(port: int, bodies: Sequence[bytes], connections: int, seconds: float) -> Load:
    """Every answer has to be an admission."""
    head = b"POST /validate HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    requests = itertools.cycle([head % len(body) + body for body in bodies])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    times: list[float] = []

    async def connection(start: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port, ssl=tls)
        while (sent := time.perf_counter()) < start + seconds:
            writer.write(next(requests))
            answer = await reader.readexactly(int(_LENGTH.findall(await reader.readuntil(b"\r\n\r\n"))[0]))
            assert _ALLOWED.search(answer), answer
            if sent >= start:
                times.append(time.perf_counter() - sent)
        writer.transport.abort()

    async def run() -> None:
        start = time.perf_counter() + _WARM_UP_SECONDS
        await asyncio.gather(*(connection(start) for _ in range(connections)))

    uvloop.run(run())
    return Load(len(times) / seconds, sorted(times)[int(len(times) * 0.99)] * 1000)
