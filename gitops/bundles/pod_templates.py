"""The lift: from a bundle's entries to the pod templates on a tenant's own cloud."""

import hashlib
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import ClassVar, NamedTuple

from gitops.bundles.content import Entry
from gitops.bundles.jenkins_text import XML_HINT, folded, xml_faults
from gitops.bundles.pods.sources import Source
from gitops.bundles.pods.suspects import pod_suspects
from gitops.bundles.skip_rules import Skip, first_skip, title
from gitops.bundles.template_schema import Remark, inspect
from gitops.model import names
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, Findings, child, printable, quote, some
from gitops.objects import Json, without_nulls
from gitops.yaml.reader import first_line_key, read_yaml
from gitops.yaml.scalars import KUBECTL, text_of

# In lower case, since JCasC matches attributes in any case.
_OWNED_KEYS = frozenset({"id", "name", "namespace", "serviceaccount", "label", "labels"})
_LONGEST_TEAM_NAME = 63
_LOOPS_BY_GRAPHLIB = 8
_PARENTS_BY_GRAPHLIB = 10_000
# Jenkins keeps labels and expressions in one table, by their text. Once any build has asked for such a word
# as an expression, making a label of it throws.
_EXPRESSION = re.compile(r".(&&|\|\||->).|^[!(].")
_QUOTING = re.compile(r"[\"'\\]")


@dataclass(frozen=True)
class Tenant:
    team: str
    agent_namespace: str
    has_default: ClassVar[bool] = True

    def prefixed(self, name: str) -> str:
        return f"{self.team}-{name}"

    def label(self, word: str) -> str:
        return self.prefixed(word)

    def identity(self, name: str, labels: Sequence[str]) -> Json:
        """The keys that the operator writes on every template."""
        return {
            # Jenkins counts a template's pods by its id, so it must outlast reloads and be nobody else's.
            "id": hashlib.sha256(f"{self.team}/{name}".encode()).hexdigest()[:32],
            "name": self.prefixed(name),
            "namespace": self.agent_namespace,
            "serviceAccount": names.agent_account(self.team),
            "label": " ".join([names.tenant(self.team), *map(self.label, labels)]),
        }


class Lifted(NamedTuple):
    templates: list[Json]
    """The tenant's own, which follow the operator's default one."""
    labels: dict[str, Entry]
    """Each rendered label, with the first entry that gives it."""
    diagnostics: list[Diagnostic]
    entries: dict[str, Entry]
    """By rendered name."""

    def place(self, source: Source) -> tuple[Entry, int] | None:
        """The entry that gave a value of a pod, and the line in its file. None for the operator's template."""
        if (entry := self.entries.get(source.template)) is None:
            return None
        # Only in a `|` block are the lines of the text those of the file.
        start = entry.lines.get(first_line_key(source.path))
        return entry, start + source.line if start else entry.line_of(source.path)


def default_template(tenant: Tenant, image: str) -> Json:
    containers = [{"name": "jnlp", "image": image}]
    return tenant.identity("default", ["default"]) | {"nodeUsageMode": "EXCLUSIVE", "containers": containers}


def lift(entries: Sequence[Entry], tenant: Tenant, *, skip_invalid: bool = True) -> Lifted:
    candidates = [_Candidate(entry, tenant) for entry in entries]
    if skip_invalid and any(candidate.parents for candidate in candidates):
        _Loops(candidates, tenant).skip_all()
    kept = _first_of_each_name(candidates, skip_invalid)

    lifted, suspects = Lifted([], {}, [], {}), Findings()
    for candidate in candidates:
        entry = candidate.entry
        if skip := candidate.skip or _repeat(candidate, kept):
            message = f"{title(entry)} {skip.reason}"
            lifted.diagnostics.append(
                Diagnostic(Code.POD_TEMPLATE_SKIPPED, message, entry.field, skip.hint, entry.file, skip.line)
            )
            continue
        lifted.templates.append(_render(candidate, tenant, kept))
        lifted.entries[tenant.prefixed(candidate.name)] = entry
        for label in candidate.labels:
            lifted.labels.setdefault(tenant.prefixed(label), entry)
        if not suspects.is_full:
            before = len(suspects)
            suspects.take(_suspect(entry, remark) for remark in _suspicions(candidate, tenant, kept))
            lifted.diagnostics.extend(suspects[before:])
    if not suspects.is_full:
        before = len(suspects)
        suspects.take(_pod_suspects(lifted, tenant, kept))
        lifted.diagnostics.extend(suspects[before:])
    return lifted


def _pod_suspects(lifted: Lifted, tenant: Tenant, kept: "_Kept") -> Iterator[Diagnostic]:
    default = [default_template(tenant, "image")] if tenant.has_default else []
    unlabelled = {tenant.prefixed(name) for name, each in kept.items() if not each.labels}
    unfit = {tenant.prefixed(name) for name, each in kept.items() if each.fatal}
    for source, message, advice, _ in pod_suspects([*default, *lifted.templates], unlabelled, unfit):
        if place := lifted.place(source):
            yield replace(_suspect(place[0], Remark(False, "", message, advice)), line=place[1])


def _suspect(entry: Entry, remark: Remark) -> Diagnostic:
    message, line = f"{title(entry)}: {remark.message}", entry.line_of(remark.path)
    return Diagnostic(Code.POD_TEMPLATE_SUSPECT, message, entry.field, remark.hint, entry.file, line)


class _Candidate:
    def __init__(self, entry: Entry, tenant: Tenant) -> None:
        self.entry, self.skip, self._tenant = entry, first_skip(entry), tenant
        value: Json = {} if self.skip else entry.value
        self.name: str = value.get("name", "")
        self.body = {key: item for key, item in value.items() if folded(key) not in _OWNED_KEYS}
        self.labels = [
            token for token in value.get("label", "").split() if not token.startswith(names.TENANT_PREFIX)
        ]
        self.has_remarks = not self.skip and any(self.remarks())
        fatal = (remark for remark in self.remarks() if remark.fatal)
        self.fatal = next(fatal, None) if self.has_remarks else None
        self.parents = {
            key: text_of(item)
            for key, item in self.body.items()
            if folded(key) == "inheritfrom" and isinstance(item, str | int)
        }
        """The text of `inheritFrom`, under each spelling of that key."""

    def remarks(self) -> Iterator[Remark]:
        for path, why in xml_faults(self.entry.value):
            yield Remark(True, path, f"{path} {why}", XML_HINT)
        words = [self._tenant.label(word) for word in self.labels]
        # Jenkins takes quotes off, and keeps the words between them together.
        is_quoted = any(map(_QUOTING.search, words))
        for word in [_QUOTING.sub("", " ".join(words))] if is_quoted else words:
            if _EXPRESSION.search(word):
                hint = "list the labels with spaces between them; expressions belong in a pipeline"
                yield Remark(True, "label", f"the label {quote(word)} reads as an expression", hint)
        yield from inspect(self.body)

    def parent_tokens(self) -> list[str]:
        return " ".join(self.parents.values()).split()

    @property
    def line_of_parents(self) -> int:
        return self.entry.line_of(next(iter(self.parents)))


_Kept = dict[str, _Candidate]


def _first_of_each_name(candidates: list[_Candidate], skip_invalid: bool) -> _Kept:
    kept: _Kept = {}
    for candidate in candidates:
        if candidate.skip or candidate.name in kept:
            continue
        if skip_invalid and (fatal := candidate.fatal):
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


class _Loops:
    """Skips the templates that inherit from themselves.

    A skipped template frees its name for the next one that has it, which may close another loop.
    """

    def __init__(self, candidates: list[_Candidate], tenant: Tenant) -> None:
        self._tenant = tenant
        self._usable = [candidate for candidate in candidates if not (candidate.skip or candidate.fatal)]
        self._waiting: dict[str, deque[_Candidate]] = defaultdict(deque)
        for candidate in self._usable:
            self._waiting[candidate.name].append(candidate)
        self._kept = {name: namesakes.popleft() for name, namesakes in self._waiting.items()}

    def skip_all(self) -> None:
        # Where loops overlap, the order in which they are found decides which templates survive, and an
        # upgrade must not change that. So the first few are found by graphlib, which starts afresh for each.
        parents = sum(len(candidate.parent_tokens()) for candidate in self._usable)
        for _ in range(_LOOPS_BY_GRAPHLIB if parents <= _PARENTS_BY_GRAPHLIB else 0):
            if not (loop := self._first_loop()):
                return
            for candidate in loop:
                self._skip(candidate)
        self._skip_in_one_walk()

    def _first_loop(self) -> list[_Candidate]:
        graph = {
            candidate: list(filter(None, map(self._parent, candidate.parent_tokens())))
            for candidate in self._usable
            if candidate.parents and self._kept.get(candidate.name) is candidate
        }
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            return list(error.args[1][1:])
        return []

    def _skip_in_one_walk(self) -> None:
        """Depth first, from child to parent. Once all its parents are cleared, no later loop can hold a template."""
        cleared: set[_Candidate] = set()
        for start in self._usable:
            if self._kept.get(start.name) is not start or start in cleared:
                continue
            path = {start: deque(start.parent_tokens())}
            while path:
                tokens = next(reversed(path.values()))
                if not tokens:
                    cleared.add(path.popitem()[0])
                elif (parent := self._parent(tokens[0])) is None or parent in cleared:
                    tokens.popleft()
                elif parent not in path:
                    path[parent] = deque(parent.parent_tokens())
                else:
                    while parent in path:
                        self._skip(path.popitem()[0])

    def _parent(self, token: str) -> _Candidate | None:
        return _parent(token, self._tenant, self._kept)

    def _skip(self, looped: _Candidate) -> None:
        hint = "Jenkins would recurse until it fails; remove an inheritFrom from the loop"
        looped.skip = Skip(looped.line_of_parents, "inherits from itself", hint)
        del self._kept[looped.name]
        if namesakes := self._waiting[looped.name]:
            self._kept[looped.name] = namesakes.popleft()


def _render(candidate: _Candidate, tenant: Tenant, kept: _Kept) -> Json:
    template: Json = tenant.identity(candidate.name, candidate.labels) | without_nulls(candidate.body)
    for key, text in candidate.parents.items():
        tokens = text.split()
        if any(token in kept for token in tokens):
            template[key] = " ".join(tenant.prefixed(token) if token in kept else token for token in tokens)
    return template


def _suspicions(candidate: _Candidate, tenant: Tenant, kept: _Kept) -> Iterator[Remark]:
    yield from candidate.remarks() if candidate.has_remarks else ()
    default = tenant.prefixed("default") if tenant.has_default else None
    if default and "default" in candidate.labels:
        message = f"the label default becomes {default}, which is already the built-in template's label"
        yield Remark(False, "label", message, "use another token")
    for key, text in candidate.parents.items():
        for token in text.split():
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
    """The names of Teams that this one may extend: `a` and `a-b` for `a-b-c`."""
    return [name[:end] for end, char in enumerate(name[: _LONGEST_TEAM_NAME + 1]) if char == "-"]
