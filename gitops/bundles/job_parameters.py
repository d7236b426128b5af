"""The `parameters` of a job."""

import re

from gitops.bundles.content import Parameter
from gitops.bundles.fields import Fields, is_one_line
from gitops.model import limits
from gitops.model.diagnostics import did_you_mean, quote
from gitops.yaml.scalars import text_of

_KEYS = ("name", "type", "default", "description", "choices")
_TYPES = ("string", "boolean", "choice")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]{0,99}")
# Variables that would steer git on the Jenkins controller. ReservedParameters.groovy has the same, for Jenkinsfiles.
_RESERVED = (
    "PATH|HOME|SHELL|SHELLOPTS|BASHOPTS|BASH_ENV|PS4|PAGER|EDITOR|VISUAL|GCONV_PATH|GLIBC_TUNABLES|SSLKEYLOGFILE"
    "|SSH_AUTH_SOCK|OPENSSL_(CONF|ENGINES|MODULES).*|(LD_|XDG_|BASH_FUNC_|KRB5|GSS_|GNUTLS_|SSH_ASKPASS|SSH_SK_|SSH_PKCS11_).*"
    "|GIT_(SSH|SSH_COMMAND|SSH_VARIANT|ASKPASS|EXEC_PATH|EXTERNAL_DIFF|PAGER|EDITOR|SEQUENCE_EDITOR|CONFIG|ALLOW_PROTOCOL)"
    "|GIT_(DIR|COMMON_DIR|TEMPLATE_DIR|WORK_TREE|INDEX_FILE|GRAFT_FILE|SHALLOW_FILE|OBJECT_DIRECTORY|QUARANTINE_PATH)"
    "|GIT_(CONFIG_|PROXY_|SSL_|TRACE|TEST_|ALTERNATE_|ATTR_|CURL_|PROTOCOL_|CLONE_PROTECTION).*"
)
_EXAMPLE = "{name: VERSION, type: string, default: latest}"


def read_parameters(job: Fields) -> list[Parameter]:
    found: dict[str, Parameter] = {}
    for index, item in enumerate(job.items("parameters", limits.JOB_PARAMETERS, f"[{_EXAMPLE}]")):
        fields = job.inner("parameters", _EXAMPLE, index).only(_KEYS, {"defaultValue": "call it default"})
        parameter = _read(fields) if isinstance(item, dict) else None
        # Each becomes a variable of the build's environment, whose names Jenkins compares in any case.
        if parameter and found.setdefault(parameter.name.lower(), parameter) is not parameter:
            fields.refuse("name", f"an earlier parameter is named {quote(parameter.name)} too", "rename one")
    return list(found.values())


def _read(fields: Fields) -> Parameter | None:
    name, kind, description = fields.line("name"), _type(fields), fields.text("description") or None
    if not fields.has("name"):
        fields.refuse("name", "a parameter needs a name")
    elif name and not _NAME.fullmatch(name):
        hint = "use at most 100 letters, digits, dots, - and _, and begin with a letter"
        fields.refuse("name", f"{quote(name)} cannot be the name of a parameter", hint)
    elif name and re.fullmatch(_RESERVED, name.upper()):
        message = (
            f"a parameter could take control of git on the Jenkins controller if it is named {quote(name)}"
        )
        fields.refuse("name", message, "give it another name")
    if kind not in ("choice", None) and fields.has("choices"):
        fields.refuse("choices", f"a {kind} has no choices", "write type: choice")
    if not name or not kind:
        return None
    if kind == "choice":
        return Parameter(name=name, type=kind, description=description, choices=_choices(fields))
    default = bool(fields.flag("default")) if kind == "boolean" else fields.text("default") or ""
    return Parameter(name=name, type=kind, description=description, default=default)


def _type(fields: Fields) -> str | None:
    if not fields.has("type"):
        is_flag = isinstance(fields.values.get("default"), bool)
        return "choice" if fields.has("choices") else "boolean" if is_flag else "string"
    kind = fields.line("type")
    if kind is None or kind in _TYPES:
        return kind
    hint = did_you_mean(kind, _TYPES) or f"use {', '.join(_TYPES)}"
    secret = "keep a secret in one of the tenant's credentials"
    fields.refuse("type", f"there is no type {quote(kind)}", secret if kind == "password" else hint)
    return None


def _choices(fields: Fields) -> list[str]:
    """Jenkins takes the first for the default."""
    items = fields.items("choices", limits.PARAMETER_CHOICES, "[staging, production]")
    if fields.values.get("choices") in (None, []):
        fields.refuse("choices", "a choice needs choices", "write choices: [staging, production]")
    for index, item in enumerate(items):
        if item is None or not (item == "" or is_one_line(item)):
            fields.refuse("choices", "a choice must be one line of text", "put it in quotes", index)
    choices, default = list(dict.fromkeys(map(text_of, items))), fields.text("default")
    if choices and default is not None and default not in choices:
        fields.refuse("default", "the default is none of the choices", did_you_mean(default, choices))
    return sorted(choices, key=lambda choice: choice != default)
