"""Which addresses a Team may use. Its people write the Secret, and the controller acts on it."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import urlsplit

from gitops.model.constraints import DNS_SUBDOMAIN
from gitops.objects import Json

# Other options read a file of the controller's (template, pgppub), contact a second host (wkd, redirect),
# or choose another site behind the allowed one (+Host). So what is safe is listed.
_SLACK = r"to|mode|blocks|image|footer|timestamp"
_TEAMS = r"api-version|sp|sv|sig|pa|route|image|wrap|tenantid|environmentname"
_MAIL = r"to|cc|bcc|from|name|reply|smtp|mode|user|pass|password"
_WEBHOOK = r"[:-][\w.-]+|\+authorization|\+x-(?!forwarded)[\w-]+"
_OPTIONS = {
    "slack": _SLACK,
    "workflow": _TEAMS,
    "workflows": _TEAMS,
    "mailto": _MAIL,
    "mailtos": _MAIL,
    "json": _WEBHOOK,
    "jsons": _WEBHOOK,
}


def form_fault(parsed: Json) -> str | None:
    """It takes apprise's own reading of the address, so that the two cannot differ."""
    if not (options := _OPTIONS.get(parsed["schema"])):
        return "a Team's address must be for Slack, Teams, mail or a JSON webhook"
    if not all(re.fullmatch(options, option) for option in parsed["qsd"] if option):
        return "the address has an option that a Team may not use"
    return None


def contacts_only(service: Any, schema: str, allowed: Collection[str]) -> bool:
    host = _host_of(service, schema).lower()
    return DNS_SUBDOMAIN.accepts(host) and any(fnmatchcase(host, each) for each in allowed)


def _host_of(service: Any, schema: str) -> str:
    """Where the connection goes. In Slack's addresses a token has the host's place, and in mail's a domain."""
    if schema == "slack":
        urls = {"bot": service.api_url, "gov-hook": service.webhook_gov_url}
        return str(urlsplit(urls.get(service.mode, service.webhook_url)).hostname)
    return str(service.smtp_host if schema.startswith("mailto") else service.host)
