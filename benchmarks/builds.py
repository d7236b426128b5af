"""Another Team's commit, and the writes to Kubernetes, while 50 tenants of 100 jobs end 10 builds a second."""

import base64
import hashlib
import hmac
import json
import os
import statistics
import threading
import time
from collections.abc import Iterator
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from benchmarks.cluster import Cluster, fresh_cluster, until
from benchmarks.repos import GUARDS, bundle, manifest, team_name
from benchmarks.rows import Row, ratio
from benchmarks.syncing import change, cold_sync
from gitops.features.cells.objects import key_in
from gitops.features.history.store import packed_in, record_in
from gitops.model import names
from tests.support.repos import GitRepo, cell, write_files

_TENANTS, _JOBS, _BUILDS_A_JOB, _BUILDS_A_SECOND = 50, 100, 11, 10
_COMMITS, _SAMPLE_SECONDS = 31, 6
_MOST_RATIO, _MOST_WRITES_A_SECOND = 1.2, 2
# As in History.groovy.
_MOST_ENTRIES = 5000
_HOUR = 3_600_000


def _now() -> int:
    return int(time.time() * 1000)


class Ledger:
    """One tenant's changes on the cell, in their order. A cursor is a place in them."""

    def __init__(self) -> None:
        self.changes: list[tuple[str, dict]] = []
        self.next = {f"service-{number:03}/main": 1 for number in range(_JOBS)}
        self._running, self._turns = None, 0
        for _ in range(_JOBS * _BUILDS_A_JOB):
            self.end_one_and_start_one()

    def end_one_and_start_one(self) -> None:
        if self._running:
            self.changes.append(("builds", self._running | {"result": "SUCCESS", "parameters": None}))
        job, self._turns = f"service-{self._turns % _JOBS:03}/main", self._turns + 1
        number, commit = self.next[job], os.urandom(20).hex()
        self.next[job] += 1
        self._running = {"job": job, "number": number, "time": _now(), "commit": commit, "parameters": {}}
        self.changes.append(("builds", self._running))
        self.changes.append(("jobs", {"name": job, "next": number + 1, "schedule": "H 2 * * *"}))

    def answer(self, asked: dict) -> dict:
        is_fresh, latest = asked["epoch"] != "1", {"jobs": {}, "builds": {}}
        for kind, said in self.changes[0 if is_fresh else asked["cursor"] :]:
            latest[kind][said.get("name") or (said["job"], said["number"])] = said
        due = [each | {"until": _now(), "next": _now() + _HOUR} for each in asked.get("schedules", [])]
        told = {"epoch": "1", "cursor": len(self.changes), "fresh": is_fresh, "due": due}
        return told | {kind: list(entries.values()) for kind, entries in latest.items()}


class BusyCell(ThreadingHTTPServer):
    """Says what a cell's runtime would, and runs no build. A Jenkins would not share the controller's cores."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.ledgers = {team_name(number): Ledger() for number in range(_TENANTS)}
        self.uids: dict[str, str] = {}
        self.key, self.ended, self._lock = "", 0, threading.Lock()
        self._began: float | None = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def start_building(self) -> None:
        self._began = time.monotonic()

    def stop_building(self) -> None:
        with self._lock:
            self._catch_up()
            self._began = None

    def _catch_up(self) -> None:
        while self._began and self.ended < (time.monotonic() - self._began) * _BUILDS_A_SECOND:
            self.ledgers[team_name(self.ended % _TENANTS)].end_one_and_start_one()
            self.ended += 1

    def history(self, question: dict) -> dict:
        tenants, entries = {}, 0
        with self._lock:
            self._catch_up()
            for asked in question["tenants"]:
                if entries < _MOST_ENTRIES:
                    ledger = self.ledgers.get(team := asked["team"])
                    told = ledger.answer(asked) if ledger else {"epoch": "1", "jobs": [], "builds": []}
                    entries += len(told["jobs"]) + len(told["builds"])
                    tenants[team] = told | {"uid": self.uids[team], "role": "home"}
        return {"volume": "the-volume", "now": _now(), "tenants": tenants}


class _Handler(BaseHTTPRequestHandler):
    server: BusyCell

    def do_GET(self) -> None:
        [asked] = parse_qs(urlsplit(self.path).query)["question"]
        supports = ["cronBackstop", "interruptedRetry", "limits", "rehydrate"]
        report = {"now": _now(), "startedAt": 1, "busy": False, "files": {}, "failures": []}
        self._send(asked, report | {"supports": supports})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        asked = f"topic\n{len(body)}\n{hashlib.sha256(body).hexdigest()}"
        sent, no_limits = json.loads(body), {"life": "1", "now": _now(), "teams": {}}
        answer = self.server.history(sent["question"]) if sent["topic"] == "history" else no_limits
        self._send(asked, {"answer": answer})

    def _send(self, asked: str, answer: dict) -> None:
        body = json.dumps(answer).encode()
        signature = hmac.new(self.server.key.encode(), f"answer\n{asked}\n".encode() + body, "sha256")
        self.send_response(200)
        self.send_header("X-Varroa-Signature", signature.hexdigest())
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments: object) -> None:
        pass


def _records(cluster: Cluster) -> dict[str, dict]:
    found = cluster.api.list("configmaps", "varroa-system", names.HISTORY_LABEL)
    return {each["metadata"]["labels"][names.HISTORY_LABEL]: each for each in found}


def _until_stored(cluster: Cluster, busy: BusyCell) -> float:
    """How long it takes until every job's last number is in Kubernetes."""
    began = time.perf_counter()

    def is_stored(team: str) -> bool:
        stored = cluster.api.get("configmaps", f"varroa-system/{names.build_history(team)}")
        jobs = record_in(stored).jobs if stored else {}
        return {name: job.next for name, job in jobs.items()} == busy.ledgers[team].next

    for team in busy.ledgers:
        until(partial(is_stored, team), 0.5, seconds=90)
    return time.perf_counter() - began


def _commits(cluster: Cluster, repo: GitRepo, revisions: range) -> list[float]:
    """The pause is no divisor of the controller's intervals, so the commits meet each part of its work."""
    times = []
    for revision in revisions:
        times.append(change(cluster, repo, team_name(_TENANTS), revision, bundle))
        time.sleep(0.55)
    return times


def _writes(cluster: Cluster) -> int:
    return sum("/configmaps/varroa-builds-" in path for path in cluster.writes())


def _processor_share(cluster: Cluster) -> float:
    """How much of one core the controller uses while nothing is committed."""

    def seconds() -> float:
        ticks = Path(f"/proc/{cluster.controller.popen.pid}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    before = seconds()
    time.sleep(_SAMPLE_SECONDS)
    return (seconds() - before) / _SAMPLE_SECONDS


def rows(scratch: Path) -> Iterator[Row]:
    with fresh_cluster(scratch / "builds") as cluster, BusyCell() as busy:
        teams, url = list(map(team_name, range(_TENANTS + 1))), f"http://127.0.0.1:{busy.server_port}"
        files = {"cell.yaml": cell(profile="lts", jenkinsUrl=url, maxTenants=len(teams))}
        repo = GitRepo(
            write_files(scratch / "repo-builds", files, GUARDS, *map(manifest, teams), *map(bundle, teams))
        )
        repo.commit()
        cold_sync(cluster, repo, len(teams))
        busy.uids = {each["metadata"]["name"]: each["metadata"]["uid"] for each in cluster.api.list("teams")}
        busy.key = key_in(cluster.api.get("secrets", f"jenkins/{names.cell_config('lts-1')}"))
        _until_stored(cluster, busy)

        # Half of the idle commits come before and half after, since a machine's speed drifts.
        idle = _commits(cluster, repo, range(100, 100 + _COMMITS // 2))
        idle_share = _processor_share(cluster)
        before, began = _writes(cluster), time.perf_counter()
        busy.start_building()
        busy_share = _processor_share(cluster)
        loaded = _commits(cluster, repo, range(200, 200 + _COMMITS))
        busy.stop_building()
        rate = (_writes(cluster) - before) / (time.perf_counter() - began)
        lag = _until_stored(cluster, busy)
        idle += _commits(cluster, repo, range(300, 301 + _COMMITS // 2))
        largest = max(len(base64.b64decode(packed_in(each))) for each in _records(cluster).values())
        cluster.controller.stop()
        busy.shutdown()

    load = f"{_TENANTS} tenants of {_JOBS} jobs end {_BUILDS_A_SECOND} builds a second"
    work = f"One bundle changed, while {load}"
    yield ratio(work, statistics.median(loaded), "idle", statistics.median(idle), _MOST_RATIO)
    yield Row("The slowest of those commits", f"{max(loaded):.2f} s; idle {max(idle):.2f} s")
    yield Row("The controller between those commits", f"{busy_share:.0%} of a core; idle {idle_share:.0%}")
    target = f"at most {_MOST_WRITES_A_SECOND} a second"
    yield Row("Writes of those builds", f"{rate:.2f} a second", target, rate <= _MOST_WRITES_A_SECOND)
    yield Row(f"Until the last of those {busy.ended} builds is stored", f"{lag:.0f} s")
    yield Row("The largest tenant's record", f"{largest / 1024:.0f} KiB")
