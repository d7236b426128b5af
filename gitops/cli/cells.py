"""`cell`: setting up and testing the Jenkins behind a Cell."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gitops import data
from gitops.cli.exits import FINE, FOUND_ERRORS, give_up
from gitops.cli.options import Timeout
from gitops.core.diagnostics import printable
from gitops.flags import Context, Kubeconfig, Namespace, seconds
from gitops.model import names
from gitops.model.constraints import DNS_SUBDOMAIN, HTTP_URL, TOKEN, Pattern

if TYPE_CHECKING:
    from gitops.kube.client import Client

app = typer.Typer()
cell = typer.Typer(no_args_is_help=True, help="Set up and test the Jenkins behind a Cell.")
app.add_typer(cell, name="cell")

CellName = Annotated[str, typer.Argument(metavar="CELL", help="Its name, or NAMESPACE/NAME.")]

_RELEASE = Pattern(
    rf"(?=.{{1,53}}$){DNS_SUBDOMAIN.regex}", "a Helm release's name: at most 53 of a-z, 0-9 and inner hyphens"
)
_ISSUER = Pattern(
    rf"(?=https:)(?!.*/\.well-known/){HTTP_URL.regex}",
    "an https URL with no credentials, query or /.well-known/ part",
)
# It goes between single quotes in a JMESPath expression.
_NAME_PREFIX = Pattern(r"[A-Za-z0-9_.:/#@|-]{0,200}", "letters, digits and any of _ . : / # @ | -")
_SCOPES = Pattern(r"(?=(?:.* )?openid(?: |$))[ -~]+", "scopes with spaces between them, one of them openid")


def _checked(pattern: Pattern) -> Callable[[str | None], str | None]:
    def check(value: str | None) -> str | None:
        # The value is not quoted, since a URL may hold a password.
        if value is not None and not pattern.accepts(value):
            raise typer.BadParameter(f"must be {pattern.allowed}")
        return value

    return check


def _option(metavar: str, pattern: Pattern, help: str) -> object:
    return typer.Option(metavar=metavar, help=help, callback=_checked(pattern))


@cell.command()
def values(
    name: CellName,
    repo: Annotated[Path | None, typer.Option(metavar="DIR", help="Read this config repo.")] = None,
    release: Annotated[
        str | None, _option("NAME", _RELEASE, "The Helm release. Defaults to the start of the configLabel.")
    ] = None,
    public_url: Annotated[
        str | None, _option("URL", HTTP_URL, "Where browsers reach Jenkins. Defaults to the jenkinsUrl.")
    ] = None,
    oidc_issuer: Annotated[
        str | None, _option("URL", _ISSUER, "The OpenID Connect provider with which people sign in.")
    ] = None,
    oidc_client_id: Annotated[str | None, _option("ID", TOKEN, "Jenkins's client at the provider.")] = None,
    oidc_secret: Annotated[
        str | None,
        _option(
            "NAME",
            DNS_SUBDOMAIN,
            "The name of a Secret with the key client-secret. Defaults to the configLabel's start and -oidc.",
        ),
    ] = None,
    oidc_username_claim: Annotated[
        str | None, _option("CLAIM", TOKEN, "The claim that names a user. Defaults to email.")
    ] = None,
    oidc_username_prefix: Annotated[
        str | None, _option("TEXT", _NAME_PREFIX, "What Kubernetes puts before a user's name.")
    ] = None,
    oidc_groups_claim: Annotated[
        str | None, _option("CLAIM", TOKEN, "The claim that lists a user's groups. Defaults to groups.")
    ] = None,
    oidc_groups_prefix: Annotated[
        str | None, _option("TEXT", _NAME_PREFIX, "What Kubernetes puts before a group's name.")
    ] = None,
    oidc_scopes: Annotated[
        str | None, _option("SCOPES", _SCOPES, "What to ask for. Defaults to all that the provider lists.")
    ] = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Print the Jenkins chart's values for a Cell.

    With none of --repo, --kubeconfig and --context, it reads the current folder if that is a config repo,
    and otherwise the cluster.
    """
    from gitops.cli.known import FromRepo, cell_named, known_nearby, valid_settings
    from gitops.features.cells.values import Choices, NoValues, Oidc, values_file

    details = {
        "secret": oidc_secret,
        "username_claim": oidc_username_claim,
        # To the API server, a prefix of "-" means none.
        "username_prefix": "" if oidc_username_prefix == "-" else oidc_username_prefix,
        "groups_claim": oidc_groups_claim,
        "groups_prefix": oidc_groups_prefix,
        "scopes": oidc_scopes,
    }
    given = {key: value for key, value in details.items() if value is not None}
    oidc = Oidc(oidc_issuer, oidc_client_id, **given) if oidc_issuer and oidc_client_id else None
    if not oidc and (oidc_issuer or oidc_client_id or given):
        give_up("signing in with OpenID Connect needs both --oidc-issuer and --oidc-client-id")
    known = known_nearby(repo, kubeconfig, context, namespace)
    found, settings = cell_named(known, name)[0], valid_settings(known)
    base = (data.MANIFESTS / "jenkins" / "values.yaml").read_text(encoding="utf-8")
    source = "the config repo" if isinstance(known, FromRepo) else "the cluster"
    try:
        print(values_file(base, found, settings, Choices(release, public_url, oidc), source), end="")
    except NoValues as error:
        give_up(str(error), error.hint, FOUND_ERRORS)


@cell.command()
def verify(
    name: CellName,
    url: Annotated[
        str | None, _option("URL", HTTP_URL, "Where to reach Jenkins from here. Defaults to the jenkinsUrl.")
    ] = None,
    team: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The tenant to build as. Defaults to the first active one."),
    ] = None,
    timeout: Timeout = "5m",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Test a running cell, with one throwaway build. Exits 1 if a step fails.

    It needs the right to read the Secrets in the Cell's namespace, and no account in Jenkins.
    """
    from gitops.cli.cluster_access import run_against_cluster
    from gitops.cli.known import FromCluster, cell_named
    from gitops.features.cells import verification
    from gitops.features.cells.verify import FAIL

    patience = seconds(timeout)
    found = cell_named(FromCluster(kubeconfig, context, namespace), name)[0]

    async def work(client: "Client") -> bool:
        has_failed = False
        async for step in verification.verify(client, found, url or found.spec.jenkins_url, team, patience):
            fix = f"\n      fix: {step.fix}" if step.fix else ""
            print(f"{step.result}  {step.name}: {printable(step.detail)}{fix}", flush=True)
            has_failed |= step.result == FAIL
        return has_failed

    raise typer.Exit(FOUND_ERRORS if run_against_cluster(work, kubeconfig, context) else FINE)
