"""Which cells host a tenant."""

from collections.abc import Mapping
from functools import lru_cache
from heapq import nsmallest
from typing import NamedTuple

from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, count, did_you_mean, quote
from gitops.model.seats import ACTIVE, DRAINING, STANDBY
from gitops.model.team import Pipelines, Seat, Team
from gitops.rules.facts import Facts


class Placement(NamedTuple):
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
    cells, hosts = facts.cells.by_key, {*facts.settings.deployable_namespaces, *team.spec.namespaces}
    allowed = {
        key: cells[key]
        for seat in present
        if (key := seat.key) in cells and cells[key].metadata.namespace in hosts
    }
    matching = {key: cell for key, cell in allowed.items() if cell.spec.profile == pipelines.profile}

    seated = [seat.key for seat in present if seat.role != DRAINING]
    # A Cell that has become invalid is a failure and not an absence, so its tenants stay.
    staying = [
        key
        for key in seated
        if (key in matching and not matching[key].spec.evacuate) or (key not in cells and facts.has_cell(key))
    ]
    wanted = pipelines.members + pipelines.standby
    chosen = staying[:wanted]
    if len(chosen) < wanted:
        load = facts.loads.get
        with_room = [
            (tenants, rank, key)
            for rank, (key, namespace, most) in enumerate(facts.cells.open_to.get(pipelines.profile, ()))
            if (tenants := load(key, 0)) < most and namespace in hosts and key not in staying
        ]
        chosen += [key for _, _, key in nsmallest(wanted - len(chosen), with_room)]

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
        profiles = {cell.spec.profile for cell in cells.values() if cell.metadata.namespace in hosts}
        return Placement(seats, shortage=_shortage(pipelines, serving, profiles))
    if stopgaps:
        message = f"{stopgaps[0]} is evacuating, and no other cell has room, so the tenant stays there"
        return Placement(seats, warning=_needs_cell(Code.AWAITING_CELL, message, "profile", pipelines))
    if len(chosen) < wanted:
        message = f"has {len(chosen) - pipelines.members} of {count(pipelines.standby, 'standby cell')}"
        return Placement(seats, warning=_needs_cell(Code.STANDBY_MISSING, message, "standby", pipelines))
    return Placement(seats)


def role_on(seats: list[Seat], cell: str) -> str:
    """The tenant's role as that cell is told it. Its first active cell is `home`, where its jobs start by themselves.

    Seats keep their order, so a new member takes no trigger away from the cell whose builds have set it.
    """
    home = next((seat.key for seat in seats if seat.role == ACTIVE), None)
    return "home" if cell == home else next(seat.role for seat in seats if seat.key == cell)


def seats_in(roles: Mapping[str, str]) -> list[Seat]:
    """The reverse of `role_on`, from the role on each cell."""
    order = ["home", ACTIVE, STANDBY, DRAINING]
    known = {cell: role if role in order else ACTIVE for cell, role in sorted(roles.items())}
    return [
        _seat(cell, role.replace("home", ACTIVE))
        for each in order
        for cell, role in known.items()
        if role == each
    ]


@lru_cache(maxsize=1024)
def _seat(key: str, role: str) -> Seat:
    namespace, cell = key.split("/")
    return Seat(cell=cell, namespace=namespace, role=role)


def _shortage(pipelines: Pipelines, serving: int, profiles: set[str]) -> Diagnostic:
    profile = quote(pipelines.profile)
    if pipelines.profile not in profiles:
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
