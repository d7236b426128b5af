"""A tenant's roles on a cell, and how many tenants each cell has."""

from gitops.model.team import Seat

ACTIVE, STANDBY, DRAINING = "active", "standby", "draining"


def recount(loads: dict[str, int], before: list[Seat], after: list[Seat]) -> None:
    for change, seats in ((-1, before), (1, after)):
        for seat in seats:
            loads[seat.key] = loads.get(seat.key, 0) + change * (seat.role != DRAINING)
