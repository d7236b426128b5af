"""Status, for a person at a terminal."""

import sys

from rich.console import Console
from rich.table import Table
from rich.text import Text

from gitops.cluster.overview import Overview
from gitops.cluster.readiness import jenkins_of, readiness_of
from gitops.kube.status import condition_of
from gitops.model.diagnostics import printable
from gitops.objects import Json, key_of

_SHORT = 12
_COLOURS = {"loaded": "green", "failed": "red", "unreachable": "red"}


def print_overview(overview: Overview) -> None:
    console = _console()
    if repo := overview.repo:
        spec, status = repo["spec"], overview.repo_status
        _field(
            console,
            "Repo",
            f"{spec['url']} at {spec['ref']}" + (f", pinned to {spec['pin']}" if spec.get("pin") else ""),
        )
        version, fetched = (status.get(key, "none") for key in ("version", "observedVersion"))
        _field(console, "Version", version + (f" (fetched {fetched})" if fetched != version else ""))
        if (applied := status.get("appliedRevision")) != status.get("releasedRevision"):
            _field(console, "Last whole", (applied or "none")[:_SHORT])
        _state(console, repo)
        _notices(console, status.get("problems", []), "red")
    else:
        console.print("No repo is connected. Connect one with: varroa-gitops connect URL")
    if overview.teams:
        console.print()
        console.print(_table(overview.teams))
    for obj in (*overview.teams, *overview.cells):
        ready, _, message = readiness_of(obj)
        if not ready:
            console.print(Text(f"\n{obj['kind']} {key_of(obj)}: {printable(message)}"))
        # A tenant's Unknown has its cause in its Cell, which is shown once.
        word, why = jenkins_of(obj)
        if word == "failed" or (obj["kind"] == "Cell" and word != "loaded"):
            console.print(Text(f"\n{obj['kind']} {key_of(obj)} is not loaded: {printable(why)}"))


def print_team(team: Json) -> None:
    console, status = _console(), team.get("status", {})
    _field(console, "Team", key_of(team))
    _state(console, team)
    _field(console, "Revision", status.get("revision", "")[:_SHORT])
    _field(console, "Namespaces", ", ".join(status.get("namespaces", [])))
    _field(console, "Cells", condition_of(team, "Placed").get("message", "").removeprefix("on "))
    word, why = jenkins_of(team)
    _field(console, "Jenkins", word and f"{word.title()}: {why}", _COLOURS.get(word, ""))
    _field(console, "Bundle", status.get("bundle", ""))
    _field(console, "Credentials", ", ".join(status.get("credentials", [])))
    _notices(console, status.get("problems", []), "red")
    _notices(console, status.get("warnings", []), "yellow")


def print_table(columns: list[str], rows: list[list[object]]) -> None:
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("-" if value is None else printable(str(value))) for value in row))
    _console().print(table)


def _console() -> Console:
    # In a pipe nothing is cut short or wrapped.
    return Console(
        highlight=False, markup=False, emoji=False, soft_wrap=True, width=None if sys.stdout.isatty() else 400
    )


def _field(console: Console, name: str, value: str, style: str = "") -> None:
    if value:
        console.print(Text.assemble((f"{name + ':':<13}", "bold"), (printable(value), style)))


def _state(console: Console, obj: Json) -> None:
    ready, reason, _ = readiness_of(obj)
    _field(console, "State", "Ready" if ready else f"Not ready: {reason}", "green" if ready else "red")
    _field(
        console, "Paused", condition_of(obj, "Paused").get("message", "").removeprefix("paused "), "yellow"
    )


def _notices(console: Console, notices: list[Json], colour: str) -> None:
    for notice in notices:
        place = ":".join(str(notice[key]) for key in ("file", "line") if key in notice)
        text = ": ".join(filter(None, [place, notice.get("field"), notice["message"]]))
        console.print(Text.assemble("  ", (notice["reason"], colour), f": {printable(text)}"))
        if hint := notice.get("hint"):
            console.print(Text(f"    hint: {printable(hint)}"))


def _table(teams: list[Json]) -> Table:
    table = Table("TEAM", "STATE", "CELLS", "WARNINGS", "REVISION", "JENKINS", box=None, pad_edge=False)
    for team in sorted(teams, key=lambda team: (readiness_of(team)[0], key_of(team))):
        status, (ready, reason, _) = team.get("status", {}), readiness_of(team)
        state = (
            Text("Paused", "yellow")
            if status.get("paused")
            else Text("Ready", "green")
            if ready
            else Text(reason, "red")
        )
        cells = [
            seat["cell"] + ("" if seat["role"] == "active" else f" ({seat['role']})")
            for seat in status.get("placement", [])
        ]
        codes = dict.fromkeys(warning["reason"] for warning in status.get("warnings", []))
        warnings = Text(", ".join(codes), "yellow") if codes else "-"
        revision, word = status.get("revision", "-")[:7], jenkins_of(team)[0]
        jenkins = Text(word.title() or "-", _COLOURS.get(word, ""))
        table.add_row(key_of(team), state, ", ".join(cells) or "-", warnings, revision, jenkins)
    return table
