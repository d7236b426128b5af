"""The variables of an EnvironmentTemplate, and valid names from any text."""

import hashlib
import re
from collections.abc import Iterator

from gitops.model.constraints import DNS_LABEL, LABEL_VALUE
from gitops.model.environment import Environment, Project

VARIABLES = (
    "team",
    "environment.name",
    "environment.slug",
    "environment.url",
    *(f"project.{field}" for field in Project.model_fields),
)

_REFERENCE = re.compile(r"\$\{([^}]*)(\}?)")
_RANDOM = re.compile(r"random\(([1-9]|[12][0-9]|3[0-2])\)")
# With no vowels it spells no word.
_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_SLUG_LENGTH = 24
_HASH_LENGTH = 8


def slug(text: str, length: int = 63) -> str:
    """A DNS label. Text that has to be changed gets a hash, so that `a/b` and `a_b` stay apart."""
    if len(text) <= length and DNS_LABEL.accepts(text):
        return text
    stem = re.sub("[^a-z0-9]+", "-", text.lower()).strip("-")[: length - _HASH_LENGTH - 1].rstrip("-")
    return f"{stem or 'x'}-{_derived(text, _HASH_LENGTH)}"


def label_value(text: str) -> str:
    return text if LABEL_VALUE.accepts(text) else slug(text)


def account_of(key: str) -> str:
    """From the Environment's `namespace/name`. Its RoleBinding has this name too."""
    return f"env-{slug(key.partition('/')[2], 40)}-{_derived(key, 5)}"


def references(text: str) -> Iterator[str]:
    """What each `${` names, but for a well-formed `random(n)`."""
    for name, closed in _REFERENCE.findall(text):
        if not (closed and _RANDOM.fullmatch(name)):
            yield name if closed else f"{name}..."


def values_of(environment: Environment, team: str) -> dict[str, str]:
    spec = environment.spec
    return {
        "team": team,
        "environment.name": spec.display_name or environment.name,
        "environment.slug": slug(environment.name, _SLUG_LENGTH),
        "environment.url": spec.url or "",
        **{f"project.{field}": value or "" for field, value in spec.project or Project()},
    }


def expand(text: str, environment: Environment, team: str) -> str:
    """In one pass, so that a value is never read as a variable."""
    values = values_of(environment, team)

    def replacement(match: re.Match[str]) -> str:
        random = _RANDOM.fullmatch(match[1])
        return _derived(f"random {environment.key}", int(random[1])) if random else values.get(match[1], "")

    return _REFERENCE.sub(replacement, text)


def _derived(seed: str, length: int) -> str:
    digest = hashlib.sha256(seed.encode(errors="surrogatepass")).digest()
    return "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in digest[:length])
