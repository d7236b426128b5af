"""A plan as text, Markdown and JSON. What is hardest to undo comes first."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict

from gitops.cli.plan_edits import shared_edits
from gitops.cli.plan_folding import folded, folded_objects, for_any_team, whose
from gitops.cli.reports import painter
from gitops.model import markdown
from gitops.model.diagnostics import Diagnostic, count, printable, printable_first, some
from gitops.objects import Json
from gitops.sync.plan import NEW, Plan
from gitops.sync.plan_changes import Change
from gitops.sync.plan_overlays import Plans

# GitHub takes 65,536 characters in a comment, and the other forges more.
_COMMENT_BYTES = 60_000
_SECTION_BYTES = 10_000
_HEADING_BYTES, _LEAST_SHARE = 1_600, 4_000
_HELD = "held until `varroa-gitops approve`"
_MOST_LISTED = 20


def headline(plan: Plan) -> str:
    teams = ", ".join(f"{len(names)} {action}" for action, names in plan.teams.items())
    new = [diagnostic for state, diagnostic in plan.diagnostics if state == NEW]
    errors = sum(diagnostic.is_error for diagnostic in new)
    changes = f"Teams: {teams}" if plan.has_changes else "No changes"
    changes += f". TeamPolicies: {len(plan.policies)} affected" * bool(plan.policies)
    failed = f" Fails on {', '.join(plan.forbidden)}." * bool(plan.forbidden)
    return f"{changes}. {count(errors, 'new error')}, {count(len(new) - errors, 'new warning')}.{failed}"


def _sections(plan: Plan, show: Callable[[str], str]) -> dict[str, list[str]]:
    """`show` is applied to all that came from the repo."""
    shared, templates = shared_edits(plan.templates, show)
    return {
        "Lost templates": list(_losses(plan, show)),
        "Deletions": [
            f"{show(title)}: {_HELD if held else 'at once'}" for title, held in plan.deletions.items()
        ],
        "Left behind": [
            _template_line(group, show)
            for group in folded(plan.left_behind, lambda each: (each.team, _line(each, str)))
        ],
        "Environments": [_line(each, show) for each in plan.environments],
        "Access": [f"{show(each.subject)} {each.action} {show(each.detail)}" for each in plan.access],
        "Policies": list(_policies(plan, show)),
        "Templates and jobs": shared
        + [
            _template_line(group, show)
            for group in folded(templates, lambda each: (each.team, _line(each, str)))
        ],
        "Diagnostics": [
            _diagnostic_line(group, show)
            for group in folded(plan.diagnostics, lambda pair: (pair[1].team, _gist(*pair)))
        ],
        "Teams": [
            f"{action}: {each}"
            for action, names in plan.teams.items()
            for each in (
                [whose(names, show)] if action == "changed" and names[_MOST_LISTED:] else map(show, names)
            )
        ],
    }


def _losses(plan: Plan, show: Callable[[str], str]) -> Iterator[str]:
    if teams := {team for loss in plan.losses for team in loss.teams}:
        limit = plan.after.facts.settings.hold_template_loss
        why = "is not set" if limit is None else f"allows up to {count(limit, 'Team')}"
        fate = _HELD if plan.held_losses else f"no approval is needed, because holdTemplateLoss {why}"
        yield f"{count(len(teams), 'Team')} would lose a pod template: {fate}"
    for loss in plan.losses[:_MOST_LISTED]:
        what = f"the label {show(loss.label)}" if loss.label else f"the template {show(loss.templates[0])}"
        yield f"{count(len(loss.teams), 'Team')} would lose {what}: {show(some(loss.teams))}"
    if rest := plan.losses[_MOST_LISTED:]:
        yield f"and {len(rest)} more, under Templates and jobs"


def _policies(plan: Plan, show: Callable[[str], str]) -> Iterator[str]:
    for change in plan.policies:
        name = f"TeamPolicy {show(change.name)}"
        yield f"{change.action} {name} ({change.mode})"
        yield from (f"{name} {show(detail)}" for detail in change.details)
        for rule, teams in change.broken.items():
            yield f"{name}: {rule} would be broken by {show(some(teams, _MOST_LISTED))}"


def _template_line(group: list[Change], show: Callable[[str], str]) -> str:
    first = group[0]
    if not (first.team and group[1:]):
        return f"{show(first.team or 'shared')}: {_line(first, show)}"
    line = _line(first, lambda text: show(for_any_team(text, first.team or "")))
    return f"{whose((each.team for each in group), show)}: {line}"


def _gist(state: str, diagnostic: Diagnostic) -> str:
    return f"{state} {diagnostic.severity} {diagnostic.code} {diagnostic.advice}"


def _diagnostic_line(group: list[tuple[str, Diagnostic]], show: Callable[[str], str]) -> str:
    state, first = group[0]
    teams = f" for {whose((each.team for _, each in group), show)}" if first.team else ""
    advice = for_any_team(first.advice, first.team) if first.team and group[1:] else first.advice
    return f"{state} {first.severity}[{first.code}]{teams}: {show(advice)}"


def _object_line(group: list[Change], show: Callable[[str], str]) -> str:
    others = (
        f", and likewise {len(group) - 1} more, of {whose((each.team for each in group), show)}"
        if group[1:]
        else ""
    )
    return _line(group[0], show) + others


def _line(change: Change, show: Callable[[str], str]) -> str:
    return f"{change.action} {show(change.subject)}" + (f" ({show(change.detail)})" if change.detail else "")


def _reach(plans: Plans, show: Callable[[str], str]) -> str:
    def listed(is_reached: bool) -> str:
        return _named([name for name, each in plans.items() if each.is_reached == is_reached], show)

    spared = f" It does not reach {listed(False)}." if listed(False) and listed(True) else ""
    return f"The change reaches {listed(True) or 'no cluster'}.{spared}"


def _named(overlays: list[str | None], show: Callable[[str], str]) -> str:
    return some(["the base" if name is None else show(name) for name in overlays], _MOST_LISTED)


def _alike(plans: Plans) -> list[tuple[list[str | None], Plan]]:
    """The overlays whose plans read the same, with one of those plans. One with nothing to say is left out."""
    groups: dict[str, list[str | None]] = {}
    for name, plan in plans.items():
        if plan.has_changes or plan.diagnostics:
            groups.setdefault(repr([_sections(plan, str), plan.objects]), []).append(name)
    return [(overlays, plans[overlays[0]]) for overlays in groups.values()]


def _notes(plans: Plans) -> list[str]:
    return list(dict.fromkeys(note for plan in plans.values() for note in plan.notes))


def as_text(plans: Plans) -> str:
    paint, notes = painter(), {"Not known offline": _notes(plans)}
    if list(plans) == [None]:
        return "\n".join([*_text(_parts(plans[None]) | notes), paint(headline(plans[None]))])
    lines, summary = [], []
    for overlays, plan in _alike(plans):
        title = _named(overlays, printable)
        lines += [paint(f"=== In {title} ===", "cyan"), "", *_text(_parts(plan))]
        summary.append(f"In {title}: {headline(plan)}")
    return "\n".join([*lines, *_text(notes), *summary, paint(_reach(plans, printable))])


def _text(parts: dict[str, list[str]]) -> list[str]:
    paint, lines = painter(), []
    for title, items in parts.items():
        lines += [paint(title), *(f"  {printable_first(item)}" for item in items), ""] if items else []
    return lines


def _parts(plan: Plan) -> dict[str, list[str]]:
    paint = painter()
    colours = {"+": "green", "-": "red", "@": "cyan"}
    objects = []
    for group in folded_objects(plan.objects):
        change = group[0]
        objects.append(_object_line(group, printable))
        # A new object is what `render` prints, so only a changed one is spelt out.
        diff = change.diff.split("\n") if change.action == "changed" else []
        objects += [f"  {paint(line[:300], colours.get(line[:1]), bold=False)}" for line in diff]
    return _sections(plan, printable) | {"Objects": objects}


def as_markdown(plans: Plans) -> str:
    failed = ": failed" * any(each.fails for each in plans.values())
    lines = [f"## varroa-gitops plan{failed}", ""]
    notes = ["", "### Not known offline", "", *markdown.within([f"- {each}" for each in _notes(plans)], 3000)]
    room = _COMMENT_BYTES - len("\n".join(lines + notes).encode())
    if list(plans) == [None]:
        return "\n".join([*lines, *_markdown(plans[None], "###", room), *notes])
    groups = sorted(_alike(plans), key=lambda group: not group[1].fails)
    share = max(room // max(len(groups), 1) - _HEADING_BYTES, _LEAST_SHARE)
    parts = [
        "\n".join(["", f"### In {_named(overlays, markdown.code)}", "", *_markdown(plan, "####", share)])
        for overlays, plan in groups
    ]
    return "\n".join([*lines, _reach(plans, markdown.code), *markdown.within(parts, room), *notes])


def _markdown(plan: Plan, level: str, room: int) -> list[str]:
    lines = [headline(plan)]
    sections = {title: items for title, items in _sections(plan, markdown.code).items() if items}
    share = min(_SECTION_BYTES, room // (len(sections) + 1))
    for title, items in sections.items():
        lines += ["", f"{level} {title}", "", *markdown.within([f"- {item}" for item in items], share)]
    if plan.objects:
        changed_first = sorted(folded_objects(plan.objects), key=lambda group: group[0].action != "changed")
        entries = [
            "\n".join(
                [
                    "",
                    _object_line(group, markdown.code),
                    *(["", markdown.fenced(group[0].diff, "diff")] if group[0].diff else []),
                ]
            )
            for group in changed_first
        ]
        room -= len("\n".join(lines).encode())
        summary = f"<details><summary>{count(len(plan.objects), 'object')}</summary>"
        lines += ["", f"{level} Objects", "", summary, *markdown.within(entries, room), "", "</details>"]
    return lines


def as_json(plans: Plans) -> str:
    """The top is the base's plan, or the chosen overlay's. Its verdict and diagnostics cover all."""
    first, *others = (_report(name, plan) for name, plan in plans.items())
    own = [each for report in others for each in report["diagnostics"] if each["overlay"]]
    whole = {
        "diagnostics": first["diagnostics"] + own,
        "failed": any(each.fails for each in plans.values()),
        "reaches": [name for name, each in plans.items() if each.is_reached],
        "overlays": others,
    }
    return json.dumps(first | whole, indent=2)


def _report(overlay: str | None, plan: Plan) -> Json:
    return {
        "overlay": overlay,
        "templateLoss": {
            "teams": len({team for loss in plan.losses for team in loss.teams}),
            "held": bool(plan.held_losses),
            "labels": [asdict(each) for each in plan.losses],
        },
        "teams": plan.teams,
        "deletions": [{"object": title, "held": held} for title, held in plan.deletions.items()],
        **{
            name: [asdict(each) for each in getattr(plan, name)]
            for name in ("environments", "access", "policies", "templates", "objects")
        },
        "leftBehind": [asdict(each) for each in plan.left_behind],
        "diagnostics": [diagnostic.to_json() | {"state": state} for state, diagnostic in plan.diagnostics],
        "notes": plan.notes,
        "failed": plan.fails,
    }
