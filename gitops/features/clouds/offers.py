"""Shared clouds: what each offers, which cells it reaches, and which of them serves a label."""

import json
from collections.abc import Mapping
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from gitops.bundles.cloud_templates import cloud_templates, item_refs
from gitops.bundles.content import Content
from gitops.bundles.pod_templates import name_stems
from gitops.features.policies.selection import cloud_rules
from gitops.features.policies.violations import judged
from gitops.model import limits, names
from gitops.model.cell import Cell
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, Findings, quote
from gitops.model.shared_cloud import Offer, SharedCloud, SharedCloudStatus
from gitops.rules.facts import Facts

Clouds = Mapping[str, SharedCloudStatus]


class Appraisal(NamedTuple):
    offer: Offer | None
    """None if the last one has to stand."""
    problems: list[Diagnostic]
    warnings: list[Diagnostic]


def appraise(cloud: SharedCloud, facts: Facts) -> Appraisal:
    """Of a valid cloud."""
    spec, items = cloud.spec, Content()
    if any(item_refs(cloud)):
        waiting = Diagnostic(
            Code.SOURCE_UNAVAILABLE, "its catalog items have not been read from git yet", "spec.templates"
        )
        items = facts.content(names.cloud_bundle(facts.home, cloud.name)) or Content(faults=[waiting])
    templates, warnings = cloud_templates(
        cloud,
        items,
        partial(judged, rules=cloud_rules(spec.teams, facts)),
        skip_invalid=facts.settings.invalid_templates == "skip",
    )
    labels = sorted({label for each in templates for label in each["label"].split()})
    collisions = Findings()
    collisions.take(
        Diagnostic(
            Code.LABEL_COLLISION,
            f"the label {quote(label)} starts like a tenant's, whose builds could land on this cloud",
            "spec.templates",
            "change the label",
        )
        for label in labels
        if any(map(facts.has_team, name_stems(label)))
    )
    warnings += collisions
    # What the cloud injects is in every template, so the whole list may be too large even to write out.
    sizes = accumulate(len(json.dumps(each)) + len(", ") for each in templates)
    if any(size > limits.CLOUD_BYTES for size in sizes):
        message = f"its templates are larger than the limit of {limits.CLOUD_BYTES // 1024} KiB"
        return Appraisal(None, [Diagnostic(Code.OUTPUT_TOO_LARGE, message, "spec.templates")], warnings)
    offer = Offer(
        **spec.model_dump(include={"folder", "namespace", "online", "capacity", "teams"}), templates=templates
    )
    return Appraisal(offer, items.faults, warnings)


def reaches(offer: Offer, cell: Cell, owner: str | None) -> bool:
    """`owner` is the Team in whose namespace the cell runs. Its people can read the cell's credentials."""
    in_folder = not offer.folder or f"{cell.spec.folder}/".startswith(f"{offer.folder}/")
    return in_folder and (owner is None or not offer.teams or owner in offer.teams)


def in_scope(cell: Cell, owner: str | None, clouds: Clouds) -> list[tuple[str, Offer]]:
    """Nearest first, and within a folder by name."""
    found = [
        (name, each.offer) for name, each in clouds.items() if each.offer and reaches(each.offer, cell, owner)
    ]
    return sorted(found, key=lambda pair: (-len(pair[1].folder), pair[0]))


def limited_to(team: str, clouds: Clouds) -> list[str]:
    """The clouds that are for listed Teams only, and list this one."""
    return sorted(name for name, each in clouds.items() if each.offer and team in each.offer.teams)


class Serving(NamedTuple):
    cloud: str | None
    template: str | None
    reason: str
    considered: dict[str, str]
    """Each cloud in the cell's scope, nearest first, with how it stands."""


def serving(cell: Cell, owner: str | None, label: str, team: str | None, clouds: Clouds) -> Serving:
    considered: dict[str, str] = {}
    able: list[tuple[bool, str, str]] = []
    for name, offer in in_scope(cell, owner, clouds):
        template = next((each["name"] for each in offer.templates if label in each["label"].split()), None)
        if not offer.online:
            considered[name] = "is offline"
        elif not template:
            considered[name] = f"has no template with the label {quote(label)}"
        elif team and offer.teams and team not in offer.teams:
            considered[name] = f"is not for Team {quote(team)}"
        else:
            able.append((is_full := clouds[name].leases >= offer.capacity, name, template))
            limited = f", for the Teams {', '.join(offer.teams)} only" * bool(offer.teams)
            considered[name] = f"{'is full' if is_full else 'has room'}{limited}"
    if not able:
        return Serving(None, None, "no online cloud in the cell's scope serves that label", considered)
    is_full, name, template = min(able, key=lambda each: each[0])
    reason = (
        "all that have the label are full, so a build waits"
        if is_full
        else "it is the nearest cloud that has the label and is not full"
    )
    return Serving(name, template, reason, considered)
