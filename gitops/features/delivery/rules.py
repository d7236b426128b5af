"""The rules of the ConfigRepo."""

from collections.abc import Iterator

from gitops.model.codes import Code
from gitops.model.config_repo import ConfigRepo
from gitops.model.constraints import HTTP_URL
from gitops.model.diagnostics import Diagnostic
from gitops.model.git_urls import parse_git_url
from gitops.rules.fields import check_git_url
from gitops.rules.kind import Kind


def repo_url_is_usable(repo: ConfigRepo) -> Iterator[Diagnostic]:
    if repo.spec.url:
        yield from check_git_url(repo.spec.url, "spec.url", ("https", "ssh", "file"))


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


CONFIG_REPO = Kind(ConfigRepo, rules=[repo_url_is_usable, forge_is_known])
