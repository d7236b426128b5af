"""`explain`: what a tenant's policy says, and which rule says it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gitops.cli.exits import FOUND_ERRORS, give_up
from gitops.cli.options import Context, Kubeconfig, Namespace
from gitops.cli.status import StatusFormat
from gitops.core.diagnostics import Diagnostic, did_you_mean, printable, quote
from gitops.model import names
from gitops.model.base import Json

if TYPE_CHECKING:
    from gitops.kube.client import Client
    from gitops.model.settings import SettingsSpec
    from gitops.model.team import Pipelines, Team

app = typer.Typer()
explain = typer.Typer(no_args_is_help=True, help="Say what a tenant's policy decides, and by which rule.")
app.add_typer(explain, name="explain")

TeamName = Annotated[str, typer.Argument(metavar="TEAM", help="The tenant.")]
Job = Annotated[str, typer.Argument(metavar="JOB", help="The job's path, without the tenant's folder.")]
Repo = Annotated[Path | None, typer.Option(metavar="DIR", help="Answer offline, from this config repo.")]
Format = Annotated[StatusFormat, typer.Option(help="How to print it.")]

_BUILD_SETTINGS = {"rehydrate_builds", "rehydrate_deadline", "interrupted_retry", "concurrency"}
_BUILD_SETTINGS |= {"cron_backstop", "cron_catch_up", "cron_grace"}


@explain.command()
def retention(
    team: TeamName,
    job: Job,
    repo: Repo = None,
    format: Format = StatusFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """How long a job's runs are kept."""
    from gitops.core.policy import retention_of

    pipelines, settings = _tenant(team, repo, kubeconfig, context, namespace)
    answer = retention_of(pipelines, job, settings)
    _print(
        format,
        asdict(answer),
        [f"{answer.window}: {answer.reason}{f' ({answer.rule})' if answer.rule else ''}"],
    )


@explain.command()
def limits(
    team: TeamName,
    job: Job,
    repo: Repo = None,
    format: Format = StatusFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Which concurrency limits a job's builds count against."""
    from gitops.core.policy import limits_of

    found = limits_of(_tenant(team, repo, kubeconfig, context, namespace)[0], job)
    lines = [f"{limit.name}: at most {limit.max} at once of {', '.join(limit.jobs)}" for limit in found]
    answer = {"limits": [limit.name for limit in found], "rules": [limit.to_json() for limit in found]}
    _print(format, answer, lines or ["no limit matches"])


@explain.command()
def export(
    caller: Annotated[str, typer.Argument(metavar="CALLER", help="The Team that asks.")],
    owner: Annotated[str, typer.Argument(metavar="OWNER", help="The Team whose job or lock it is.")],
    job: Annotated[str | None, typer.Option(metavar="J", help="A job, without the owner's folder.")] = None,
    lock: Annotated[str | None, typer.Option(metavar="L", help="A lock.")] = None,
    repo: Repo = None,
    format: Format = StatusFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Whether one tenant may use another's job or lock. It exits 0 for either answer."""
    from gitops.core.policy import may_use

    if (job is None) == (lock is None):
        give_up("pass either --job or --lock")
    answer = may_use(
        caller, owner, _tenant(owner, repo, kubeconfig, context, namespace)[0], job=job, lock=lock
    )
    verdict = "allowed" if answer.allowed else "refused"
    _print(
        format, asdict(answer), [f"{verdict}: {answer.reason}{f' ({answer.rule})' if answer.rule else ''}"]
    )


@explain.command()
def team(
    team: TeamName,
    repo: Repo = None,
    format: Format = StatusFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """A tenant's seven build settings, with their defaults filled in."""
    values = _tenant(team, repo, kubeconfig, context, namespace)[0].model_dump(include=_BUILD_SETTINGS)
    _print(format, values, [f"{name}: {json.dumps(value).strip(chr(34))}" for name, value in values.items()])


def _print(format: StatusFormat, answer: Json, lines: list[str]) -> None:
    print(json.dumps(answer, indent=2) if format is StatusFormat.JSON else "\n".join(map(printable, lines)))


def _tenant(
    name: str, repo: Path | None, kubeconfig: Path | None, context: str | None, home: str
) -> tuple["Pipelines", "SettingsSpec"]:
    found, faults, settings = (
        _from_repo(name, repo, home) if repo else _from_cluster(name, kubeconfig, context)
    )
    if faults:
        give_up(
            "\n".join(["no answer can be given from what is invalid:", *(each.advice for each in faults)]),
            code=FOUND_ERRORS,
        )
    if not found.spec.pipelines:
        give_up(f"Team {quote(name)} has no spec.pipelines, and so no such policy")
    return found.spec.pipelines, settings


def _from_repo(name: str, repo: Path, home: str) -> tuple["Team", list[Diagnostic], "SettingsSpec"]:
    from gitops.cli.working_tree import snapshot_of
    from gitops.core.repo_facts import Present, RepoFacts
    from gitops.core.repository import read_repository
    from gitops.model.settings import PlatformSettings
    from gitops.model.team import Team

    repository = read_repository(snapshot_of(repo))
    facts, teams = (
        RepoFacts(repository, Present(home)),
        {each.name: (each, m) for each, m in repository.of_kind(Team)},
    )
    if name not in teams:
        unreadable = next((fault.text for fault in repository.unreadable), None)
        give_up(f"there is no Team {quote(name)}", unreadable or did_you_mean(name, teams))
    manifests = [teams[name][1], *(manifest for _, manifest in repository.of_kind(PlatformSettings))]
    return (
        teams[name][0],
        [fault for manifest in manifests for fault in facts.faults(manifest)],
        facts.settings,
    )


def _from_cluster(
    name: str, kubeconfig: Path | None, context: str | None
) -> tuple["Team", list[Diagnostic], "SettingsSpec"]:
    from gitops.cli.cluster_access import run_against_cluster
    from gitops.cluster import apis
    from gitops.core import validation
    from gitops.model.constraints import DNS_LABEL
    from gitops.model.settings import PlatformSettings
    from gitops.model.team import Team

    async def read(client: "Client") -> tuple[Json | None, Json | None]:
        live = await client.get(apis.TEAM, name) if DNS_LABEL.accepts(name) else None
        return live, await client.get(apis.PLATFORM_SETTINGS, names.SINGLETON)

    live, stored = run_against_cluster(read, kubeconfig, context)
    if not live:
        give_up(f"there is no Team {quote(name)}")
    found, faults = validation.read(Team, live)
    settings, more = validation.read(PlatformSettings, stored or {"metadata": {"name": names.SINGLETON}})
    return found, faults + more, settings.spec
