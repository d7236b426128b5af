"""The product's programs as real processes, forked from one that has already imported them.

Importing takes most of a command's time, and the tests run hundreds. The demo's tests, the install tests and
test_lazy_commands.py start the programs from nothing.
"""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from multiprocessing import forkserver
from multiprocessing.connection import Connection

from gitops.lifetimes import die_with_parent
from gitops.localcluster.installation import Installation, Server
from gitops.localcluster.processes import clean_environment
from gitops.tls import system_context

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloaded"])


def _become(module, arguments, env, streams):
    os.setsid()
    # multiprocessing would otherwise refuse it processes of its own.
    multiprocessing.current_process().daemon = False
    # While a child holds this, the process that it was forked from outlives the tests.
    os.close(forkserver._forkserver._forkserver_alive_fd)
    die_with_parent()
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
        stream.close()
    if any(env.get(name) != os.environ.get(name) for name in ("SSL_CERT_FILE", "SSL_CERT_DIR")):
        system_context.cache_clear()
    os.environ.clear()
    os.environ.update(env)
    sys.argv, sys.stdin = [module, *arguments], os.fdopen(0, closefd=False)
    sys.stdout, sys.stderr = os.fdopen(1, "w", closefd=False), os.fdopen(2, "w", buffering=1, closefd=False)
    runpy.run_module(module, run_name="__main__")


class Forked:
    """`python -m module`, with as much of Popen as the tests use. A stream that is not given is a pipe."""

    def __init__(self, module, *arguments, env=None, stdin=None, stdout=None, stderr=None):
        theirs, self._pipes = [], []
        for name, file in {"stdin": stdin, "stdout": stdout, "stderr": stderr}.items():
            if file:
                theirs.append(Connection(os.dup(file.fileno())))
                continue
            ours, other = os.pipe()[:: -1 if name == "stdin" else 1]
            theirs.append(Connection(other))
            self._pipes.append(os.fdopen(ours, "w" if name == "stdin" else "r", encoding="utf-8"))
            setattr(self, name, self._pipes[-1])
        given = module, list(map(str, arguments)), dict(env or os.environ), theirs
        self._process = _CONTEXT.Process(target=_become, args=given, daemon=True)
        self._process.start()
        self.pid = self._process.pid
        for stream in theirs:
            stream.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for pipe in self._pipes:
            pipe.close()
        self.wait()

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run(*arguments, kubeconfig, **variables):
    """A `varroa-gitops` command, to its end."""
    env = clean_environment(KUBECONFIG=str(kubeconfig), **variables)
    with (
        tempfile.TemporaryFile() as nothing,
        tempfile.TemporaryFile("w+", encoding="utf-8") as out,
        tempfile.TemporaryFile("w+", encoding="utf-8") as err,
    ):
        code = Forked("gitops", *arguments, env=env, stdin=nothing, stdout=out, stderr=err).wait()
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(arguments, code, out.read(), err.read())


class _ForkedServer(Server):
    def __init__(self, name, arguments, folder, env):
        self.name, self.log = name, folder / f"{name}.log"
        with tempfile.TemporaryFile() as nothing, self.log.open("ab") as log:
            self.popen = Forked(*arguments, env=env, stdin=nothing, stdout=log, stderr=log)


class ForkedInstallation(Installation):
    def run(self, *arguments):
        return run(*arguments, kubeconfig=self.plane.kubeconfig)

    def _spawn(self, name, arguments, env):
        # Python reads this only when it starts.
        if env.get("PYTHONHASHSEED") != os.environ.get("PYTHONHASHSEED"):
            return super()._spawn(name, arguments, env)
        return _ForkedServer(name, arguments, self.plane.folder, env)
