"""Starts the stand-in, gives it files as the sidecar does, and looks inside it."""

import asyncio
import http.client
import json
import os
import subprocess
import threading
from contextlib import contextmanager

import aiohttp

from gitops.features.cells.objects import KEY_FILE
from gitops.features.cells.runtime_data import digest_in, word_in
from gitops.jenkins.report import Report, ask, ask_topic
from gitops.localcluster.processes import free_port
from tests.support.jenkins.build import JARS, archive_classes, compiled, sharing_option
from tests.support.jenkins.files import KEY, chart_file
from tests.support.waiting import eventually

RELOAD_TOKEN = "token-of-the-sidecar"
_JAVA = [
    "java",
    *("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xms128m", "-Xmx512m"),
    # A run is short, so compiling lukewarm code and faulting in small pages do not pay.
    *("-XX:CompileThresholdScaling=5", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UseTransparentHugePages"),
    # Its standard output carries the answers, so the JVM's own warnings go elsewhere.
    *("-Xlog:disable", "-Xlog:all=warning:stderr", "-XX:+DisplayVMOutputToStderr"),
    # These, and no others, are open in Jenkins.
    *(f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("lang", "io", "util")),
]


class StandIn:
    """One controller, with its home under `folder`. It has its `url` from the start, and is not running yet."""

    def __init__(self, folder, realm="local"):
        self._build, self._folder = compiled(), folder
        self.home, self._files, self._gates = folder / "home", folder / "casc_configs", folder / "gates"
        for each in (self.home, self._files, self._gates):
            each.mkdir(parents=True)
        self._process, self._lock, self._repositories = None, threading.Lock(), {}
        self.push("", {})
        self.put(chart_file(realm))
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self.stop()
        if kind:
            print(self.log[-8000:])

    # The process.

    def start(self, without=(), wait=True):
        """`without` names plugins to leave out. Returns why the boot failed, if it did."""
        classes = os.pathsep.join([*JARS, str(self._build / "core")])
        options = [f"-Dstandin.root={self._folder}", f"-Dstandin.build={self._build}", "-cp", classes]
        env = {
            "CASC_JENKINS_CONFIG": str(self._files),
            "CASC_RELOAD_TOKEN": RELOAD_TOKEN,
            "LC_ALL": "C.UTF-8",
        }
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                [*_JAVA, sharing_option(self._folder), *options, "standin.Main", str(self.port), *without],
                env=env | {"PATH": os.environ["PATH"]},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
            )
        return self.booted() if wait else None

    def booted(self):
        return eventually(lambda: (boot := self.command("boot")) and any(boot.values()) and boot, 90)[
            "failure"
        ]

    def stop(self):
        with self._lock:
            process, self._process = self._process, None
        if process:
            try:
                process.communicate(timeout=20)
            finally:
                process.kill()
                process.wait()
            # One that was killed may have left half a line in its list.
            if process.returncode == 0:
                archive_classes(self._folder)

    def kill(self):
        """As a crash: nothing more is saved."""
        self._process.kill()
        self.stop()

    def restart(self, **options):
        self.stop()
        return self.start(**options)

    @property
    def log(self):
        file = self._folder / "log"
        return file.read_text(errors="replace") if file.exists() else ""

    def command(self, *words):
        """One of those that the stand-in's classes register with Control."""
        with self._lock:
            print(json.dumps(words), file=self._process.stdin, flush=True)
            line = self._process.stdout.readline()
        if not line:
            raise RuntimeError(f"the stand-in has ended:\n{self.log[-4000:]}")
        if error := (answer := json.loads(line)).get("error"):
            raise RuntimeError(error)
        return answer["value"]

    # Its files.

    @property
    def files(self):
        return {file.name: file.read_text() for file in self._files.iterdir()}

    def put(self, files):
        """A name that maps to None is removed."""
        for name, text in files.items():
            if text is None:
                (self._files / name).unlink(missing_ok=True)
            else:
                (self._folder / "draft").write_text(text)
                (self._folder / "draft").replace(self._files / name)

    def replace(self, files):
        """Makes these the only files of ours."""
        self.put({name: None for name in self.files if name.startswith("varroa")} | files)

    def request(self, method, path):
        """The status, or None if nothing answers."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request(method, path)
            return connection.getresponse().status
        except OSError:
            return None
        finally:
            connection.close()

    def post_reload(self, token=RELOAD_TOKEN):
        return self.request("POST", f"/reload-configuration-as-code/?casc-reload-token={token}")

    def load(self, files, by_hand=False):
        """Replaces the files, reloads, and returns the report once the cell runs them.

        A reload by hand, as from the web interface, saves the second for which the runtime gathers the sidecar's.
        """
        self.replace(files)
        if by_hand:
            self.command("reload")
        else:
            assert self.post_reload() == 200
        return self.loaded()

    # What it reports.

    def report(self, question=(), key=None):
        key = key or word_in(self.files.get(KEY_FILE, ""), "cell.key") or KEY

        async def asking():
            async with aiohttp.ClientSession() as session:
                return await ask(session, self.url, key, dict(question))

        return asyncio.run(asking())

    def topic(self, name, question, key=None):
        key = key or word_in(self.files.get(KEY_FILE, ""), "cell.key") or KEY

        async def asking():
            async with aiohttp.ClientSession() as session:
                return await ask_topic(session, self.url, key, name, question)

        return asyncio.run(asking())

    def settled(self):
        """The report, once no reload or pass is under way."""

        def check():
            report = self.report()
            assert isinstance(report, Report), report
            assert not report.busy, report
            return report

        return eventually(check)

    def loaded(self):
        """The report, once the cell runs exactly the files that it has."""

        def check():
            report = self.settled()
            digests = {name: digest for name, text in self.files.items() if (digest := digest_in(name, text))}
            assert (report.refusal, report.fault, report.files) == (None, None, digests), report
            return report

        return eventually(check)

    # What it holds.

    @property
    def items(self):
        """By full name, each with its `type`, and what it has of `disabled`, `builds`, `credentials` and so on."""
        return self.command("items")

    @property
    def credentials(self):
        """Those of the system, by id."""
        return self.command("credentials")

    @property
    def clouds(self):
        return self.command("clouds")

    @property
    def agents(self):
        return self.command("agents")

    @property
    def queue(self):
        return self.command("queue")

    def seen(self, kind):
        """Since the start, or `forget`: `saves`, `scans`, `pods`, `held`, or `errors` that Jenkins would only log.

        `read` has the builds that were read from disk.
        `variables of git` has the parameters that git on the controller got.
        `loads` has, for each that began, how many were running then. `loaded` has an entry for each that succeeded.
        """
        return self.command("seen", kind)

    def forget(self):
        self.command("forget")

    # Builds.

    def push(self, url, jenkinsfiles):
        """Makes these the branches of a repository."""
        self._repositories[url] = jenkinsfiles
        (self._folder / "repositories.draft").write_text(json.dumps(self._repositories))
        (self._folder / "repositories.draft").replace(self._folder / "repositories.json")

    def trigger(self, job, cause="user"):
        """Whether Jenkins queued the build or the scan. The other causes are `timer`, `remote` and `upstream`."""
        return self.command("start", job, cause)

    def trigger_with(self, job, **values):
        """As a person who fills in the job's parameters."""
        return self.command("startWith", job, json.dumps(values))

    def parameters(self, job, number=1):
        """The values that a build got."""
        return self.command("parameters", job)[str(number)]

    def tick(self, when):
        """Fires the triggers of that minute, as Jenkins's timer would."""
        self.command("tick", str(int(when.timestamp() * 1000)))

    def builds(self, job):
        return self.items.get(job, {}).get("builds", [])

    def abort(self, job, number):
        """As the red cross in Jenkins does."""
        self.command("stop", job, str(number))

    def finished(self, job, number=1):
        return eventually(lambda: [b for b in self.builds(job) if b["number"] == number and b["result"]])[0]

    def build(self, job, cause="user"):
        number = len(self.builds(job)) + 1
        assert self.trigger(job, cause)
        return self.finished(job, number)

    @contextmanager
    def holding(self, name):
        """Stops each build at its step `hold '<name>'`, or each `boot`, `resume`, `load` or `scan`.

        It gives a function that waits until one has stopped there.
        """
        (self._gates / name).touch()
        try:
            yield lambda: eventually(lambda: name in self.seen("held"))
        finally:
            (self._gates / name).unlink()
