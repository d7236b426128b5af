"""Holding a cloud's pod templates to the rules for pods."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitops.bundles.pod_templates import Lifted
from gitops.bundles.pods.agent_pods import AgentPods
from gitops.bundles.skip_rules import title
from gitops.features.policies.pod_rules import PodRule, breaches
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, Findings, quote
from gitops.objects import Json

_LEFT_OUT = " is left out, since it "


def judged(lifted: Lifted, rules: Sequence[PodRule], default: Json | None = None) -> Lifted:
    """With a finding for each breach, and without the templates that break an enforced rule."""
    if not rules or not lifted.templates:
        return lifted
    pods, found = AgentPods([*filter(None, [default]), *lifted.templates]), Findings()
    refused: set[str] = set()
    for name in (template["name"] for template in lifted.templates):
        violations = list(_violations(name, pods, rules, lifted))
        found.take(violations)
        if any(each.is_error for each in violations):
            refused.add(name)
    if refused:
        found.take(list(_heirs(refused, pods, lifted)))
        # The cap on findings must not let `check` pass.
        if not any(each.is_error for each in found):
            found[-1] = replace(found[-1], escalated=True)
    kept = [template for template in lifted.templates if template["name"] not in refused]
    answered = {
        label: lifted.entries[each["name"]] for each in reversed(kept) for label in each["label"].split()
    }
    labels = {label: answered[label] for label in lifted.labels if label in answered}
    return lifted._replace(templates=kept, labels=labels, diagnostics=[*lifted.diagnostics, *found])


def is_left_out(code: str, message: str) -> bool:
    """Whether a diagnostic, or a warning in a status, tells of a pod template that Jenkins does not get."""
    return code == Code.POD_TEMPLATE_SKIPPED or (code == Code.POLICY_VIOLATION and _LEFT_OUT in message)


def _violations(name: str, pods: AgentPods, rules: Sequence[PodRule], lifted: Lifted) -> Iterator[Diagnostic]:
    pod, entry = pods.of(name), lifted.entries[name]
    for rule in rules:
        for breach in breaches(pod.manifest, rule):
            source, line = lifted.place(pod.source(*breach.path)) or (entry, entry.line_of())
            inherited = "" if source is entry else f", from {title(source)}"
            broken = f"breaks {rule.name} of TeamPolicy {quote(rule.policy)}: {breach.message}{inherited}"
            message = f"{title(entry)}{_LEFT_OUT if rule.is_enforced else ' '}{broken}"
            hint = f"{breach.hint}, or ask the platform team for an exemption"
            yield Diagnostic(
                Code.POLICY_VIOLATION,
                message,
                source.field,
                hint,
                source.file,
                line,
                escalated=rule.is_enforced,
            )
    if pod.doubt:
        message = f"{title(entry)} is not fully checked against TeamPolicies before its pod starts, since {pod.doubt}"
        yield Diagnostic(Code.POD_TEMPLATE_SUSPECT, message, entry.field, None, entry.file, entry.line_of())


def _heirs(refused: set[str], pods: AgentPods, lifted: Lifted) -> Iterator[Diagnostic]:
    """Adds them to `refused`. Jenkins would ignore the missing parent, and start a pod that nobody wrote."""
    children: dict[str, list[str]] = {}
    for name in lifted.entries:
        for parent in pods.parents(name):
            children.setdefault(parent, []).append(name)
    for parent in (waiting := sorted(refused)):
        for name in children.get(parent, ()):
            if name not in refused:
                refused.add(name)
                waiting.append(name)
                entry, its = lifted.entries[name], title(lifted.entries[parent])
                message = f"{title(entry)}{_LEFT_OUT}inherits from {its}, which a TeamPolicy refuses"
                line = entry.line_of("inheritFrom")
                yield Diagnostic(
                    Code.POLICY_VIOLATION,
                    message,
                    entry.field,
                    "mend that one",
                    entry.file,
                    line,
                    escalated=True,
                )
