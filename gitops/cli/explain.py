"""`explain`: what a tenant's policy says, and which rule says it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gitops.cli.exits import give_up
from gitops.cli.status import StatusFormat
from gitops.core.diagnostics import printable, quote
from gitops.flags import Context, Kubeconfig, Namespace
from gitops.model import names
from gitops.model.base import Json

if TYPE_CHECKING:
    from gitops.model.settings import SettingsSpec
    from gitops.model.team import Pipelines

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
    _print(format, asdict(answer), [_ruling(answer.window, answer.reason, answer.rule)])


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
    _print(format, asdict(answer), [_ruling(verdict, answer.reason, answer.rule)])


@explain.command()
def access(
    user: Annotated[str, typer.Argument(metavar="USER", help="As the identity provider names them.")],
    team: TeamName,
    job: Job,
    group: Annotated[
        list[str] | None, typer.Option(metavar="G", help="A group that they are in. Repeat it for more.")
    ] = None,
    repo: Repo = None,
    format: Format = StatusFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Whether the dashboard and the API show a job to a person, and start it. It exits 0 for either answer."""
    from gitops.cli.known import known_from, tenant
    from gitops.core.grants import access_to
    from gitops.model.role_binding import VarroaRoleBinding

    known = known_from(repo, kubeconfig, context, namespace)
    answer = access_to(user, group or [], tenant(known, team)[0], job, known.every(VarroaRoleBinding))
    verdict = (
        "allowed" if answer.may_start else "allowed to see, not to start" if answer.allowed else "refused"
    )
    fields = {
        "allowed": answer.allowed,
        "mayStart": answer.may_start,
        "rule": answer.rule,
        "reason": answer.reason,
    }
    _print(format, fields, [_ruling(verdict, answer.reason, answer.rule)])


@explain.command()
def template(
    team: TeamName,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The pipeline template.")],
    repo: Repo = None,
    format: Format = StatusFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Which pipeline template a tenant gets by this name. It exits 0 whether or not there is one."""
    from gitops.cli.known import known_from, tenant
    from gitops.core.pipeline_templates import resolve

    known = known_from(repo, kubeconfig, context, namespace)
    own, fleet, credentials = known.contents(tenant(known, team)[0])
    answer = resolve(name, team, own.pipeline_templates, fleet.pipeline_templates, credentials)
    found = answer.template
    lines = [
        _ruling(f"folder {quote(found['folder'])}" if found else "not found", answer.reason, answer.rule)
    ]
    if found:
        lines += found.get("jenkinsfile", "").expandtabs().splitlines()
        lines += [f"{key}: {value}" for key, value in found.get("scmDefinition", {}).items()]
    _print(format, {"found": found is not None, **asdict(answer)}, lines)


@explain.command()
def cloud(
    cell: Annotated[str, typer.Argument(metavar="CELL", help="Its name, or NAMESPACE/NAME.")],
    label: Annotated[str, typer.Argument(metavar="LABEL", help="The agent label that a build asks for.")],
    team: Annotated[str | None, typer.Option(metavar="T", help="The tenant whose build it is.")] = None,
    repo: Repo = None,
    format: Format = StatusFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Which shared cloud would serve a label on a cell. It exits 0 whether or not one would."""
    from gitops.cli.known import cell_named, known_from
    from gitops.core.clouds import serving

    known = known_from(repo, kubeconfig, context, namespace)
    answer = serving(*cell_named(known, cell), label, team, known.clouds())
    verdict = f"{answer.cloud}, with the template {answer.template}" if answer.cloud else "none"
    lines = [f"{verdict}: {answer.reason}", *(f"  {name} {how}" for name, how in answer.considered.items())]
    _print(format, asdict(answer), lines)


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


def _ruling(verdict: str, reason: str, rule: str | None) -> str:
    return f"{verdict}: {reason} ({rule})" if rule else f"{verdict}: {reason}"


def _print(format: StatusFormat, answer: Json, lines: list[str]) -> None:
    print(json.dumps(answer, indent=2) if format is StatusFormat.JSON else "\n".join(map(printable, lines)))


def _tenant(
    name: str, repo: Path | None, kubeconfig: Path | None, context: str | None, home: str
) -> tuple["Pipelines", "SettingsSpec"]:
    from gitops.cli.known import known_from, tenant

    return tenant(known_from(repo, kubeconfig, context, home), name)[1:]
