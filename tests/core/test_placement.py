from gitops.features.teams.placement import place
from gitops.model.team import Seat
from tests.support.repos import Offline, cell, pipelines, team


def tenants(*names, **overrides):
    return {f"teams/{name}.yaml": team(name, pipelines=pipelines(name, **overrides)) for name in names}


def cells(**specs):
    return {f"cells/{name}.yaml": cell(name, **spec) for name, spec in specs.items()}


def seats(placement):
    return [f"{seat.cell} {seat.role}" for seat in placement.seats]


def first_placement(*parts):
    return {name: seats(each.placement) for name, each in Offline(*parts).preview.assessments.items()}


def replaced(present, *parts):
    """Where the Team `t` goes, given the seats that it has."""
    result = Offline(*parts).preview
    result.facts.seat("t", [Seat(cell=c, namespace="jenkins", role=r) for c, r in map(str.split, present)])
    return place(result.assessments["t"].team, result.facts)


def test_the_fewest_tenants_wins_and_then_the_name():
    assert first_placement(cells(b={}, a={}), tenants("x", "y", "z")) == {
        "x": ["a active"],
        "y": ["b active"],
        "z": ["a active"],
    }


def test_a_cell_needs_the_profile_and_room_and_must_not_be_evacuating():
    available = cells(a={"profile": "weekly"}, b={"evacuate": True}, c={"maxTenants": 1})
    assert first_placement(available, tenants("x", "y")) == {"x": ["c active"], "y": []}
    assert "full or evacuating" in Offline(available, tenants("x", "y")).only("AwaitingCell").message


def test_a_cell_in_a_teams_namespace_hosts_that_team_alone():
    assert first_placement({"c.yaml": cell("own", "team-y")}, tenants("x", "y")) == {
        "x": [],
        "y": ["own active"],
    }


def test_a_placed_tenant_stays_even_on_a_cell_that_is_over_its_limit():
    assert seats(replaced(["b active"], cells(a={}, b={"maxTenants": 1}), tenants("t", "u", "v"))) == [
        "b active"
    ]


def test_a_standby_is_promoted_when_an_active_cell_goes():
    assert seats(replaced(["gone active", "b standby"], cells(a={}, b={}), tenants("t", standby=1))) == [
        "b active",
        "a standby",
    ]


def test_a_tenant_drains_from_an_evacuating_cell():
    assert seats(replaced(["a active"], cells(a={"evacuate": True}, b={}), tenants("t"))) == [
        "b active",
        "a draining",
    ]


def test_a_tenant_with_nowhere_to_go_keeps_its_cell():
    evacuating = replaced(["a active"], cells(a={"evacuate": True}), tenants("t"))
    assert (seats(evacuating), evacuating.shortage, evacuating.warning.code) == (
        ["a active"],
        None,
        "AwaitingCell",
    )
    other_profile = replaced(["a active"], cells(a={}), tenants("t", profile="weekly"))
    assert (seats(other_profile), other_profile.shortage.code) == (["a active"], "AwaitingCell")


def test_a_cell_that_has_become_invalid_keeps_its_tenants():
    assert seats(replaced(["a active"], cells(a={"jenkinsUrl": "oops"}, b={}), tenants("t"))) == ["a active"]


def test_too_few_active_cells_is_a_shortage_and_too_few_standbys_a_warning():
    assert Offline(cells(a={}), tenants("t", members=2)).codes == ["AwaitingCell"]
    assert Offline(cells(a={}), tenants("t", standby=1)).codes == ["StandbyMissing"]
