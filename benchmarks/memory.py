"""What the two servers hold at 1,000 Teams, and whether that grows over 500 commits."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.cluster import Cluster, until
from benchmarks.repos import team_name
from benchmarks.rows import Row
from benchmarks.syncing import change, is_quiet
from gitops.localcluster.processes import Process
from tests.support.repos import GitRepo

_COMMITS = 500
# The allocator's own wandering is about one percent.
_FLAT = 1.05


class Footprint(NamedTuple):
    resident: float
    peak: float
    files: int
    processes: int


def footprint(process: Process) -> Footprint:
    folder = Path(f"/proc/{process.popen.pid}")
    status = (folder / "status").read_text()
    resident, peak = (int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1024 for field in ("VmRSS", "VmHWM"))
    children = [pid for file in folder.glob("task/*/children") for pid in file.read_text().split()]
    return Footprint(resident, peak, len(list((folder / "fd").iterdir())), 1 + len(children))


def rows(cluster: Cluster, repo: GitRepo, teams: int) -> Iterator[Row]:
    servers = {"Controller": (cluster.controller, 250), "Webhook": (cluster.webhook, 150)}
    before = {name: footprint(server) for name, (server, _) in servers.items()}
    for turn in range(_COMMITS):
        change(cluster, repo, team_name(turn * 7 % teams), 1000 + turn)
    until(lambda: is_quiet(cluster), 0)
    for name, (server, most) in servers.items():
        was, now = before[name], footprint(server)
        yield Row(
            f"{name}'s peak memory, 1,000 Teams",
            f"{now.peak:.0f} MiB",
            f"at most {most} MiB",
            now.peak <= most,
        )
        yield Row(
            f"{name} before and after {_COMMITS} commits",
            f"{was.resident:.0f} and {now.resident:.0f} MiB; {was.files} and {now.files} open files; "
            f"{was.processes} and {now.processes} processes",
            "within 5%, and no more files or processes",
            now.resident <= was.resident * _FLAT
            and now.files <= was.files
            and now.processes <= was.processes,
        )
