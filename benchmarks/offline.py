"""`check` and `plan`, as whole processes, beside an earlier commit and `kustomize build`."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.repos import GUARDS, bundle, team_name, write_repo
from benchmarks.rows import Row, ratio
from gitops import data
from gitops.localcluster.binaries import conda_programs
from tests.support.repos import ROOT, GitRepo, write_files

Command = list[str | Path]

EARLIER = "e923696"


def _seconds(command: Command) -> float:
    began = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def _medians(runs: int, **commands: Command | None) -> dict[str, float]:
    """In turns, so that whatever else the machine does falls on all alike."""
    rounds = [{name: _seconds(each) for name, each in commands.items() if each} for _ in range(runs)]
    return {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}


def _run(code: Path, *arguments: str | Path) -> Command:
    """`-P` keeps the working directory's own code off the path."""
    return ["env", f"PYTHONPATH={code}", sys.executable, "-P", "-m", "gitops", *arguments]


def _earlier_code(folder: Path) -> Path | None:
    """None in a shallow clone, or in a copy with no history."""
    archive = subprocess.run(["git", "archive", EARLIER], cwd=ROOT, capture_output=True)
    if archive.returncode:
        return None
    folder.mkdir()
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return folder


def _beside_earlier(work: str, ours: float, earlier: float | None) -> Row:
    if earlier is None:
        return Row(work, f"{ours:.2f} s; not compared, since git's history here lacks commit {EARLIER}")
    return ratio(work, ours, f"commit {EARLIER}", earlier, 0.5)


def rows(scratch: Path) -> Iterator[Row]:
    """The earlier commit knows no guardrails. So it checks its own demo repo, and the fleet without them."""
    kustomize = conda_programs("kustomize-5", ["kustomize 5.*"]) / "kustomize"
    earlier = _earlier_code(scratch / EARLIER)
    small, guarded, large = (
        write_files(write_repo(scratch / f"offline-{teams}", teams), GUARDS) for teams in (100, 1000, 10_000)
    )
    plain = write_repo(scratch / "offline-plain", 1000)
    GitRepo(guarded).commit()
    write_files(guarded, bundle(team_name(7), revision=1))

    took = _medians(
        51,
        demo=_run(ROOT, "check", data.DEMO_REPO),
        earlier=earlier and _run(earlier, "check", earlier / data.DEMO_REPO.relative_to(ROOT)),
        small=_run(ROOT, "check", small),
        kustomize=[kustomize, "build", small],
    )
    yield _beside_earlier("`check`, the demo repo", took["demo"], took.get("earlier"))
    yield Row("`check`, 100 Teams", f"{took['small']:.2f} s; `kustomize build` {took['kustomize']:.2f} s")

    took = _medians(
        11,
        guarded=_run(ROOT, "check", guarded),
        plain=_run(ROOT, "check", plain),
        earlier=earlier and _run(earlier, "check", plain),
        plan=_run(ROOT, "plan", guarded, "--base", "HEAD"),
        kustomize=[kustomize, "build", plain],
    )
    yield _beside_earlier("`check`, 1,000 Teams, every guardrail on", took["guarded"], took.get("earlier"))
    yield _beside_earlier("`check`, 1,000 Teams, no guardrails", took["plain"], took.get("earlier"))
    yield ratio("The same, beside kustomize", took["plain"], "`kustomize build`", took["kustomize"], 0.5)
    yield ratio("The cost of the guardrails", took["guarded"], "without", took["plain"], 1.3)
    yield ratio("`plan` of one changed bundle, 1,000 Teams", took["plan"], "`check`", took["guarded"], 0.6)

    took = _medians(3, large=_run(ROOT, "check", large), guarded=_run(ROOT, "check", guarded))
    yield ratio("`check`, 10,000 Teams", took["large"], "1,000 Teams", took["guarded"], 12)
