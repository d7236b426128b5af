"""Rules of the kinds that the platform team writes: Cell, ComposedBundle, PlatformSettings, ConfigRepo."""

import re
from collections.abc import Collection, Iterator

from gitops.core.codes import Code
from gitops.core.diagnostics import Diagnostic, child, did_you_mean, quote, some
from gitops.core.facts import Facts
from gitops.core.rules.runners import is_host_key
from gitops.core.rules.team import subjects_are_not_system
from gitops.model import names
from gitops.model.cell import Cell
from gitops.model.composed_bundle import ComposedBundle
from gitops.model.config_repo import ConfigRepo
from gitops.model.constraints import HTTP_URL
from gitops.model.git_urls import parse_git_url
from gitops.model.known_hosts import parse_known_host
from gitops.model.settings import PlatformSettings


def cell_is_addressable(cell: Cell) -> Iterator[Diagnostic]:
    if cell.spec.jenkins_url and not HTTP_URL.accepts(cell.spec.jenkins_url):
        message = f"must be {HTTP_URL.allowed}"
        yield Diagnostic(
            Code.INVALID_VALUE, message, "spec.jenkinsUrl", "as in http://jenkins.jenkins.svc:8080"
        )
    label = cell.spec.config_label
    if label == names.MANAGED_BY_LABEL or label.startswith(f"{names.GROUP}/"):
        yield Diagnostic(Code.NAME_RESERVED, f"{quote(label)} is one of our own labels", "spec.configLabel")


def retention_has_a_token(cell: Cell) -> Iterator[Diagnostic]:
    if cell.spec.retention and cell.spec.retention.enabled and not cell.spec.api_token_secret_ref:
        hint = "name a Secret with the username and API token of a Jenkins user"
        yield Diagnostic(Code.FIELD_REQUIRED, "is required with retention", "spec.apiTokenSecretRef", hint)


def cell_is_where_one_may_be(cell: Cell, facts: Facts) -> Iterator[Diagnostic]:
    namespace, deployable = cell.metadata.namespace, facts.settings.deployable_namespaces
    if namespace and namespace not in deployable and not facts.holder(namespace):
        yield Diagnostic(
            Code.NAMESPACE_NOT_DEPLOYABLE,
            f"{quote(namespace)} is neither a Team's nor deployable ({some(deployable) or 'none is'})",
            "metadata.namespace",
            did_you_mean(namespace, deployable) or "add it to the PlatformSettings' deployableNamespaces",
        )


def cell_has_its_own_label(cell: Cell, facts: Facts) -> Iterator[Diagnostic]:
    for other in facts.cells:
        same_sidecar = (other.metadata.namespace, other.spec.config_label)
        if other.key != cell.key and same_sidecar == (cell.metadata.namespace, cell.spec.config_label):
            yield Diagnostic(
                Code.CONFIG_LABEL_SHARED,
                f"Cell {quote(other.name)} has the same namespace and label, so each would load both's files",
                "spec.configLabel",
                "set it to <full name of the Helm release>-jenkins-config",
            )
            return


def inputs_are_well_formed(bundle: ComposedBundle) -> Iterator[Diagnostic]:
    for index, entry in enumerate(bundle.spec.inputs):
        field, source = child("spec.inputs", index), entry.git_source
        if (source is None) == (entry.item_ref is None):
            yield Diagnostic(Code.EXACTLY_ONE_OF, "must set either gitSource or itemRef", field)
        elif source and source.repo_url is not None:
            yield from _git_url(source.repo_url, f"{field}.gitSource.repoURL", ("https", "ssh"))
        elif source and (source.revision or source.secret_ref):
            message = "is required with revision or secretRef"
            hint = "without repoURL the config repo is read, at the commit being synced"
            yield Diagnostic(Code.FIELD_REQUIRED, message, f"{field}.gitSource.repoURL", hint)


def hosts_are_allowed(bundle: ComposedBundle, facts: Facts) -> Iterator[Diagnostic]:
    if not facts.settings.allowed_bundle_hosts and facts.config_host is None:
        return
    allowed = facts.settings.allowed_bundle_hosts or [host for host in [facts.config_host] if host]
    for index, entry in enumerate(bundle.spec.inputs):
        url = parse_git_url(entry.git_source.repo_url or "") if entry.git_source else None
        if url and url.host and url.host not in allowed:
            yield Diagnostic(
                Code.HOST_NOT_ALLOWED,
                f"bundles may not come from {quote(url.host)} (allowed: {some(allowed) or 'none'})",
                f"spec.inputs[{index}].gitSource.repoURL",
                "add it to the PlatformSettings' allowedBundleHosts",
            )


def bundle_is_in_a_teams_namespace(bundle: ComposedBundle, claimed: Collection[str]) -> Iterator[Diagnostic]:
    if (namespace := bundle.metadata.namespace) not in claimed:
        message = f"no Team lists the namespace {quote(namespace)}, and the sync will wait for it to exist"
        yield Diagnostic(
            Code.NAMESPACE_MISSING, message, "metadata.namespace", did_you_mean(namespace, claimed)
        )


def admins_are_not_system(settings: PlatformSettings) -> Iterator[Diagnostic]:
    yield from subjects_are_not_system(settings.spec.jenkins_admins, "spec.jenkinsAdmins")


def known_hosts_are_usable(settings: PlatformSettings) -> Iterator[Diagnostic]:
    # No line is quoted, since a private key may have been pasted.
    for index, line in enumerate(settings.spec.ssh_known_hosts):
        field, entry = child("spec.sshKnownHosts", index), parse_known_host(line)
        hint = "copy a line that ssh-keyscan HOST prints, and compare its fingerprint with the host's own"
        if len(line.strip().splitlines()) > 1:
            yield Diagnostic(Code.INVALID_VALUE, "must be one line", field, "make each line an item")
        elif is_host_key(line):
            yield Diagnostic(Code.INVALID_VALUE, "must have the host's name before its key", field, hint)
        elif not entry:
            message = "must be a line of known_hosts: the hosts, the key's type and its base64"
            yield Diagnostic(Code.INVALID_VALUE, message, field, hint)
        elif re.search(r"(?:^|,)[^:,\[]+:[0-9]+(?:,|$)", entry.hosts):
            yield Diagnostic(Code.INVALID_VALUE, "must write a host with a port as [HOST]:PORT", field)
        elif not is_host_key(entry.key):
            message = "must hold a whole Ed25519, ECDSA or RSA public key"
            yield Diagnostic(Code.INVALID_VALUE, message, field, hint)


def home_is_not_deployable(settings: PlatformSettings, facts: Facts) -> Iterator[Diagnostic]:
    for index, namespace in enumerate(settings.spec.deployable_namespaces):
        if namespace == facts.home:
            message = f"{quote(namespace)} is where varroa-gitops runs, and a cell could read its Secrets"
            yield Diagnostic(Code.NAMESPACE_PROTECTED, message, child("spec.deployableNamespaces", index))


def repo_url_is_usable(repo: ConfigRepo) -> Iterator[Diagnostic]:
    if repo.spec.url:
        yield from _git_url(repo.spec.url, "spec.url", ("https", "ssh", "file"))


def forge_is_known(repo: ConfigRepo) -> Iterator[Diagnostic]:
    forge, url = repo.spec.forge, parse_git_url(repo.spec.url)
    if repo.spec.require_checks and not forge:
        yield Diagnostic(Code.FIELD_REQUIRED, "is required with requireChecks", "spec.forge")
    if forge and forge.api_url is not None and not HTTP_URL.accepts(forge.api_url):
        yield Diagnostic(Code.INVALID_VALUE, f"must be {HTTP_URL.allowed}", "spec.forge.apiURL")
    if forge and url and not url.host:
        for field, value in (("apiURL", forge.api_url), ("repository", forge.repository)):
            if value is None:
                yield Diagnostic(
                    Code.FIELD_REQUIRED, "is required when spec.url is a path", f"spec.forge.{field}"
                )


def _git_url(text: str, field: str, schemes: tuple[str, ...]) -> Iterator[Diagnostic]:
    # The URL is never quoted back, since it may hold a password.
    url = parse_git_url(text)
    if url and url.has_secret:
        hint = "put them in a Secret, and name that in secretRef"
        yield Diagnostic(Code.INVALID_VALUE, "must not hold credentials", field, hint)
    elif not url or url.scheme not in schemes:
        path = ", or an absolute path" if "file" in schemes else ""
        yield Diagnostic(Code.INVALID_VALUE, f"must be an {' or '.join(schemes)} URL{path}", field)
