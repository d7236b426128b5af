"""Which cells host a tenant."""

from dataclasses import dataclass

from gitops.core.codes import Code
from gitops.core.diagnostics import Diagnostic, count, did_you_mean, quote
from gitops.core.facts import Facts
from gitops.model.cell import Cell
from gitops.model.team import Pipelines, Seat, Team

ACTIVE, STANDBY, DRAINING = "active", "standby", "draining"


@dataclass(frozen=True)
class Placement:
    seats: list[Seat]
    """Active seats first."""
    shortage: Diagnostic | None = None
    """Why the tenant does not have all its active cells."""
    warning: Diagnostic | None = None


def place(team: Team, facts: Facts) -> Placement:
    """Where the tenant should be, given where it is. It stays put unless its cell no longer suits it."""
    pipelines = team.spec.pipelines
    if not pipelines:
        return Placement([])
    present = facts.status(team.name).placement
    cells = {cell.key: cell for cell in facts.cells}
    allowed = {key: cell for key, cell in cells.items() if _may_host(cell, team, facts)}
    matching = {key: cell for key, cell in allowed.items() if cell.spec.profile == pipelines.profile}
    suitable = {key: cell for key, cell in matching.items() if not cell.spec.evacuate}

    seated = [seat.key for seat in present if seat.role != DRAINING]
    # A Cell that has become invalid is a failure and not an absence, so its tenants stay.
    staying = [key for key in seated if key in suitable or (key not in cells and facts.has_cell(key))]
    wanted = pipelines.members + pipelines.standby
    chosen = staying[:wanted]
    if len(chosen) < wanted:
        loads = {key: facts.load(key) for key in suitable if key not in staying}
        with_room = [key for key, load in loads.items() if load < suitable[key].spec.max_tenants]
        chosen += sorted(with_room, key=lambda key: (loads[key], suitable[key].name, key))[
            : wanted - len(chosen)
        ]

    # A tenant leaves a cell only when it has another to go to.
    leaving = [key for key in seated if key in allowed and key not in chosen]
    stopgaps = leaving[: max(pipelines.members - len(chosen), 0)]
    chosen += stopgaps
    seats = [_seat(key, ACTIVE if index < pipelines.members else STANDBY) for index, key in enumerate(chosen)]
    seats += [
        seat if seat.role == DRAINING else _seat(seat.key, DRAINING)
        for seat in present
        if seat.key in allowed and seat.key not in chosen
    ]

    serving = len(chosen) - sum(key not in matching for key in stopgaps)
    if serving < pipelines.members:
        return Placement(seats, shortage=_shortage(pipelines, serving, matching, allowed))
    if stopgaps:
        message = f"{stopgaps[0]} is evacuating, and no other cell has room, so the tenant stays there"
        return Placement(seats, warning=_needs_cell(Code.AWAITING_CELL, message, "profile", pipelines))
    if len(chosen) < wanted:
        message = f"has {len(chosen) - pipelines.members} of {count(pipelines.standby, 'standby cell')}"
        return Placement(seats, warning=_needs_cell(Code.STANDBY_MISSING, message, "standby", pipelines))
    return Placement(seats)


def _may_host(cell: Cell, team: Team, facts: Facts) -> bool:
    namespace = cell.metadata.namespace
    return namespace in facts.settings.deployable_namespaces or namespace in team.spec.namespaces


def _seat(key: str, role: str) -> Seat:
    namespace, cell = key.split("/")
    return Seat(cell=cell, namespace=namespace, role=role)


def _shortage(
    pipelines: Pipelines, serving: int, matching: dict[str, Cell], allowed: dict[str, Cell]
) -> Diagnostic:
    profile = quote(pipelines.profile)
    if not matching:
        profiles = {cell.spec.profile for cell in allowed.values()}
        hint = did_you_mean(pipelines.profile, profiles) or f"create a Cell with spec.profile {profile}"
        return Diagnostic(
            Code.AWAITING_CELL, f"no cell has the profile {profile}", "spec.pipelines.profile", hint
        )
    if serving:
        message = f"has {serving} of {pipelines.members} active cells; no other of profile {profile} has room"
        return _needs_cell(Code.AWAITING_CELL, message, "members", pipelines)
    message = f"every cell of profile {profile} is full or evacuating"
    return _needs_cell(Code.AWAITING_CELL, message, "profile", pipelines)


def _needs_cell(code: Code, message: str, field: str, pipelines: Pipelines) -> Diagnostic:
    hint = f"create a Cell with spec.profile {quote(pipelines.profile)}, or raise a cell's maxTenants"
    return Diagnostic(code, message, f"spec.pipelines.{field}", hint)
