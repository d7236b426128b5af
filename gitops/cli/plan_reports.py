"""A plan as text, Markdown and JSON. What is hardest to undo comes first."""

import json
from collections.abc import Callable
from dataclasses import asdict

from gitops.cli.reports import painter
from gitops.model import markdown
from gitops.model.diagnostics import count, printable
from gitops.sync.plan import NEW, Plan
from gitops.sync.plan_changes import Change

# GitHub takes 65,536 characters in a comment, and the other forges more.
_COMMENT_BYTES = 60_000
_SECTION_BYTES = 10_000
_HELD = "held until `varroa-gitops approve`"


def headline(plan: Plan) -> str:
    teams = ", ".join(f"{len(names)} {action}" for action, names in plan.teams.items())
    new = [diagnostic for state, diagnostic in plan.diagnostics if state == NEW]
    errors = sum(diagnostic.is_error for diagnostic in new)
    changes = f"Teams: {teams}" if plan.deletions or plan.objects or plan.templates else "No changes"
    return f"{changes}. {count(errors, 'new error')}, {count(len(new) - errors, 'new warning')}."


def _sections(plan: Plan, show: Callable[[str], str]) -> dict[str, list[str]]:
    """`show` is applied to all that came from the repo."""
    return {
        "Deletions": [
            f"{show(title)}: {_HELD if held else 'at once'}" for title, held in plan.deletions.items()
        ],
        "Environments": [_line(each, show) for each in plan.environments],
        "Access": [f"{show(each.subject)} {each.action} {show(each.detail)}" for each in plan.access],
        "Templates and jobs": [
            f"{show(each.team or 'shared')}: {_line(each, show)}" for each in plan.templates
        ],
        "Diagnostics": [
            f"{state} {each.severity}[{each.code}]{f' for {show(each.team)}' if each.team else ''}: {show(each.advice)}"
            for state, each in plan.diagnostics
        ],
        "Teams": [f"{action}: {show(name)}" for action, names in plan.teams.items() for name in names],
    }


def _line(change: Change, show: Callable[[str], str]) -> str:
    return f"{change.action} {show(change.subject)}" + (f" ({show(change.detail)})" if change.detail else "")


def as_text(plan: Plan) -> str:
    paint = painter()
    colours = {"+": "green", "-": "red", "@": "cyan"}
    objects = []
    for change in plan.objects:
        objects.append(_line(change, printable))
        # A new object is what `render` prints, so only a changed one is spelt out.
        diff = change.diff.split("\n") if change.action == "changed" else []
        objects += [f"  {paint(line[:300], colours.get(line[:1]), bold=False)}" for line in diff]
    lines = []
    for title, items in (
        _sections(plan, printable) | {"Objects": objects, "Not known offline": plan.notes}
    ).items():
        lines += [paint(title), *(f"  {item}" for item in items), ""] if items else []
    return "\n".join([*lines, paint(headline(plan))])


def as_markdown(plan: Plan) -> str:
    lines = [f"## varroa-gitops plan{': failed' if plan.fails else ''}", "", headline(plan)]
    for title, items in _sections(plan, markdown.code).items():
        if items:
            lines += [
                "",
                f"### {title}",
                "",
                *markdown.within([f"- {item}" for item in items], _SECTION_BYTES),
            ]
    notes = ["", "### Not known offline", "", *(f"- {note}" for note in plan.notes)]
    if plan.objects:
        changed_first = sorted(plan.objects, key=lambda change: change.action != "changed")
        entries = [
            "\n".join(
                [
                    "",
                    _line(each, markdown.code),
                    *(["", markdown.fenced(each.diff, "diff")] if each.diff else []),
                ]
            )
            for each in changed_first
        ]
        room = _COMMENT_BYTES - len("\n".join(lines + notes).encode())
        summary = f"<details><summary>{count(len(entries), 'object')}</summary>"
        lines += ["", "### Objects", "", summary, *markdown.within(entries, room), "", "</details>"]
    return "\n".join(lines + notes)


def as_json(plan: Plan) -> str:
    report = {
        "teams": plan.teams,
        "deletions": [{"object": title, "held": held} for title, held in plan.deletions.items()],
        **{
            name: [asdict(each) for each in getattr(plan, name)]
            for name in ("environments", "access", "templates", "objects")
        },
        "diagnostics": [diagnostic.to_json() | {"state": state} for state, diagnostic in plan.diagnostics],
        "notes": plan.notes,
    }
    return json.dumps(report, indent=2)
