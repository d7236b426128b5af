"""The life of one gate: waiting, running the command beside a heartbeat, and releasing."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence

from gitops.features.builds.commands.gate_client import ClaimsClient, Lapsed, Refused, Unavailable
from gitops.lifetimes import die_with_parent
from gitops.model.diagnostics import printable
from gitops.objects import Json
from gitops.tuning import USERS_ENVIRONMENT

_PASSED_ON = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_RETRY_SECONDS = 0.5
# Before the first answer, silence is more likely a wrong address than an outage.
_FIRST_ANSWER_SECONDS = 120
_STOP_SECONDS = 10


class _Signalled(BaseException):
    pass


def run_gated(client: ClaimsClient, asked: Json, command: Sequence[str], timeout: float | None) -> int:
    """The exit code, which is 128 + n for a command, or a wait, that signal n ended."""
    gate = _Gate(client, asked)
    try:
        gate.wait(timeout)
        return gate.run(command)
    except _Signalled as signalled:
        return 128 + int(signalled.args[0])
    finally:
        gate.release()


def _say(text: str) -> None:
    print(f"gate: {printable(text)}", file=sys.stderr, flush=True)


class _Gate:
    def __init__(self, client: ClaimsClient, asked: Json) -> None:
        self._client, self._asked = client, asked
        self._is_waiting, self._was_answered = True, False
        self._was_lost = self._was_stopped = False
        self._child: subprocess.Popen[bytes] | None = None
        self._pending: list[int] = []
        self._ended = threading.Event()
        for number in _PASSED_ON:
            # One that is ignored, as under nohup, stays so for the command too.
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._on_signal)
        signal.signal(signal.SIGALRM, self._on_timeout)

    def _on_signal(self, number: int, frame: object) -> None:
        if self._is_waiting:
            self._is_waiting = False
            raise _Signalled(number)
        if self._child:
            self._pass_on(self._child, number)
        else:
            self._pending.append(number)

    def _on_timeout(self, number: int, frame: object) -> None:
        if self._is_waiting:
            raise Refused("timed out waiting for a turn")

    def wait(self, timeout: float | None) -> None:
        began, claim, said = time.monotonic(), None, ""
        signal.setitimer(signal.ITIMER_REAL, timeout or 0)
        while not claim or claim["state"] != "running":
            try:
                claim = self._client.heartbeat() if claim else self._client.claim(self._asked)
                self._was_answered = True
                needs = [f"the limit {name}" for name in claim["limits"]] + [
                    f"the lock {x}" for x in claim["locks"]
                ]
                news = f"asking for {', '.join(needs)}" if needs else f"no limit matches {claim['job']}"
            except Lapsed:
                claim, news = (
                    None,
                    "the claim lapsed for lack of heartbeats, so it waits again from the end of the line",
                )
            except Unavailable as error:
                if not self._was_answered and time.monotonic() - began > _FIRST_ANSWER_SECONDS:
                    raise Refused(str(error)) from None
                news = f"{error}; trying again"
                time.sleep(_RETRY_SECONDS)
            if news != said:
                _say(said := news)
        self._is_waiting = False
        signal.setitimer(signal.ITIMER_REAL, 0)

    def run(self, command: Sequence[str]) -> int:
        try:
            # In a group of its own, a signal reaches all that it starts, and reaches them once.
            self._child = subprocess.Popen(
                command, env=USERS_ENVIRONMENT or None, start_new_session=True, preexec_fn=die_with_parent
            )
        except OSError as error:
            _say(f"cannot run {command[0]}: {error.strerror}")
            return 127 if isinstance(error, FileNotFoundError) else 126
        for number in self._pending:
            self._pass_on(self._child, number)
        threading.Thread(target=self._keep_alive, args=[self._child], daemon=True).start()
        code = self._child.wait()
        if self._was_stopped:
            self._let_group_end(self._child)
        self._ended.set()
        if self._was_lost:
            raise Refused("the slot was lost, so the command was stopped")
        return 128 - code if code < 0 else code

    def _keep_alive(self, child: subprocess.Popen[bytes]) -> None:
        """While the controller cannot be reached the command goes on: a controller that is down drops no claim."""
        ttl, refused_since = self._asked["ttl"], None
        pause = ttl / 4
        while not self._ended.wait(pause):
            try:
                self._client.heartbeat(ttl / 4)
                pause, refused_since = ttl / 4, None
            except (Unavailable, Refused) as error:
                if pause != _RETRY_SECONDS:
                    _say(f"the heartbeat failed: {error}")
                pause = _RETRY_SECONDS
                refused_since = (refused_since or time.monotonic()) if isinstance(error, Refused) else None
                # A controller that answers, and will not hear us, lets the claim lapse. We stop before it does.
                if isinstance(error, Lapsed) or (
                    refused_since and time.monotonic() - refused_since > ttl / 2
                ):
                    self._was_lost = True
                    self._pass_on(child, signal.SIGTERM)
                    if not self._ended.wait(_STOP_SECONDS):
                        self._pass_on(child, signal.SIGKILL)
                    return

    def _let_group_end(self, child: subprocess.Popen[bytes]) -> None:
        """What a stopped command has started may still be winding down, and the next holder must not meet it."""
        deadline = time.monotonic() + _STOP_SECONDS
        with contextlib.suppress(ProcessLookupError, PermissionError):
            while time.monotonic() < deadline:
                os.killpg(child.pid, 0)
                time.sleep(0.05)
            os.killpg(child.pid, signal.SIGKILL)

    def _pass_on(self, child: subprocess.Popen[bytes], number: int) -> None:
        self._was_stopped |= number not in (signal.SIGUSR1, signal.SIGUSR2)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)

    def release(self) -> None:
        self._is_waiting, self._child = False, None
        self._pending.clear()
        deadline = time.monotonic() + (self._asked["ttl"] if self._was_answered else 0)
        while True:
            try:
                return self._client.release()
            except Refused:
                return None
            except Unavailable:
                if self._pending or time.monotonic() > deadline:
                    return (
                        _say("the claim could not be released, and will lapse")
                        if self._was_answered
                        else None
                    )
                time.sleep(_RETRY_SECONDS)
