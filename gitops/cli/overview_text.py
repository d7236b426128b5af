"""Status, for a person at a terminal."""

import sys
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from gitops.cli.tables import print_columns
from gitops.cluster.overview import Overview
from gitops.cluster.readiness import jenkins_of, readiness_of
from gitops.cluster.standings import Standing
from gitops.kube.status import condition_of
from gitops.model.composed_bundle import InputStatus
from gitops.model.diagnostics import printable, some
from gitops.model.status import Notice
from gitops.objects import Json, key_of

_SHORT = 12
_MOST_TROUBLE = 10
_TITLES = ("TEAM", "STATE", "CELLS", "WARNINGS", "REVISION", "JENKINS")
_COLOURS = {
    **dict.fromkeys(("loaded", "synced"), "green"),
    **dict.fromkeys(("failed", "unreachable", "blocked"), "red"),
    **dict.fromkeys(("held", "waiting", "paused", "warned", "unknown"), "yellow"),
}


def print_overview(overview: Overview, *, only_trouble: bool = False) -> None:
    console, verdict = _console(), overview.verdict
    console.print(Text(printable(verdict.headline), f"bold {_COLOURS.get(verdict.state, '')}"))
    _doubts(console, overview)
    if repo := overview.repo:
        spec, status = repo["spec"], overview.repo_status
        _field(console, "Repo", f"{spec['url']} at {spec['ref']}")
        if overlay := spec.get("overlay"):
            _field(console, "Overlay", overlay)
        version, fetched = (status.get(key, "none") for key in ("version", "observedVersion"))
        _field(console, "Version", version + (f" (fetched {fetched})" if fetched != version else ""))
        if (applied := status.get("appliedRevision")) != status.get("releasedRevision"):
            _field(console, "Last whole", (applied or "none")[:_SHORT])
        is_ready, reason, _ = readiness_of(repo)
        _state(
            console, overview, "Ready" if is_ready else f"Not ready: {reason}", "green" if is_ready else "red"
        )
        _standings(console, verdict.standings)
        _notices(console, verdict.problems[: _MOST_TROUBLE if only_trouble else None], "red")
    else:
        console.print("Connect one with: varroa-gitops connect URL")
    if verdict.team_states and not only_trouble:
        console.print()
        print_columns(console, _TITLES, list(_rows(overview)))
    trouble = list(_trouble(overview))
    for line in trouble[: _MOST_TROUBLE if only_trouble else None]:
        console.print(Text(f"\n{printable(line)}"))
    if only_trouble and (more := len(trouble[_MOST_TROUBLE:])):
        console.print(f"\nand {more} more; varroa-gitops status lists them all")


def _trouble(overview: Overview) -> Iterator[str]:
    verdict = overview.verdict
    for name, state in verdict.team_states.items():
        if state not in ("synced", "warned"):
            hint = next(
                (f" ({each.hint})" for each in verdict.problems_of("Team", name)[:1] if each.hint), ""
            )
            yield f"Team {name} is {state}: {verdict.team(name).summary}{hint}"
    for team in overview.teams:
        if remarks := [f"{each.repo_url}: {each.remark}" for each in _inputs(team) if each.remark]:
            yield f"Team {key_of(team)} reads {some(remarks)}"
    for cell in overview.cells:
        if (place := verdict.cell(key_of(cell))).state != "synced":
            yield f"Cell {key_of(cell)} is {place.state}: {place.summary}"
    for name, state in verdict.cloud_states.items():
        if state != "synced":
            yield f"SharedCloud {name} is {state}: {verdict.cloud(name).summary}"
    if overview.clouds is None:
        yield "Shared clouds are left out, since you may not list them"
    for obj in (*overview.teams, *overview.cells):
        # A tenant's Unknown has its cause in its Cell, which is shown once.
        word, why = jenkins_of(obj)
        if word == "failed" or (obj["kind"] == "Cell" and word != "loaded"):
            yield f"{obj['kind']} {key_of(obj)} is not loaded: {why}"


def _inputs(team: Json) -> list[InputStatus]:
    return list(map(InputStatus.read_back, team.get("status", {}).get("inputs", [])))


def print_team(overview: Overview, team: Json) -> None:
    console, status, name = _console(), team.get("status", {}), key_of(team)
    _doubts(console, overview)
    _field(console, "Team", name)
    state, summary = overview.verdict.team(name)
    _state(
        console,
        overview,
        _word(state) + f": {summary}" * (state in ("held", "progressing")),
        _COLOURS.get(state, ""),
    )
    _field(
        console, "Paused", condition_of(team, "Paused").get("message", "").removeprefix("paused "), "yellow"
    )
    _field(console, "Revision", status.get("revision", "")[:_SHORT])
    _field(console, "Namespaces", ", ".join(status.get("namespaces", [])))
    _field(console, "Cells", condition_of(team, "Placed").get("message", "").removeprefix("on "))
    word, why = jenkins_of(team)
    _field(console, "Jenkins", word and f"{word.title()}: {why}", _COLOURS.get(word, ""))
    _field(console, "Bundle", status.get("bundle", ""))
    for each in _inputs(team):
        _field(console, "Input", f"{each.repo_url} at {each.ref}: commit {each.revision[:_SHORT]}")
        if each.remark:
            console.print(Text(printable(f"  {each.remark}"), "yellow"))
    _field(console, "Credentials", ", ".join(status.get("credentials", [])))
    holds = [each for each in overview.verdict.standings if each.reason == state.title() == "Held"]
    _standings(console, [*overview.verdict.halts, *holds])
    _notices(console, overview.verdict.problems_of("Team", name), "red")
    _notices(console, list(map(Notice.read_back, status.get("warnings", []))), "yellow")


def print_table(columns: list[str], rows: list[list[object]]) -> None:
    cells = [[Text("-" if value is None else printable(str(value))) for value in row] for row in rows]
    print_columns(_console(), columns, cells)


def _console() -> Console:
    # In a pipe nothing is cut short or wrapped.
    return Console(
        highlight=False, markup=False, emoji=False, soft_wrap=True, width=None if sys.stdout.isatty() else 400
    )


def _field(console: Console, name: str, value: str, style: str = "") -> None:
    if value:
        console.print(Text.assemble((f"{name + ':':<13}", "bold"), (printable(value), style)))


def _standings(console: Console, standings: list[Standing]) -> None:
    for each in standings:
        way_out = f"Run: {each.command}" * bool(each.command)
        sentences = filter(None, [each.message, _origin(each), way_out])
        console.print(Text(printable(f"  {'. '.join(sentences)}"), "yellow"))


def _origin(standing: Standing) -> str:
    """Who caused it and when, as a sentence of its own. Empty if neither is known."""
    if not standing.by:
        return f"Since {standing.at}" * bool(standing.at)
    verb = {"Paused": "Paused", "Pinned": "Pinned", "PinFollows": "Pinned"}.get(standing.reason, "Caused")
    return f"{verb} by {standing.by}" + f", since {standing.at}" * bool(standing.at)


def _doubts(console: Console, overview: Overview) -> None:
    for doubt in overview.verdict.doubts:
        console.print(Text(f"{printable(doubt)}. What follows may be out of date.", "red"))


def _state(console: Console, overview: Overview, text: str, style: str) -> None:
    is_stale = bool(overview.verdict.doubts)
    _field(console, "State", text + " (when last seen)" * is_stale, "" if is_stale else style)


def _word(state: str) -> str:
    return "Ready" if state in ("synced", "warned") else state.title()


def _notices(console: Console, notices: list[Notice], colour: str) -> None:
    for notice in notices:
        place = ":".join(str(part) for part in (notice.file, notice.line) if part)
        text = ": ".join(filter(None, [place, notice.field, notice.message]))
        console.print(Text.assemble("  ", (notice.reason, colour), f": {printable(text)}"))
        if notice.hint:
            console.print(Text(f"    hint: {printable(notice.hint)}"))


def _rows(overview: Overview) -> Iterator[list[Text]]:
    verdict, teams = overview.verdict, {key_of(team): team for team in overview.teams}
    for name, standing in verdict.team_states.items():
        status = team.get("status", {}) if (team := teams.get(name)) else {}
        problems = verdict.problems_of("Team", name)[:1] if standing in ("blocked", "waiting") else []
        text = " ".join([_word(standing), *(f"({each.reason})" for each in problems)])
        state = Text(text, "" if verdict.doubts else _COLOURS.get(standing, ""))
        cells = [
            seat["cell"] + ("" if seat["role"] == "active" else f" ({seat['role']})")
            for seat in status.get("placement", [])
        ]
        codes = dict.fromkeys(warning["reason"] for warning in status.get("warnings", []))
        warnings = Text(", ".join(codes), "yellow") if codes else Text("-")
        revision, word = status.get("revision", "-")[:7], jenkins_of(team)[0] if team else ""
        jenkins = Text(word.title() or "-", _COLOURS.get(word, ""))
        yield [Text(name), state, Text(", ".join(cells) or "-"), warnings, Text(revision), jenkins]
