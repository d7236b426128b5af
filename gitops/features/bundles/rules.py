"""The rules of a ComposedBundle."""

from collections.abc import Collection, Iterator

from gitops.model.codes import Code
from gitops.model.composed_bundle import ComposedBundle
from gitops.model.diagnostics import Diagnostic, child, did_you_mean, quote, some
from gitops.model.git_urls import parse_git_url
from gitops.rules.facts import Facts
from gitops.rules.fields import check_git_url
from gitops.rules.kind import Kind


def inputs_are_well_formed(bundle: ComposedBundle) -> Iterator[Diagnostic]:
    for index, entry in enumerate(bundle.spec.inputs):
        field, source = child("spec.inputs", index), entry.git_source
        if (source is None) == (entry.item_ref is None):
            yield Diagnostic(Code.EXACTLY_ONE_OF, "must set either gitSource or itemRef", field)
        elif source and source.repo_url is not None:
            yield from check_git_url(source.repo_url, f"{field}.gitSource.repoURL", ("https", "ssh"))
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


def bundle_is_in_a_teams_namespace(bundle: ComposedBundle, listed: Collection[str]) -> Iterator[Diagnostic]:
    if (namespace := bundle.metadata.namespace) not in listed:
        message = f"no Team lists the namespace {quote(namespace)}, and the sync will wait for it to exist"
        yield Diagnostic(
            Code.NAMESPACE_MISSING, message, "metadata.namespace", did_you_mean(namespace, listed)
        )


COMPOSED_BUNDLE = Kind(ComposedBundle, rules=[inputs_are_well_formed], conflicts=[hosts_are_allowed])
