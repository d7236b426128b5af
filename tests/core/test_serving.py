import asyncio
import contextlib
import gc
import json
import socket
import subprocess
import sys
import weakref

import pytest

from gitops.serving import collect_garbage, first_of, open_listener


class Connection:
    def __init__(self):
        self.itself = self


def test_a_server_that_allocates_nothing_still_frees_its_cycles():
    async def until_freed():
        freed = asyncio.Event()
        weakref.finalize(Connection(), freed.set)
        await asyncio.wait_for(freed.wait(), 30)
        return "freed"

    gc.disable()
    try:
        assert asyncio.run(first_of(until_freed(), collect_garbage(0.01))) == "freed"
    finally:
        gc.enable()


def test_a_python_warning_is_logged_as_json():
    code = "import gitops.logs, warnings; gitops.logs.configure_logs(); warnings.warn('an old call')"
    record = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr)
    assert (record["level"], "an old call" in record["event"]) == ("warning", True)


def reached(listen):
    """The loopback addresses at which the listener takes a connection."""
    found = []
    with open_listener(listen) as listener:
        for host in ("127.0.0.1", "::1"):
            with contextlib.suppress(OSError), socket.create_connection((host, listener.getsockname()[1])):
                found.append(host)
    return found


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="this machine has no IPv6")
@pytest.mark.parametrize(
    ("listen", "hosts"),
    [
        (":0", ["127.0.0.1", "::1"]),
        ("[::]:0", ["127.0.0.1", "::1"]),
        ("0.0.0.0:0", ["127.0.0.1"]),
        ("[::1]:0", ["::1"]),
    ],
)
def test_with_no_host_a_server_is_reached_over_both_ipv4_and_ipv6(listen, hosts):
    assert reached(listen) == hosts


def test_with_no_host_a_server_starts_on_a_kernel_that_has_no_ipv6(monkeypatch):
    monkeypatch.setattr(socket, "has_ipv6", False)
    assert reached(":0") == ["127.0.0.1"]
