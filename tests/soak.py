"""Random commits, edits, kills and API server restarts. Run it with `make soak`.

After each round the cluster must equal `render` of the last commit, but for the choice of cell and
the tokens. No namespace may have been lost, but that of an Environment which was stopped, and each
of those must be gone.
"""

import argparse
import contextlib
import random
import tempfile
import time
from pathlib import Path

from gitops.features.teams.assessment import assess
from gitops.features.teams.objects import render_team
from gitops.localcluster.binaries import control_plane_binaries
from gitops.localcluster.control_plane import ControlPlane
from gitops.localcluster.installation import Installation
from gitops.model import names
from gitops.model.team import Seat
from gitops.sync.environment_preview import environment_objects
from tests.support.api import key_of
from tests.support.platform import GENERATED, OURS, Platform
from tests.support.repos import (
    Offline,
    bundle,
    cell,
    environment,
    jenkins,
    pipelines,
    shared_cloud,
    team,
    template,
)
from tests.support.waiting import eventually

NAMES = [f"t{number}" for number in range(12)]
SPARE_NAMESPACES = [f"spare-{number}" for number in range(4)]


class Soak:
    def __init__(self, platform, seed):
        self.platform, self.random = platform, random.Random(seed)
        self.files, self.namespaces = {}, {}
        self.teams = {name: self.new_team() for name in NAMES[:8]}
        self.spares = {}
        self.evacuating, self.cloud_is_online = None, True
        # Whether each Team's Environment is started. The namespaces of those that have stayed so, with their UIDs.
        self.started, self.running = {}, {}
        self.commit()
        platform.connect()

    def new_team(self):
        pick = self.random.choice
        return {
            "role": pick(["viewer", "developer", "admin"]),
            "standby": pick([None, 0, 0, 1]),
            "image": f"v{pick(range(99))}",
        }

    @property
    def tenants(self):
        return sorted(name for name, choices in self.teams.items() if choices["standby"] is not None)

    def desired_files(self):
        files = {
            f"cells/{name}.yaml": cell(name, maxTenants=50, evacuate=name == self.evacuating)
            for name in "abc"
        }
        files["cloud.yaml"] = shared_cloud("spare", online=self.cloud_is_online)
        for name, choices in self.teams.items():
            if name in self.started:
                state = "started" if self.started[name] else "stopped"
                files[f"environments/{name}.yaml"] = environment("review", f"team-{name}", state=state)
            spec = {
                "namespaces": [
                    f"team-{name}",
                    *(spare for spare, holder in self.spares.items() if holder == name),
                ]
            }
            if choices["standby"] is not None:
                spec["pipelines"] = pipelines(
                    name, standby=choices["standby"], composedBundleRef={"name": name}
                )
                files[f"composed/{name}.yaml"] = bundle(name)
                files[f"bundles/{name}/jenkins.yaml"] = jenkins([template("go", choices["image"])])
            files[f"teams/{name}.yaml"] = team(name, roleRef=choices["role"], **spec)
        return files

    def commit(self, **broken):
        files = self.desired_files() | broken
        self.head = self.platform.repo.commit(dict.fromkeys(self.files) | files)
        self.files = files

    def change_teams(self):
        for name in self.random.sample(NAMES, self.random.randint(1, 4)):
            if name in self.teams and len(self.teams) > 4 and self.random.random() < 0.4:
                del self.teams[name]
                self.started.pop(name, None)
                self.running.pop(name, None)
            else:
                self.teams[name] = self.new_team()
        self.commit()

    def edit_bundles(self):
        """A commit that the sync may take in a narrow pass."""
        for name in self.random.sample(self.tenants, min(2, len(self.tenants))):
            self.teams[name]["image"] = f"v{self.random.randrange(99)}"
        self.commit()

    def change_environments(self):
        for name in self.random.sample(sorted(self.teams), 2):
            choice = self.random.choice(["start", "start", "stop", "delete"])
            self.started[name] = choice == "start"
            if choice != "start":
                self.running.pop(name, None)
            if choice == "delete":
                del self.started[name]
        self.commit()

    def switch_the_cloud(self):
        self.cloud_is_online = not self.cloud_is_online
        self.commit()

    def shuffle_namespaces(self):
        self.spares = {spare: self.random.choice(sorted(self.teams)) for spare in SPARE_NAMESPACES}
        self.commit()

    def evacuate_a_cell(self):
        self.evacuating = self.random.choice([None, *"abc"])
        self.commit()

    def break_a_file(self):
        self.commit(
            **{self.random.choice(sorted(self.files)): self.random.choice(["", "spec: [oops", "kind: Taem"])}
        )

    def tamper(self):
        api, kind = self.platform.api, self.random.choice([*GENERATED, "teams", "composedbundles"])
        edits = {
            "configmaps": {"data": {"extra": "x"}},
            "secrets": {"data": None},
            "rolebindings": {"subjects": [{"kind": "User", "name": "intruder"}]},
            "teams": {"spec": {"members": ["intruder"]}},
        }
        delete, position = self.random.random() < 0.5, self.random.random()
        # The record of an Environment's namespace is derived from nothing, so it cannot be repaired.
        if found := api.list(kind, selector=f"{OURS},!{names.RECORD_LABEL}"):
            key = key_of(found[int(position * len(found))])
            api.call(
                "DELETE" if delete or kind not in edits else "PATCH",
                kind,
                key,
                None if delete else edits.get(kind),
            )

    def kill_the_controller(self):
        self.platform.controller.stop(grace=0)
        self.revive()

    def restart_the_api_server(self):
        self.platform.plane.stop_api_server()
        self.platform.plane.start_api_server()

    def revive(self):
        """As a Deployment would. A controller that cannot renew its lease exits."""
        if not self.platform.controller.is_running:
            self.platform.controller = self.platform.product.start_controller("--lease", "3s")

    def round(self, steps):
        weights = {
            self.change_teams: 6,
            self.edit_bundles: 6,
            self.change_environments: 5,
            self.switch_the_cloud: 2,
            self.shuffle_namespaces: 3,
            self.evacuate_a_cell: 2,
            self.break_a_file: 2,
        }
        weights |= {self.tamper: 8, self.kill_the_controller: 3, self.restart_the_api_server: 1}
        actions = self.random.choices(list(weights), list(weights.values()), k=steps)
        for action in actions:
            action()
            self.revive()
            self.check_namespaces()
            # This is no wait for anything: it varies how far the controller has got when the next blow comes.
            time.sleep(self.random.uniform(0, 1.2))
        self.commit()
        eventually(self.has_converged, seconds=120)
        # From a settled cluster, no full pass comes afterwards to make up for a narrow one.
        for action in (self.edit_bundles, self.tamper, self.edit_bundles):
            action()
            eventually(self.has_converged, seconds=120)
        self.check_namespaces()
        return [action.__name__ for action in actions]

    def check_namespaces(self):
        lasting = self.live_namespaces(f"!{names.ENVIRONMENT_LABEL}")
        assert self.namespaces.items() <= lasting.items(), "a namespace was lost"
        self.namespaces = lasting
        theirs = self.live_namespaces(names.ENVIRONMENT_LABEL)
        assert set(self.running.values()) <= theirs.items(), "a running Environment's namespace was lost"

    def live_namespaces(self, selector):
        listed = [each["metadata"] for each in self.platform.api.list("namespaces", selector=selector)]
        return {each["name"]: each["uid"] for each in listed if "deletionTimestamp" not in each}

    def has_converged(self):
        self.revive()
        platform, repo = self.platform, self.platform.config_repo()
        if repo.status.get("observedRevision") == self.head and repo.status.get("heldDeletions"):
            platform.cli("approve")
        assert (repo.is_ready, repo.status.get("appliedRevision")) == (True, self.head), repo.message
        assert platform.team_names == sorted(self.teams), platform.team_names

        offline = Offline(self.files).preview
        for name in self.teams:
            live = platform.team(name)
            assert live.is_ready, f"{name}: {live.message}"
            assert "members" not in live["spec"], f"{name} is still tampered with"
            offline.facts.seat(name, [Seat(**seat) for seat in live.status["placement"]])
        assessments = [assess(each.team, offline.facts) for each in offline.assessments.values()]
        objects = [obj for each in assessments for obj in render_team(each, offline.facts).objects]
        objects += [obj for name in self.teams for obj in environment_objects(name, offline.facts)]
        differences = platform.differences_from(objects + offline.cell_objects)
        assert not differences, differences
        stored = platform.api.list("configmaps", "varroa-system", "varroa.dev/bundle-content")
        stored = sorted(each["metadata"]["annotations"][names.BUNDLE_ANNOTATION] for each in stored)
        bundles = sorted(map(key_of, platform.api.list("composedbundles")))
        wanted = sorted(f"team-{name}/{name}" for name in self.tenants)
        assert stored == bundles == wanted, (stored, bundles, wanted)
        live, wanted = (
            self.live_namespaces(names.ENVIRONMENT_LABEL),
            offline.facts.namespace_records.by_namespace,
        )
        assert live.keys() == wanted.keys(), (sorted(live), sorted(wanted))
        self.running = {record.team: (name, live[name]) for name, record in wanted.items()}
        return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=20)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="varroa-soak-")))
        plane = stack.enter_context(ControlPlane(control_plane_binaries(), folder))
        platform = Platform(stack.enter_context(Installation(plane)))
        try:
            for seed in options.seeds:
                platform.begin(folder / f"repo-{seed}")
                soak = Soak(platform, seed)
                for number in range(1, options.rounds + 1):
                    done = soak.round(options.steps)
                    kills, restarts = done.count("kill_the_controller"), done.count("restart_the_api_server")
                    print(
                        f"seed {seed}, round {number}: converged after {kills} kills and {restarts} restarts"
                    )
            assert "Traceback" not in platform.controller.log.read_text()
        except AssertionError:
            print(platform.controller.log_tail(60))
            raise


if __name__ == "__main__":
    main()
