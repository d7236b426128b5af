"""The lift: from a bundle's entries to the pod templates on a tenant's own cloud."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import ClassVar

from gitops.core.codes import Code
from gitops.core.content import Entry
from gitops.core.diagnostics import Diagnostic, child, printable, quote, some
from gitops.core.jenkins_text import XML_HINT, folded, xml_faults
from gitops.core.scalars import KUBECTL, text_of
from gitops.core.skip_rules import Skip, first_skip, title
from gitops.core.template_schema import Remark, inspect
from gitops.core.yaml_reader import read_yaml
from gitops.model import names
from gitops.model.base import Json

# In lower case, since JCasC matches attributes in any case.
_OWNED_KEYS = frozenset({"id", "name", "namespace", "serviceaccount", "label", "labels"})


@dataclass(frozen=True)
class Tenant:
    team: str
    agent_namespace: str
    has_default: ClassVar[bool] = True

    def prefixed(self, name: str) -> str:
        return f"{self.team}-{name}"

    def identity(self, name: str, labels: Sequence[str]) -> Json:
        """The keys that the operator writes on every template."""
        return {
            # Jenkins counts a template's pods by its id, so it must outlast reloads and be nobody else's.
            "id": hashlib.sha256(f"{self.team}/{name}".encode()).hexdigest()[:32],
            "name": self.prefixed(name),
            "namespace": self.agent_namespace,
            "serviceAccount": names.agent_account(self.team),
            "label": " ".join([names.tenant(self.team), *map(self.prefixed, labels)]),
        }


@dataclass(frozen=True)
class Lifted:
    templates: list[Json]
    """The tenant's own, which follow the operator's default one."""
    labels: dict[str, Entry]
    """Each rendered label, with the first entry that gives it."""
    diagnostics: list[Diagnostic]


def default_template(tenant: Tenant, image: str) -> Json:
    containers = [{"name": "jnlp", "image": image}]
    return tenant.identity("default", ["default"]) | {"nodeUsageMode": "EXCLUSIVE", "containers": containers}


def lift(entries: Sequence[Entry], tenant: Tenant, *, skip_invalid: bool = True) -> Lifted:
    candidates = [_Candidate(entry, first_skip(entry)) for entry in entries]
    kept = _first_of_each_name(candidates, skip_invalid)
    # A skipped template frees its name, which may bring a later one, and another cycle, into play.
    while skip_invalid and (cycle := _inheritance_cycle(kept, tenant)):
        for candidate in cycle:
            hint = "Jenkins would recurse until it fails; remove an inheritFrom from the loop"
            candidate.skip = Skip(candidate.line_of_parents, "inherits from itself", hint)
        kept = _first_of_each_name(candidates, skip_invalid)

    lifted = Lifted([], {}, [])
    for candidate in candidates:
        entry = candidate.entry
        if skip := candidate.skip or _repeat(candidate, kept):
            message = f"{title(entry)} {skip.reason}"
            lifted.diagnostics.append(
                Diagnostic(Code.POD_TEMPLATE_SKIPPED, message, entry.field, skip.hint, entry.file, skip.line)
            )
            continue
        lifted.templates.append(_render(candidate, tenant, kept))
        for label in candidate.labels:
            lifted.labels.setdefault(tenant.prefixed(label), entry)
        lifted.diagnostics.extend(_suspect(entry, remark) for remark in _suspicions(candidate, tenant, kept))
    return lifted


def _suspect(entry: Entry, remark: Remark) -> Diagnostic:
    message, line = f"{title(entry)}: {remark.message}", entry.line_of(remark.path)
    return Diagnostic(Code.POD_TEMPLATE_SUSPECT, message, entry.field, remark.hint, entry.file, line)


class _Candidate:
    def __init__(self, entry: Entry, skip: Skip | None) -> None:
        self.entry, self.skip = entry, skip
        value: Json = {} if skip else entry.value
        self.name: str = value.get("name", "")
        self.body = {key: item for key, item in value.items() if folded(key) not in _OWNED_KEYS}
        self.labels = [
            token for token in value.get("label", "").split() if not token.startswith(names.TENANT_PREFIX)
        ]
        self.remarks = [Remark(True, path, f"{path} {why}", XML_HINT) for path, why in xml_faults(value)]
        self.remarks += inspect(self.body)
        self.parents = {
            key: text_of(item).split()
            for key, item in self.body.items()
            if folded(key) == "inheritfrom" and isinstance(item, str | int)
        }
        """The tokens of `inheritFrom`, under each spelling of that key."""

    @property
    def line_of_parents(self) -> int:
        return self.entry.line_of(next(iter(self.parents)))


_Kept = dict[str, _Candidate]


def _first_of_each_name(candidates: list[_Candidate], skip_invalid: bool) -> _Kept:
    kept: _Kept = {}
    for candidate in candidates:
        if candidate.skip or candidate.name in kept:
            continue
        if skip_invalid and (fatal := next((remark for remark in candidate.remarks if remark.fatal), None)):
            reason = f"would stop Jenkins from loading its configuration: {fatal.message}"
            candidate.skip = Skip(candidate.entry.line_of(fatal.path), reason, fatal.hint)
        else:
            kept[candidate.name] = candidate
    return kept


def _repeat(candidate: _Candidate, kept: _Kept) -> Skip | None:
    first = kept[candidate.name]
    if first is candidate:
        return None
    reason = f"has the same name as an earlier one, at {first.entry.file}:{first.entry.line_of()}"
    return Skip(candidate.entry.line_of("name"), reason, "rename or remove one")


def _parent(token: str, tenant: Tenant, kept: _Kept) -> _Candidate | None:
    """The template that Jenkins will find. A token that is already prefixed finds one too."""
    prefix = tenant.prefixed("")
    return kept.get(token) or (kept.get(token.removeprefix(prefix)) if token.startswith(prefix) else None)


def _inheritance_cycle(kept: _Kept, tenant: Tenant) -> list[_Candidate]:
    graph = {
        candidate: [
            parent
            for tokens in candidate.parents.values()
            for token in tokens
            if (parent := _parent(token, tenant, kept))
        ]
        for candidate in kept.values()
        if candidate.parents
    }
    if not graph:
        return []
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def _render(candidate: _Candidate, tenant: Tenant, kept: _Kept) -> Json:
    template = tenant.identity(candidate.name, candidate.labels) | candidate.body
    for key, tokens in candidate.parents.items():
        if any(token in kept for token in tokens):
            template[key] = " ".join(tenant.prefixed(token) if token in kept else token for token in tokens)
    return template


def _suspicions(candidate: _Candidate, tenant: Tenant, kept: _Kept) -> Iterator[Remark]:
    yield from candidate.remarks
    default = tenant.prefixed("default") if tenant.has_default else None
    if default and "default" in candidate.labels:
        message = f"the label token default renders {default}, which the operator's own template answers"
        yield Remark(False, "label", message, "use another token")
    for key, tokens in candidate.parents.items():
        for token in tokens:
            if token != default and not _parent(token, tenant, kept):
                message = (
                    f"inheritFrom names {quote(token)}, which is missing or skipped, so Jenkins ignores it"
                )
                hint = f"name one of {printable(some([*filter(None, [default]), *kept]))}"
                yield Remark(False, key, message, hint)
    for path, fragment in _pod_fragments(candidate.body):
        if _names_a_namespace(fragment):
            message = f"{path} sets metadata.namespace, which wins over the agent namespace"
            yield Remark(
                False, path, message, f"remove it; the cloud can start pods only in {tenant.agent_namespace}"
            )


def _pod_fragments(body: Json) -> Iterator[tuple[str, object]]:
    for key, value in body.items():
        if folded(key) == "yaml":
            yield key, value
        elif folded(key) == "yamls" and isinstance(value, list):
            yield from ((child(key, index), item) for index, item in enumerate(value))


def _names_a_namespace(fragment: object) -> bool:
    if not isinstance(fragment, str) or "namespace" not in fragment:
        return False
    pods = [document.value for document in read_yaml("", fragment.encode(), KUBECTL).documents]
    metadata = [pod.get("metadata") for pod in pods if isinstance(pod, dict)]
    return any(isinstance(each, dict) and each.get("namespace") for each in metadata)


def name_stems(name: str) -> list[str]:
    """The names that this one extends: `a` and `a-b` for `a-b-c`."""
    return [name[:end] for end, char in enumerate(name) if char == "-"]
