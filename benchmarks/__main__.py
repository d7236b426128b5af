"""Prints a Markdown table of every figure, and exits 1 if a target is missed."""

import argparse
import os
import platform
import re
import sys
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from benchmarks import admission, memory, offline, syncing
from benchmarks.cluster import fresh_cluster
from benchmarks.repos import committed_repo
from benchmarks.rows import Row, ratio

PARTS = ("check", "sync", "change", "admission", "memory", "restart")


def rows(scratch: Path, parts: Collection[str]) -> Iterator[Row]:
    if "check" in parts:
        yield from offline.rows(scratch)
    if "change" in parts:
        with fresh_cluster(scratch / "small") as cluster:
            syncing.cold_sync(cluster, repo := committed_repo(scratch / "repo-100", 100), 100)
            small, _ = syncing.changes(cluster, repo, 100)
    if set(parts) == {"check"}:
        return
    with fresh_cluster(scratch / "large") as cluster:
        cold = syncing.cold_sync(cluster, repo := committed_repo(scratch / "repo-1000", 1000), 1000)
        objects = syncing.final_objects(cluster) if "sync" in parts else []
        if "change" in parts:
            large, strays = syncing.changes(cluster, repo, 1000)
            yield Row("One bundle changed, 1,000 Teams", f"{large:.2f} s", "under 1 s", large < 1)
            yield ratio("The same, beside 100 Teams", large, "100 Teams", small, 2)
            yield Row(
                "Writes that were not that Team's",
                " ".join([str(len(strays)), *strays[:3]]),
                "none",
                not strays,
            )
        if "admission" in parts:
            yield from admission.rows(cluster)
        if "memory" in parts:
            yield from memory.rows(cluster, repo, 1000)
        if "restart" in parts:
            yield from syncing.restart(cluster, cold)
    if "sync" in parts:
        peer = syncing.kubectl_apply(scratch / "peer", objects)
        yield ratio(
            "Cold sync, 1,000 Teams", cold, f"`kubectl apply` of its {len(objects):,} objects", peer, 1
        )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    # An installed program has its bytecode on disk.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    processor = next(
        iter(re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())), platform.machine()
    )
    print(f"{len(os.sched_getaffinity(0))} cores of {processor}, Python {platform.python_version()}\n")
    print("| Work | Measured | Target | |\n|---|---|---|---|")
    missed = False
    with tempfile.TemporaryDirectory(prefix="varroa-bench-") as scratch:
        for row in rows(Path(scratch), parts):
            print(row, flush=True)
            missed |= row.holds is False
    return int(missed)


sys.exit(main())
