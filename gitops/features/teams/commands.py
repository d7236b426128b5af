"""The `explain` commands about builds: what a tenant's policy says, and which rule says it."""

from pathlib import Path
from typing import Annotated

import typer

from gitops.bundles.pipeline_templates import resolve
from gitops.cli.answers import Job, Tenant, print_answer, ruling
from gitops.cli.exits import give_up
from gitops.cli.known import known_from, tenant
from gitops.cli.options import Format, OutputFormat, OverlayName, Repo
from gitops.features.builds.effects import values_of
from gitops.features.builds.policy import limits_of, may_use, retention_of
from gitops.flags import Context, Kubeconfig, Namespace
from gitops.model import names
from gitops.model.diagnostics import quote
from gitops.model.settings import SettingsSpec
from gitops.model.team import Pipelines

app = typer.Typer()


_BUILD_SETTINGS = {"rehydrate_builds", "rehydrate_deadline", "interrupted_retry", "concurrency"}
_BUILD_SETTINGS |= {"cron_backstop", "cron_catch_up", "cron_grace"}


@app.command()
def retention(
    team: Tenant,
    job: Job,
    repo: Repo = None,
    overlay: OverlayName = None,
    format: Format = OutputFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """How long a job's runs are kept."""
    pipelines, settings = _tenant(team, repo, overlay, kubeconfig, context, namespace)
    answer = retention_of(pipelines, job, settings)
    print_answer(format, answer._asdict(), [ruling(answer.window, answer.reason, answer.rule)])


@app.command()
def limits(
    team: Tenant,
    job: Job,
    repo: Repo = None,
    overlay: OverlayName = None,
    format: Format = OutputFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Which concurrency limits a job's builds count against."""
    found = limits_of(_tenant(team, repo, overlay, kubeconfig, context, namespace)[0], job)
    lines = [f"{limit.name}: at most {limit.max} at once of {', '.join(limit.jobs)}" for limit in found]
    answer = {"limits": [limit.name for limit in found], "rules": [limit.to_json() for limit in found]}
    print_answer(format, answer, lines or ["no limit matches"])


@app.command()
def export(
    caller: Annotated[str, typer.Argument(metavar="CALLER", help="The Team that asks.")],
    owner: Annotated[str, typer.Argument(metavar="OWNER", help="The Team whose job or lock it is.")],
    job: Annotated[str | None, typer.Option(metavar="J", help="A job, without the owner's folder.")] = None,
    lock: Annotated[str | None, typer.Option(metavar="L", help="A lock.")] = None,
    repo: Repo = None,
    overlay: OverlayName = None,
    format: Format = OutputFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Whether one tenant may use another's job or lock. It exits 0 for either answer."""
    if (job is None) == (lock is None):
        give_up("pass either --job or --lock")
    answer = may_use(
        caller, owner, _tenant(owner, repo, overlay, kubeconfig, context, namespace)[0], job=job, lock=lock
    )
    verdict = "allowed" if answer.allowed else "refused"
    print_answer(format, answer._asdict(), [ruling(verdict, answer.reason, answer.rule)])


@app.command()
def template(
    team: Tenant,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The pipeline template.")],
    repo: Repo = None,
    overlay: OverlayName = None,
    format: Format = OutputFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Which pipeline template a tenant gets by this name. It exits 0 whether or not there is one."""
    known = known_from(repo, kubeconfig, context, namespace, overlay=overlay)
    own, fleet, credentials = known.contents(tenant(known, team)[0])
    answer = resolve(name, team, own.pipeline_templates, fleet.pipeline_templates, credentials)
    found = answer.template
    lines = [ruling(f"folder {quote(found['folder'])}" if found else "not found", answer.reason, answer.rule)]
    if found:
        lines += found.get("jenkinsfile", "").expandtabs().splitlines()
        lines += [f"{key}: {value}" for key, value in found.get("scmDefinition", {}).items()]
    print_answer(format, {"found": found is not None, **answer._asdict()}, lines)


@app.command()
def team(
    team: Tenant,
    repo: Repo = None,
    overlay: OverlayName = None,
    format: Format = OutputFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """A tenant's seven build settings, with their defaults filled in, and whether each is in effect."""
    known = known_from(repo, kubeconfig, context, namespace, overlay=overlay)
    found, pipelines, _ = tenant(known, team)
    answer, values = pipelines.model_dump(include=_BUILD_SETTINGS), values_of(pipelines)
    if (effects := known.effects(found)) is None:
        lines = [f"{name}: {values[name]}" for name in answer]
        lines.append("Only the cluster knows whether each is in effect. Ask again without --repo.")
    else:
        lines = [f"{name}: {values[name]} ({each.text})" for name, each in effects.items()]
        answer["effects"] = {
            name: {"inEffect": each.in_effect, "reason": each.reason} for name, each in effects.items()
        }
    print_answer(format, answer, lines)


def _tenant(
    name: str, repo: Path | None, overlay: str | None, kubeconfig: Path | None, context: str | None, home: str
) -> tuple[Pipelines, SettingsSpec]:
    return tenant(known_from(repo, kubeconfig, context, home, overlay=overlay), name)[1:]
