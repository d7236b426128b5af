"""A cold sync beside `kubectl apply`, one Team's change, and a restart."""

import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.cluster import Cluster, fresh_cluster, until
from benchmarks.repos import bundle, committed_repo, manifest, team_name
from benchmarks.rows import Row, ratio
from gitops.localcluster.processes import clean_environment
from tests.support.platform import OURS, Seen
from tests.support.repos import GitRepo
from tests.support.rivals import repeatedly

Edit = Callable[[str, int], dict[str, str]]

_CHANGES, _PAIRS, _SECRETS = 21, 3, 300
# What each edit leaves in the tenant's file on its cell.
_TRACES = {bundle: "1.24-{}\n", manifest: "revision {}"}
# In an order in which kubectl can apply them.
_FINAL_KINDS = (
    "platformsettings teampolicies namespaces cells teams composedbundles serviceaccounts roles rolebindings "
    "configmaps secrets resourcequotas limitranges networkpolicies"
)
# Any commit moves these two: the ConfigRepo's status, with an Event, and the log of releases.
_OF_THE_COMMIT = ("/configrepos/default", "/configmaps/varroa-releases")


def cold_sync(cluster: Cluster, repo: GitRepo, teams: int) -> float:
    """From the ConfigRepo's creation until the commit is applied and every Team is Ready."""
    commit = repo.git("rev-parse", "HEAD")
    cluster.start_controller()
    began = time.perf_counter()
    cluster.connect(repo)
    until(lambda: cluster.has_applied(commit), 0.1)
    until(lambda: sum(Seen(team).is_ready for team in cluster.api.list("teams")) == teams, 1)
    return time.perf_counter() - began


def final_objects(cluster: Cluster) -> list[dict]:
    """Without status and owner references, which would mean nothing in another cluster."""
    objects = json.loads(
        cluster.plane.kubectl("get", _FINAL_KINDS.replace(" ", ","), "-A", "-l", OURS, "-o", "json").stdout
    )
    for obj in objects["items"]:
        obj.pop("status", None)
        kept = ("name", "namespace", "labels", "annotations")
        obj["metadata"] = {key: value for key, value in obj["metadata"].items() if key in kept}
    return objects["items"]


def kubectl_apply(folder: Path, objects: list[dict]) -> float:
    """Into a fresh cluster with the webhook on."""
    with fresh_cluster(folder) as cluster:
        (file := folder / "final.json").write_text(
            json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        )
        began = time.perf_counter()
        result = cluster.plane.kubectl("apply", "--server-side", "-f", file)
        assert result.returncode == 0, result.stderr[-2000:]
        return time.perf_counter() - began


def beside_kubectl(scratch: Path) -> Row:
    """In turns, since a machine's speed can drift in the minute that each side takes."""
    repo, pairs = committed_repo(scratch / "repo-cold", 1000), []
    for turn in range(_PAIRS):
        with fresh_cluster(scratch / f"cold-{turn}") as cluster:
            ours, objects = cold_sync(cluster, repo, 1000), final_objects(cluster)
        pairs.append((ours, kubectl_apply(scratch / f"peer-{turn}", objects)))
    ours, peer = (statistics.median(times) for times in zip(*pairs, strict=True))
    return ratio(
        "Cold sync, 1,000 Teams", ours, f"`kubectl apply` of its {len(objects):,} objects", peer, 0.7
    )


def change(cluster: Cluster, repo: GitRepo, name: str, revision: int, *edits: Edit) -> float:
    """From the push hook until the ConfigRepo reports the commit as applied."""
    commit = repo.commit(*(edit(name, revision) for edit in edits))
    began = time.perf_counter()
    cluster.call_hook()
    until(lambda: cluster.has_applied(commit), 0.01)
    took = time.perf_counter() - began
    [file] = cluster.api.list("configmaps", "jenkins", f"varroa.dev/team-name={name}")
    for edit in edits:
        assert _TRACES[edit].format(revision) in "".join(file["data"].values())
    return took


class Fleet(NamedTuple):
    cluster: Cluster
    repo: GitRepo
    teams: int


def changes(fleets: list[Fleet], edit: Edit) -> tuple[list[float], list[str]]:
    """The median time in each fleet, taken in turns, and every write that was not of the changed Team's."""
    times, strays = [[] for _ in fleets], []
    for turn in range(1, _CHANGES + 1):
        for (cluster, repo, teams), its_times in zip(fleets, times, strict=True):
            until(partial(is_quiet, cluster), 0)
            earlier, known = len(cluster.writes()), cluster.events()
            its_times.append(change(cluster, repo, name := team_name(turn * 37 % teams), turn, edit))
            until(partial(is_quiet, cluster), 0)
            events = cluster.events()
            written = [*cluster.writes()[earlier:], *(events[uid] for uid in events.keys() - known)]
            strays += [path for path in written if not any(own in path for own in (name, *_OF_THE_COMMIT))]
    return list(map(statistics.median, times)), strays


def beside_churn(cluster: Cluster, repo: GitRepo) -> Row:
    """One Team's bundle is edited while another changes one of its credentials ten times a second."""
    noisy, quiet, values = f"team-{team_name(0)}", team_name(1), itertools.count()
    for number in range(_SECRETS):
        metadata = {
            "name": f"c{number}",
            "namespace": noisy,
            "labels": {"varroa.dev/tenant-credential": "true"},
            "annotations": {
                "varroa.dev/credential-id": f"c{number}",
                "varroa.dev/credential-kind": "secretText",
            },
        }
        cluster.api.create("secrets", {"metadata": metadata, "stringData": {"secret": "first"}})

    def churn() -> None:
        value = next(values)
        cluster.api.patch("secrets", f"{noisy}/c{value % _SECRETS}", {"stringData": {"secret": str(value)}})

    with repeatedly(churn, every=0.1):
        took = statistics.median(change(cluster, repo, quiet, 100 + turn, bundle) for turn in range(_CHANGES))
    work = f"One bundle changed, while another Team changes its {_SECRETS} credentials ten times a second"
    return Row(work, f"{took:.2f} s", "under 1 s", took < 1)


def is_quiet(cluster: Cluster) -> bool:
    """Whether the controller has used no processor time for a fifth of a second."""

    def ticks() -> list[str]:
        return Path(f"/proc/{cluster.controller.popen.pid}/stat").read_text().split()[13:15]

    before = ticks()
    time.sleep(0.2)
    return ticks() == before


def restart(cluster: Cluster, cold: float) -> Iterator[Row]:
    """`controller --once` as a whole process, with an empty disk. It exits when it has looked at everything."""
    cluster.controller.stop()
    before, events, began = len(cluster.writes()), cluster.events(), time.perf_counter()
    env = clean_environment(KUBECONFIG=str(cluster.product.kubeconfigs["controller"]))
    subprocess.run(
        [sys.executable, "-m", "gitops", "controller", "--once"], env=env, capture_output=True, check=True
    )
    yield ratio("Restart, 1,000 Teams", time.perf_counter() - began, "the cold sync", cold, 0.3)
    written = [
        *cluster.writes()[before:],
        *(each for uid, each in cluster.events().items() if uid not in events),
    ]
    yield Row("Writes in that restart", " ".join([str(len(written)), *written[:3]]), "none", not written)
