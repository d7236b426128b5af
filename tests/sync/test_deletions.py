"""Which deletions a commit may make. tests/cluster/test_deletion.py has them carried out."""

import pytest

from tests.support.repos import CELL, settings, team, tenant
from tests.support.simulated import Simulated

OTHERS = {f"teams/{name}.yaml": team(name) for name in ("one", "two")}
PAYMENTS = "teams/payments.yaml"
GOOD = tenant()[PAYMENTS]


def teams(numbers):
    return {f"teams/t{n:02}.yaml": team(f"t{n:02}") for n in numbers}


@pytest.mark.parametrize(("there_are", "going", "left"), [(15, 6, 15), (15, 5, 10), (10, 5, 5), (9, 5, 9)])
def test_five_teams_or_half_go_unasked_and_more_do_not(there_are, going, left):
    cluster = Simulated(teams(range(there_are))).push(dict.fromkeys(teams(range(going))))
    assert (len(cluster.team_names), bool(cluster.held)) == (left, left == there_are)
    assert len(cluster.approve().team_names) == there_are - going


def test_a_hold_ends_when_the_teams_are_back():
    cluster = Simulated(teams(range(15))).push(dict.fromkeys(teams(range(6))))
    assert (cluster.push(teams(range(6))).held, cluster.problems, cluster.written) == ([], [], [])
    assert len(cluster.push(dict.fromkeys(teams(range(5)))).team_names) == 10


def test_a_team_renamed_with_a_typo_is_not_lost():
    cluster = Simulated(CELL, tenant(), OTHERS)
    typo = team("pay", namespaces=["team-payments"], displayNam="x")
    assert cluster.push(dict.fromkeys(tenant()), {"teams/pay.yaml": typo}).written == []
    cluster.push({"teams/pay.yaml": team("pay", namespaces=["team-payments"])})
    assert (cluster.team_names, cluster.problems) == (["one", "pay", "two"], [])


def test_settings_that_are_broken_or_removed_widen_nobodys_rights():
    narrow = {"roles": {"developer": "view"}}
    cluster = Simulated(OTHERS, {"s.yaml": settings(**narrow)})
    cluster.push(
        {
            "s.yaml": settings(**narrow, protectedNamespaces=["vault"], retenton={}),
            "v.yaml": team("v", namespaces=["vault"]),
            "teams/one.yaml": team("one", members=["x"]),
        }
    )
    assert cluster.written == ["Team one"]
    cluster.push({"s.yaml": None, "v.yaml": None})
    assert (cluster.held, cluster.written) == (["PlatformSettings default"], [])
    assert {obj["roleRef"]["name"] for obj in cluster.world.objects if "roleRef" in obj} == {"view"}


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (GOOD.replace("  name: payments", "\tname: payments", 1), 4),
        (GOOD.replace("kind: Team", "kind: Taem"), 2),
        ("# " + GOOD.replace("\n", "\n# "), 1),
        (GOOD.replace("  name: payments", "  name: paymnets", 1).replace("lts", "''"), 13),
        ("", 1),
    ],
    ids=["a tab", "an unknown kind", "commented out", "renamed and invalid", "emptied"],
)
def test_a_broken_file_deletes_nothing(content, line):
    cluster = Simulated(CELL, tenant(), OTHERS, teams(range(3))).push({PAYMENTS: content})
    assert (PAYMENTS, line) in [(each.file, each.line) for each in cluster.plan.problems]
    assert cluster.written == []
    cluster.restart()
    assert cluster.push().written == []
