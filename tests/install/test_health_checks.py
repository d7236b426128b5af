import pytest

from gitops.cluster.conditions import condition, paused, readiness
from gitops.model.status import Notice, Pause
from gitops.rules.kinds import KINDS
from tests.install.argo_cd import CHECKS, health

READY = readiness([], "Reconciled", "all is in place")


def having(conditions, kind="Team", **status):
    status = {"observedGeneration": 2, "conditions": [each.to_json() for each in conditions], **status}
    return {"kind": kind, "metadata": {"generation": 2}, "status": status}


@pytest.mark.parametrize(
    ("obj", "state", "said"),
    [
        ({"kind": "Team", "metadata": {"generation": 1}}, "Progressing", "has not acted"),
        (having(READY, observedGeneration=1), "Progressing", "has not acted"),
        (having([]), "Progressing", ""),
        (having(READY), "Healthy", "all is in place"),
        (having([*READY, condition("Loaded", False, "Failed", "")]), "Healthy", "all is in place"),
        (having([*READY, paused(Pause(reason="an incident"))]), "Suspended", "an incident"),
        (
            having(readiness([Notice(reason="AwaitingCell", message="no cell")], "", "")),
            "Progressing",
            "no cell",
        ),
        (
            having(readiness([Notice(reason="NamespaceTaken", message="theirs")], "", "")),
            "Degraded",
            "theirs",
        ),
        (
            having([condition("Ready", False, "Stopped", "gone")], "Environment", phase="Stopped"),
            "Suspended",
            "gone",
        ),
        (
            having([condition("Ready", False, "Stopping", "")], "Environment", phase="Stopping"),
            "Progressing",
            "",
        ),
    ],
)
def test_argo_cd_reads_our_conditions(obj, state, said):
    found, message = health(obj)
    assert (found, said in message) == (state, True)


def test_a_kind_without_a_status_has_no_check_that_would_wait_for_one():
    checked = {key.rpartition("_")[2] for key in CHECKS}
    assert checked == {name for name, kind in KINDS.items() if kind.status_model}
    assert "PlatformSettings" not in checked
