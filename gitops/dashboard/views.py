"""The platform as one viewer may see it. Whatever leaves here has been through `viewer.sees`."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

from gitops.cluster.leader_report import LeaderReport
from gitops.cluster.overview import jenkins_of, readiness_of
from gitops.cluster.state import ClusterState
from gitops.dashboard.identity import Viewer
from gitops.dashboard.shapes import CellRow, EnvironmentRow, Finding, ReleaseRow, Status, TeamRow
from gitops.features.builds.claims import Claim
from gitops.features.builds.grants import Access, Bindings, access_to, bindings_for
from gitops.features.builds.store import Claims
from gitops.features.delivery.releases import History
from gitops.features.teams.states import STATES, problems_by_file, team_states
from gitops.kube.informer import Informer
from gitops.kube.status import condition_of
from gitops.model import names
from gitops.model.diagnostics import count
from gitops.model.git_urls import parse_git_url
from gitops.model.live import source_of
from gitops.model.status import Notice, Pause
from gitops.objects import Json

_MOST_TROUBLE = 12
_TEAM_NAMED = re.compile(r'(?<!there is no )Team "([a-z0-9-]+)"')
_BLOB_PATHS = {"github": "blob", "gitlab": "-/blob", "gitea": "src/commit"}


@dataclass(frozen=True)
class Sources:
    state: ClusterState
    claims: Claims
    activity: Informer
    history: Callable[[], History]
    leader_report: Callable[[], LeaderReport]
    trouble: Callable[[], list[str]]
    """Why the caches, or the statuses in them, may be behind."""

    @property
    def is_filled(self) -> bool:
        """An empty cache would read as a platform with no Teams."""
        return all(each.synced.is_set() for each in (*self.state.informers, *self.claims.informers))


class View:
    def __init__(self, sources: Sources, viewer: Viewer) -> None:
        self.sources, self.state, self.viewer = sources, sources.state, viewer
        self.repo: Json = self.state.caches["ConfigRepo"].get(names.SINGLETON) or {"spec": {}}
        self.repo_status: Json = self.repo.get("status", {})

    @cached_property
    def states(self) -> dict[str, str]:
        """Trouble first."""
        visible = [(name, state) for name, state in team_states(self.state).items() if self.viewer.sees(name)]
        return dict(sorted(visible, key=lambda pair: (STATES.index(pair[1]), pair[0])))

    @cached_property
    def stale(self) -> list[str]:
        fetched, detailed = condition_of(self.repo, "Fetched"), self.viewer.sees_all
        source = (
            [f"Git cannot be read{': ' + fetched['message'] if detailed else ''}"]
            if fetched.get("status") == "False"
            else []
        )
        found = self.state.repos.get(names.SINGLETON)
        stopped = ["The ConfigRepo is invalid, so the sync has stopped"] if found and found[1] else []
        return [*self.sources.trouble(), *source, *stopped]

    @cached_property
    def _by_file(self) -> dict[str | None, list[Json]]:
        return problems_by_file(self.state)

    def _in_file_of(self, live: Json | None) -> list[Notice]:
        return [Notice.read_back(each) for each in self._by_file.get((live and source_of(live)) or None, [])]

    def status(self) -> Status:
        leader_report, status, everything = (
            self.sources.leader_report(),
            self.repo_status,
            self.viewer.sees_all,
        )
        head = (
            leader_report.head
            if leader_report.head and leader_report.head.revision == status.get("observedRevision")
            else None
        )
        problems = [Notice.read_back(each) for each in status.get("problems", [])]
        # A held deletion, a backlog, a blocked Team and a failed fetch each have a place of their own on the page.
        told = ("DeletionHeld", "Progressing", *["SourceUnavailable"] * bool(self.stale))
        others = [
            each
            for each in problems
            if each.reason not in told and self.states.get(each.team or "") != "blocked"
        ]
        return Status(
            connected="metadata" in self.repo,
            stale=self.stale,
            sees_all=everything,
            catching_up="metadata" in self.repo and readiness_of(self.repo)[1] == "Progressing",
            blocked_cells=[cell for cell in self.cells() if cell.state == "blocked"],
            failing_cells=[cell for cell in self.cells() if cell.jenkins in ("failed", "unreachable")],
            counts=dict.fromkeys(STATES, 0) | Counter(self.states.values()),
            trouble=[
                self.row(name)
                for name, state in list(self.states.items())[:_MOST_TROUBLE]
                if state != "synced"
            ],
            problems=[
                self.finding(each, "error") for each in others if everything or self._concerns_viewer(each)
            ],
            held_deletions=[title for title in status.get("heldDeletions", []) if self.sees_object(title)],
            paused=status.get("paused") if everything or "paused" not in status else Pause(),
            pinned=self.repo["spec"].get("pin"),
            ref=self.repo["spec"].get("ref"),
            revision=status.get("observedRevision"),
            version=status.get("observedVersion"),
            released_version=status.get("version"),
            author=head.author if head else None,
            committed=head.committed if head else None,
            # A commit's subject, and how its sync went, may be about anyone.
            subject=head.subject if head and everything else None,
            syncs=leader_report.syncs if everything else [],
            last_fetch=leader_report.last_fetch,
        )

    def _concerns_viewer(self, problem: Notice) -> bool:
        files = {source_of(team) for name in self.states if (team := self.state.caches["Team"].get(name))}
        is_about_the_commit = problem.reason in ("AwaitingChecks", "ChecksFailed", "AwaitingPromotion")
        return is_about_the_commit or (
            self.viewer.sees(problem.team) if problem.team else problem.file in files - {None}
        )

    def sees_object(self, title: str) -> bool:
        kind, _, key = title.partition(" ")
        return self.viewer.sees(key if kind == "Team" else None)

    @cached_property
    def _bindings(self) -> Bindings:
        return self.state.role_bindings.values()

    def _access(self, team: str, job: str) -> Access | None:
        found = self.state.teams.get(team)
        return found and access_to(self.viewer.user, self.viewer.groups, found[0], job, self._bindings)

    def _is_narrowed(self, team: str) -> bool:
        return bool(bindings_for(self.viewer.user, self.viewer.groups, team, self._bindings))

    def sees_job(self, team: str, job: str) -> bool:
        """Whoever may read the Team in Kubernetes sees all its jobs, unless a binding narrows that."""
        access = self._access(team, job)
        return bool(access and access.allowed) or (self.viewer.sees(team) and not self._is_narrowed(team))

    def may_start(self, team: str, job: str) -> bool:
        access = self._access(team, job)
        return bool(access and access.may_start and self.state.policy(team))

    def claims_of(self, team: str) -> list[tuple[Claim, bool]]:
        """Those for its jobs and for its locks, oldest first, each with whether it runs."""
        claims, sees_locks = self.sources.claims, not self._is_narrowed(team)
        found = [
            (claim, claims.is_running(lease))
            for lease, claim in claims
            if (claim.team == team and self.sees_job(team, claim.job))
            or (
                claim.team != team and sees_locks and any(lock.startswith(f"{team}/") for lock in claim.locks)
            )
        ]
        return sorted(found, key=lambda pair: pair[0].since)

    def environments_of(self, team: str) -> list[EnvironmentRow]:
        state, rows = self.state, {}
        for record in state.namespace_records.of_team(team):
            for key, member in record.members.items():
                message = "its Environment is gone, and it still counts against the Team's cap"
                rows[key] = EnvironmentRow(
                    name=member.name, state="Kept", message=message, namespace=record.namespace
                )
        for key in state.environments_by_team[team]:
            live, found = state.caches["Environment"].objects[key], state.environments.get(key)
            (_, reason, message), status = readiness_of(live), live["status"]
            rows[key] = EnvironmentRow(
                name=live["spec"].get("displayName") or live["metadata"]["name"],
                state=reason,
                message=self.redacted(message),
                has_problems=bool(status.get("problems")),
                namespace=status.get("namespace") if key in rows else None,
                # It becomes a link, so it has to have passed the rules.
                url=found[0].spec.url if found and not found[1] else None,
                expires_at=status.get("expiresAt") if reason == "Started" else None,
            )
        return sorted(rows.values(), key=lambda row: (row.namespace is None, row.name))

    def row(self, name: str) -> TeamRow:
        found, status, state = self.state.teams.get(name), self.state.status(name), self.states[name]
        live = self.state.caches["Team"].get(name)
        jenkins, why = jenkins_of(live) if live else ("", "")
        return TeamRow(
            name=name,
            display_name=found and found[0].spec.display_name,
            state=state,
            summary=self.redacted(self._summary(name, state)),
            namespaces=found[0].spec.namespaces if found else [],
            cells=status.placement,
            revision=status.revision,
            jenkins=jenkins,
            jenkins_message=why,
        )

    def _summary(self, name: str, state: str) -> str:
        status, live = self.state.status(name), self.state.caches["Team"].get(name)
        if state == "held":
            return "it has left git, and its deletion waits for approval"
        if state == "paused":
            return (status.paused and status.paused.reason) or "no reason was given"
        if live and state == "warned" and jenkins_of(live)[0] == "failed":
            return jenkins_of(live)[1]
        if notices := self.problems_of(name) or (status.warnings if state == "warned" else []):
            first, more = notices[0], f" (and {count(len(notices) - 1, 'other')})" * (len(notices) > 1)
            return f"{first.field + ': ' if first.field and state == 'blocked' else ''}{first.message}{more}"
        return readiness_of(live)[2] if live and state != "synced" else ""

    def problems_of(self, name: str) -> list[Notice]:
        in_git = [
            Notice.read_back(each)
            for each in self.repo_status.get("problems", [])
            if each.get("team") == name
        ]
        in_git += self._in_file_of(self.state.caches["Team"].get(name))
        first = self.repo_status.get("blockedTeams", {}).get(name)
        return list(
            dict.fromkeys(
                [
                    *([Notice.read_back(first)] if first else []),
                    *in_git,
                    *self.state.status(name).problems,
                ]
            )
        )

    def finding(self, notice: Notice, severity: str) -> Finding:
        fields: Json = dict(notice) | {"message": self.redacted(notice.message)}
        return Finding(**fields, severity=severity, url=self.link(notice.file, notice.line))

    def redacted(self, text: str) -> str:
        """A conflict names the other Team, which this viewer may not know of. A name that they wrote stays."""
        return _TEAM_NAMED.sub(lambda match: match[0] if self.viewer.sees(match[1]) else "another Team", text)

    def link(self, file: str | None, line: int | None = None) -> str | None:
        spec, revision = self.repo["spec"], self.repo_status.get("releasedRevision")
        url = parse_git_url(spec.get("url", ""))
        if not file or "//" in file or not revision or not url or not url.host:
            return None
        kind = spec.get("forge", {}).get("kind") or next(
            (kind for kind in _BLOB_PATHS if kind in url.host), "github"
        )
        port = f":{url.port}" if url.port and url.scheme == "https" else ""
        path = quote(posixpath.normpath(posixpath.join(spec.get("path", "."), file)))
        page = f"https://{url.host}{port}/{quote(url.repository)}/{_BLOB_PATHS.get(kind, 'blob')}/{revision}/{path}"
        return page + (f"#L{line}" if line else "")

    def cells(self) -> list[CellRow]:
        seats = Counter(seat.key for name in self.states for seat in self.state.status(name).placement)
        rows: list[CellRow] = []
        for key, live in self.state.caches["Cell"].objects.items():
            if self.viewer.sees_all or seats[key]:
                (ready, reason, summary), spec = readiness_of(live), live["spec"]
                if in_git := self._in_file_of(live):
                    state, summary = "blocked", f"{in_git[0].file}:{in_git[0].line}: {in_git[0].message}"
                elif not ready:
                    state = "progressing" if reason == "Progressing" else "blocked"
                else:
                    state, summary = ("warned", "evacuating") if spec["evacuate"] else ("synced", "")
                jenkins, why = jenkins_of(live)
                rows.append(
                    CellRow(
                        key=key,
                        profile=spec.get("profile", ""),
                        state=state,
                        summary=summary,
                        tenants=seats[key],
                        max_tenants=spec["maxTenants"],
                        jenkins=jenkins,
                        jenkins_message=why if self.viewer.sees_all else "",
                        started_at=live.get("status", {}).get("startedAt"),
                    )
                )
        return sorted(rows, key=lambda row: (STATES.index(row.state), row.key))

    def releases(self, team: str | None = None, most: int | None = None) -> list[ReleaseRow]:
        rows: list[ReleaseRow] = []
        for release in self.sources.history().releases:
            if len(rows) == most:
                break
            titles = (
                release.changes.keys() & {f"Team {team}"}
                if team
                else filter(self.sees_object, release.changes)
            )
            if changes := {title: release.changes[title] for title in titles}:
                subject = release.subject if self.viewer.sees_all else None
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

    def signature(self) -> object:
        """Changes when what this viewer can see does, and at no other time."""
        watched = [self.state.caches["Team"].get(name) for name in self.states]
        watched += [each for each in self.sources.activity.objects.values() if each["team"] in self.states]
        versions = [each["metadata"]["resourceVersion"] for each in watched if each]
        teams = self.state.caches["Team"].objects
        lent = [
            export
            for team in ([] if self.viewer.sees_all else teams.values())
            for export in team["spec"].get("pipelines", {}).get("exports", [])
            if self.viewer.teams.intersection(export.get("callers", []))
        ]
        contents = [
            each.digest
            for name in self.states
            if (key := self.state.status(name).bundle) and (each := self.state.content(key))
        ]
        grants = [{key: export.get(key) for key in ("job", "locks")} for export in lent]
        owners = (
            lock.partition("/")[0] for _, claim in self.sources.claims for lock in [claim.team, *claim.locks]
        )
        claimed = sorted(self.states.keys() & set(owners))
        user, groups = self.viewer.user, self.viewer.groups
        return (
            [self.claims_of(name) for name in claimed],
            [bindings_for(user, groups, name, self._bindings) for name in self.states]
            if self._bindings
            else [],
            [self.environments_of(name) for name in self.states],
            versions,
            contents,
            grants,
            self.state.settings,
            self.status(),
            self.cells(),
            self.releases(most=1),
        )
