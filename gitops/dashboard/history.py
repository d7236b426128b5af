"""The History page."""

from gitops.dashboard.shapes import ReleaseRow
from gitops.dashboard.views import View
from gitops.objects import Json


def history_page(view: View) -> Json:
    """The values of its template."""
    return {"releases": releases_of(view)}


def history_signature(view: View) -> object:
    """Changes when what this viewer can see of the history does."""
    return releases_of(view, most=1)


def releases_of(view: View, team: str | None = None, most: int | None = None) -> list[ReleaseRow]:
    rows: list[ReleaseRow] = []
    for release in view.sources.history().releases:
        if len(rows) == most:
            break
        titles = (
            release.changes.keys() & {f"Team {team}"} if team else filter(view.sees_object, release.changes)
        )
        if changes := {title: release.changes[title] for title in titles}:
            subject = release.subject if view.viewer.sees_all else None
            rows.append(
                ReleaseRow(
                    version=release.version,
                    released=release.released,
                    author=release.author,
                    subject=subject,
                    changes=changes,
                )
            )
    return rows
