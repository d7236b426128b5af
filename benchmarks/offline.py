"""`check`, as a whole process, beside `kustomize build`."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.repos import write_repo
from benchmarks.rows import Row, ratio
from gitops import data
from gitops.localcluster.binaries import conda_programs


def _seconds(command: list[str | Path], runs: int) -> float:
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def _check(repo: Path, runs: int) -> float:
    return _seconds([Path(sys.executable).with_name("varroa-gitops"), "check", repo], runs)


def rows(scratch: Path) -> Iterator[Row]:
    kustomize = conda_programs("kustomize-5", ["kustomize 5.*"]) / "kustomize"
    repos = {teams: write_repo(scratch / f"offline-{teams}", teams) for teams in (100, 1000, 10_000)}
    demo = _check(data.DEMO_REPO, 9)
    yield Row("`check`, the demo repo", f"{demo:.2f} s", "under 0.5 s", demo < 0.5)
    small, peer = _check(repos[100], 5), _seconds([kustomize, "build", repos[100]], 5)
    yield Row("`check`, 100 Teams", f"{small:.2f} s; `kustomize build` {peer:.2f} s")
    thousand = _check(repos[1000], 5)
    yield ratio(
        "`check`, 1,000 Teams",
        thousand,
        "`kustomize build`",
        _seconds([kustomize, "build", repos[1000]], 3),
        0.5,
    )
    yield ratio("`check`, 10,000 Teams", _check(repos[10_000], 3), "1,000 Teams", thousand, 12)
