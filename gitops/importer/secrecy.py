"""Telling a secret by its name or its shape. A false alarm costs a Secret; a miss would leak one into git."""

import re
from typing import Any

from gitops.yaml.scalars import text_of

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r"(?:password|passwd|passphrase|secret|token|credential|apikey|accesskey|privatekey)s?$"
    r"|^(?:pass|pw|pat|auth|creds|authorization|webhook|dsn)$"
    r"|^(?:db|pg|sql|mysql|ssh|ftp|smtp|ldap|gpg|key|store|admin|root|user)(?:pass|pwd?)$"
    r"|^(?:ssh|gpg|secret|app|auth|license|deploy|master|signing)key$"
)
# A name with one of these at its end says where a secret is, or how it is used.
_NOT_THE_SECRET = frozenset(
    {"file", "path", "dir", "name", "id", "ref", "user", "username", "sock", "type", "enabled", "ttl"}
)
_HARMLESS_VALUE = re.compile(r"|true|false|null|/[a-z.][a-z_.-]*(?:/[\w.-]*)*|\$\(\w+\)|\$[A-Z_]+")
_SHAPE = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY"
    r"|\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|npm_|sq[apu]_|dckr_pat_|hvs\.|AIza|sk_live_)[\w-]{16}"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|\beyJ[\w-]{8,2000}\.eyJ"
    r"|\{AQAAAB[\w+/=]{16}"  # As Jenkins exports one.
    r"|://[^\s/:@]{0,200}:(?!\$)[^\s/@]{1,500}@"
    # The same with no scheme, as for a proxy or a database. An image's digest or a package's version is no host.
    r"|(?<![^\s=\"'])(?!mailto:)[\w.%-]{1,200}:(?![$^])[^\s/@]{1,500}@"
    r"(?!sha\d{3}:)(?:[A-Za-z][\w-]{0,62}[.:(]\w|(?:\d{1,3}\.){3}\d)"
    r"|https?://[\w-]{20,500}@"
    r"|hooks\.slack\.com/services/\w"
    r"|\b(?:Bearer|Basic) (?=[A-Za-z]{0,200}[0-9=])[\w+/=.-]{8}"
    r"|\blogin\b[^\n]{0,200} -p[ =]?[\"']?[^\s$\"'^]"
    r"|\b(?:mysql\w{0,10}|mariadb)\b[^\n]{0,200} -p[\"']?[^\s$\"'^]"
    r"|\bsshpass -p ?[\"']?[^\s$\"'^]"
    r"|(?:sonar\.login|; ?(?i:pwd))=[\"']?[^\s$\"'^;/]"
    r"|\bcurl\b[^\n]{0,200} (?:-u|--user) [\"']?[^\s:]{1,200}:[^\s$^]"
)
_ASSIGNMENT = re.compile(
    r"(?<![\w.-])(?:(--[\w-]{1,80}) +(?!-)|([\w.-]{1,80})[\"']?(?: ?= ?|: +))(?=[\"']?([^\s\"',;]{1,200}))"
)
# In a pod's YAML that does not parse.
_POD_VARIABLE = re.compile(r"name: [\"']?([\w.-]{1,80})[\"',]{0,2}\s{1,100}value: [\"']?([^\s\"']{1,200})")
# Attributes that name a key or hold a public one. So do most annotations, which are qualified by a domain.
_POINTER = re.compile(r"(?i:^(?:secret|topology|host)Key$)|/(?!.{0,63}(?i:token|password|api-?key)$)")


def is_secret_name(name: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or words[-1] in _NOT_THE_SECRET:
        return False
    return any(map(_SECRET_WORD.search, words)) or (len(words) > 1 and words[-1] in ("key", "pwd"))


def is_secret(name: str, value: object) -> bool:
    """Of a variable or a parameter."""
    text = text_of(value)
    return (is_secret_name(name) and not _HARMLESS_VALUE.fullmatch(text)) or holds_secret(text)


def holds_secret(value: Any) -> bool:
    if isinstance(value, dict):
        return _pairs_a_secret(value) or any(map(holds_secret, (*value, *value.values())))
    if isinstance(value, list):
        # As in args: [--password, abc].
        words = " ".join(text_of(item) for item in value if isinstance(item, str | int))
        return holds_secret(words) or any(holds_secret(item) for item in value if not isinstance(item, str))
    if not isinstance(value, str):
        return False
    pairs = [(flag or name, given) for flag, name, given in _ASSIGNMENT.findall(value)]
    return _SHAPE.search(value) is not None or any(
        _gives_a_secret(name, given) for name, given in (*pairs, *_POD_VARIABLE.findall(value))
    )


def _pairs_a_secret(mapping: dict[str, Any]) -> bool:
    """As `{key: TOKEN, value: abc}` and `{password: abc}` do. `secretKey` and its like only say where one is."""
    pairs = [(text_of(mapping.get("key") or mapping.get("name")), mapping.get("value")), *mapping.items()]
    return any(
        _gives_a_secret(name, text_of(given))
        for name, given in pairs
        if isinstance(given, str | int) and not _POINTER.search(name)
    )


def _gives_a_secret(name: str, given: str) -> bool:
    return is_secret_name(name) and given[:1] not in "$^{[|<" and not _HARMLESS_VALUE.fullmatch(given)
