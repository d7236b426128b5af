"""Finding Teams by name, namespace, person or agent label."""

from collections.abc import Iterator

from gitops.bundles.content import Entry
from gitops.bundles.pod_templates import lift
from gitops.dashboard.shapes import LabelMatch, TeamPage
from gitops.dashboard.views import View
from gitops.features.teams.assessment import tenant_of
from gitops.model.codes import Code

PAGE_SIZE = 50
_MOST_MATCHES = 5


def find_teams(view: View, query: str, state: str, cell: str, page: int) -> TeamPage:
    query = query.strip().lower()
    names = [
        name
        for name, actual in view.states.items()
        if state in ("", actual)
        and (not cell or any(seat.key == cell for seat in view.state.status(name).placement))
        and (not query or _is_found(view, name, query))
    ]
    pages = max(-(-len(names) // PAGE_SIZE), 1)
    page = min(max(page, 1), pages)
    shown = names[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    rows = [view.row(name).model_copy(update={"matches": _matches(view, name, query)}) for name in shown]
    return TeamPage(teams=rows, total=len(names), page=page, pages=pages, stale=view.stale)


def _is_found(view: View, name: str, query: str) -> bool:
    # Whoever looks for a label that is gone, or is misspelt, should still find the Team that would have it.
    if _is_label_of(view, name, query):
        return True
    words = [name]
    if found := view.state.teams.get(name):
        spec = found[0].spec
        words += [
            spec.display_name or "",
            *spec.namespaces,
            *spec.members,
            *(each.name for each in spec.subjects),
        ]
    return any(query in word.lower() for word in words) or any(
        query in label.lower() for label, _ in _labels(view, name)
    )


def _is_label_of(view: View, name: str, query: str) -> bool:
    return (
        query.startswith(f"{name}-")
        and query not in view.states
        and bool(view.state.status(name).agent_namespace)
    )


def _labels(view: View, name: str) -> Iterator[tuple[str, Entry | None]]:
    """Those that the bundle's author meant to have, whether or not their template was kept."""
    status = view.state.status(name)
    if status.agent_namespace:
        yield f"{name}-default", None
    for entry in content.entries if (content := status.bundle and view.state.content(status.bundle)) else []:
        written = (
            (entry.value.get("label") or entry.value.get("name")) if isinstance(entry.value, dict) else None
        )
        for token in written if isinstance(written, list) else str(written or "").split():
            yield f"{name}-{token}", entry


def _matches(view: View, name: str, query: str) -> list[LabelMatch]:
    # Every label starts with the Team's name, so a search for the Team would list them all.
    hits = (
        []
        if query in name
        else [(label, entry) for label, entry in _labels(view, name) if query in label.lower()]
    )
    found, bundle = view.state.teams.get(name), view.state.status(name).bundle
    skips, rendered = {}, {f"{name}-default"}
    if hits and found and bundle and (content := view.state.content(bundle)):
        lifted = lift(
            content.entries, tenant_of(found[0]), skip_invalid=view.state.settings.invalid_templates == "skip"
        )
        rendered.update(lifted.labels)
        skips = {
            (each.file, each.field): each
            for each in lifted.diagnostics
            if each.code is Code.POD_TEMPLATE_SKIPPED
        }
    matches = []
    for label, entry in hits[:_MOST_MATCHES]:
        skip = skips.get((entry.file, entry.field)) if entry else None
        matches.append(
            LabelMatch(
                label=label,
                exists=label in rendered,
                skipped=view.finding(skip.to_notice(), "warning") if skip else None,
            )
        )
    team = found[0].spec if found else None
    other_words = [*team.namespaces, *(each.name for each in team.subjects)] if team else []
    if (
        not matches
        and _is_label_of(view, name, query)
        and not any(query in word.lower() for word in other_words)
    ):
        return [LabelMatch(label=query, exists=False)]
    return matches
