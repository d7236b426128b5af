import asyncio
import contextlib
import select
import socket

import pytest
import uvloop

from gitops.event_loop import run_loop
from gitops.tls import client_context
from tests.support.tls import Certificate, serving


async def give_up_as_the_server_answers(port, authority):
    loop = asyncio.get_running_loop()
    with socket.create_connection(("127.0.0.1", port)) as connection:

        def give_up():
            assert select.select([connection], [], [], 30)[0]
            connecting.cancel()

        connecting = loop.create_task(
            loop.create_connection(
                asyncio.Protocol, sock=connection, ssl=client_context(authority), server_hostname="localhost"
            )
        )
        # The task starts in the next turn of the loop, and greets the server in the turn after that.
        await asyncio.sleep(0)
        loop.call_soon(give_up)
        with contextlib.suppress(asyncio.CancelledError):
            await connecting


@pytest.mark.parametrize(("run", "logged"), [(uvloop.run, ["Fatal error on SSL protocol"]), (run_loop, [])])
def test_a_connection_that_is_given_up_during_its_handshake_is_no_error(run, logged, tmp_path, caplog):
    """When plain uvloop stops logging this, the handler in event_loop.py can go."""
    authority = Certificate("authority")
    with serving(tmp_path, authority) as server:
        run(give_up_as_the_server_answers(server.port, authority.pem))
    assert [message.splitlines()[0] for message in caplog.messages] == logged


def test_any_other_error_in_a_callback_is_logged(caplog):
    def fail():
        raise RuntimeError("a real fault")

    async def work():
        asyncio.get_running_loop().call_soon(fail)
        await asyncio.sleep(0)

    run_loop(work())
    assert "RuntimeError: a real fault" in caplog.text
