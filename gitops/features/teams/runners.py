"""A tenant's own machines, as permanent Jenkins nodes."""

from collections.abc import Iterator, Sequence

from gitops.model import names
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, quote
from gitops.model.runner import Runner
from gitops.model.team import Team
from gitops.objects import Json

# The kubernetes plugin ends the name of every agent so. No runner may be named like that.
POD_AGENT_NAMES = ".*-[bcdfghjklmnpqrstvwxz0-9]{5}"


def declared_runners(team: Team) -> list[Runner]:
    return team.spec.pipelines.runners if team.spec.pipelines else []


def node_name(team: str, runner: Runner) -> str:
    return f"{team}-{runner.name}"


def runner_labels(team: Team, usable: Sequence[Runner]) -> dict[str, str]:
    """The labels of its `usable` runners, each with a field that gives it. A node's name is one of its labels."""
    found = {}
    for index, runner in enumerate(declared_runners(team)):
        if runner in usable:
            field = f"spec.pipelines.runners[{index}]"
            found[node_name(team.name, runner)] = f"{field}.name"
            found |= {f"{team.name}-{each}": f"{field}.labels[{at}]" for at, each in enumerate(runner.labels)}
    return found


def usable_runners(team: Team, namesakes: Sequence[Team]) -> tuple[list[Runner], list[Diagnostic]]:
    """`a` with `b-c` and `a-b` with `c` name one node, with one secret to connect by. Neither gets it."""
    taken = {
        node_name(other.name, runner): other.name for other in namesakes for runner in declared_runners(other)
    }
    kept, skipped = [], []
    for index, runner in enumerate(declared_runners(team)):
        if rival := taken.get(node := node_name(team.name, runner)):
            message = f"the runner is skipped: Team {quote(rival)} has a node named {quote(node)}"
            field = f"spec.pipelines.runners[{index}].name"
            skipped.append(Diagnostic(Code.RUNNER_SKIPPED, message, field, "rename the runner"))
        else:
            kept.append(runner)
    return kept, skipped


def nodes(team: str, runners: Sequence[Runner]) -> Iterator[Json]:
    for runner in runners:
        yield {
            "permanent": {
                "name": node_name(team, runner),
                "labelString": " ".join([names.tenant(team), *(f"{team}-{each}" for each in runner.labels)]),
                "mode": "EXCLUSIVE",
                "numExecutors": runner.executors,
                "remoteFS": runner.work_dir,
                "retentionStrategy": "always",
                "launcher": _launcher(team, runner),
            }
        }


def _launcher(team: str, runner: Runner) -> Json:
    if not (ssh := runner.ssh):
        return {"inbound": {"webSocket": True}}
    key = {"key": " ".join(ssh.host_key.split()[:2])}
    return {
        "ssh": {
            "host": ssh.host,
            "port": ssh.port,
            "credentialsId": names.runner_credential(team, ssh.credentials_id),
            "sshHostKeyVerificationStrategy": {"manuallyProvidedKeyVerificationStrategy": key},
        }
    }
