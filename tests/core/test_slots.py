"""How the builds that cells report take and free a limit's slots, and whether a setting is in effect."""

import pytest

from gitops.dashboard.identity import Viewer
from gitops.dashboard.team_builds import team_builds
from gitops.dashboard.views import View
from gitops.features.builds.cell_data import digest_of
from gitops.features.builds.cell_queues import clock_offset
from gitops.features.builds.claims import Claim, Start, next_to_run
from gitops.features.builds.effects import effects, effects_for
from gitops.features.builds.slots import (
    MOST_HOLDERS,
    Build,
    OnCell,
    Sighting,
    Slots,
    contenders,
    eligible,
    unheard,
    updated,
    with_turns,
)
from gitops.features.builds.store import SLOTS_KEY
from gitops.features.cells.verify import plain_labels_step, setting_steps
from gitops.jenkins.report import NoReport, ProbeResult, Report
from gitops.model.team import Pipelines, Seat, TeamStatus
from tests.support.pages import ADMIN, Caches

ONE = Pipelines.model_validate({"concurrencyLimits": [{"name": "deploys", "jobs": ["deploy/*"], "max": 1}]})
POLICIES = {"a": ONE}.get
SEATS = [Seat(namespace="j", cell=name, role="active") for name in "12"]


def queued(id_, job="deploy/x", life="first"):
    return Build(job=job, since=f"{id_:04}", queue_id=id_, life=life)


def numbered(number, job="deploy/x", id_=1):
    return Build(job=job, since="0", queue_id=id_, number=number)


def owed(build):
    return build.model_copy(update={"is_owed_permit": True})


def claim(job="deploy/x", since="5", **more):
    return Claim(id="", team="a", caller="a", job=job, since=since, **more)


def granted(on_cell, running=(), unsure=()):
    slots, running = Slots(cells={"j/1": on_cell}), dict(running)
    found = contenders("a", slots, running)
    replaced = {key for keys in found.starts.values() for key in keys}
    holders = {key: each for key, each in running.items() if key not in replaced} | found.holders
    turns = next_to_run(holders, eligible(found, slots, ONE, unsure), POLICIES)
    return [
        each.queue_id for each in with_turns(slots, "a", turns).cells["j/1"].holders if each.is_owed_permit
    ]


def test_only_an_answer_to_a_question_that_carried_the_permit_frees_its_slot():
    stored = OnCell(holders=[owed(queued(1))])
    still_waiting = OnCell(waiting=[queued(1)], waiting_count=1)

    for known in ([], [queued(1)]):
        assert updated(stored, Sighting(still_waiting, known), ONE) == stored
    assert updated(stored, Sighting(OnCell(), []), ONE) == stored
    assert updated(stored, Sighting(OnCell(), stored.holders), ONE) == OnCell()


def test_a_build_holds_one_slot_when_its_cell_is_asked_again_before_the_first_answer_is_stored():
    known = [owed(queued(1))]
    leaving, started = (
        OnCell(holders=[queued(1)]),
        OnCell(holders=[queued(1).model_copy(update={"number": 7})]),
    )
    stored = updated(OnCell(holders=known), Sighting(leaving, known), ONE)
    assert (stored, updated(stored, Sighting(started, known), ONE)) == (leaving, started)


def test_after_a_restart_an_item_with_the_same_id_waits_again():
    stored, seen = (
        OnCell(holders=[owed(queued(1))]),
        OnCell(waiting=[queued(1, life="second")], waiting_count=1),
    )
    assert updated(stored, Sighting(seen, stored.holders), ONE) == seen


def test_no_turn_on_a_silent_cell_or_while_any_cell_has_not_reported_under_the_limit():
    line = OnCell(waiting=[queued(2), queued(1)], loaded=[digest_of(ONE.concurrency_limits[0])])
    assert granted(line) == [1]
    assert granted(line.model_copy(update={"is_silent": True})) == granted(line, unsure=["deploys"]) == []

    slots = Slots(cells={"j/1": line})
    for second, expected in ((None, {"deploys": "j/2"}), (["limits"], {"deploys": "j/2"}), ([], {})):
        assert unheard(slots, ONE, SEATS, {"j/1": ["limits"], "j/2": second}) == expected
    assert unheard(slots, ONE, SEATS, {"j/1": None}) == {}


@pytest.mark.parametrize("start", [Start(phase="queued", queue_item=2), Start(phase="calling", next_build=4)])
def test_a_start_gives_its_slot_to_one_build_even_past_an_older_one(start):
    running = {"start": claim(start=start.model_copy(update={"cell": "j/1"}))}

    assert granted(OnCell(waiting=[queued(1, "deploy/y"), queued(2), queued(3)]), running) == [2]
    assert granted(OnCell(holders=[numbered(4, id_=2)], waiting=[queued(3)]), running) == []
    assert granted(OnCell(waiting=[queued(1, "deploy/y")]), running) == []
    assert granted(OnCell(holders=[numbered(3)], waiting=[queued(2)]), running) == []


def test_starts_that_jenkins_has_merged_do_not_keep_their_one_build_waiting():
    running = dict.fromkeys("ab", claim(start=Start(phase="queued", queue_item=2, cell="j/1")))
    assert granted(OnCell(waiting=[queued(2), queued(3)]), running) == [2]


def test_gates_in_builds_from_before_the_limit_go_one_build_at_a_time():
    builds = contenders("a", Slots(cells={"j/1": OnCell(holders=[numbered(1), numbered(2)])}), {}).holders
    gates = {"1": claim(build=1), "1 again": claim(build=1), "2": claim(build=2), "outside": claim(since="0")}

    assert next_to_run(builds, gates, POLICIES) == ["1", "1 again"]
    del gates["1"], gates["1 again"]
    assert next_to_run(builds, gates, POLICIES) == ["2"]


def test_a_tenant_has_no_more_holders_than_a_cell_reports():
    holders = [numbered(n + 1, "other") for n in range(MOST_HOLDERS - 1)]
    assert granted(OnCell(holders=holders, waiting=[queued(1, "other"), queued(2, "other")])) == [1]


def test_a_cells_clock_is_corrected_steadily():
    first = clock_offset(None, 100.0, 100.5, 3700.25)
    assert first == clock_offset(first, 101.0, 109.0, 3701.5) == -3600
    assert clock_offset(first, 110.0, 110.0, 10.0) == 100


@pytest.mark.parametrize(
    ("seats", "supports", "expected"),
    [
        (SEATS, {"j/1": ["limits"], "j/2": ["limits"]}, "in effect: the runtime on j/1, j/2 supports it"),
        (SEATS, {"j/1": None, "j/2": []}, "not in effect: the runtime on j/2 does not support it"),
        (SEATS, {"j/1": None, "j/2": ["limits"]}, "not known: there is no report from j/1"),
        ([], {}, "not in effect: the tenant has no active cell"),
    ],
)
def test_a_setting_is_in_effect_only_where_every_active_cell_supports_it(seats, supports, expected):
    assert effects(ONE, seats, supports)["concurrencyLimits"].text == expected


def test_a_viewer_whom_a_grant_narrows_neither_sees_nor_is_woken_by_other_jobs_builds():
    caches, tester = Caches(), Viewer("tester", False, frozenset({"a"}))
    pipelines = ONE.to_json() | {"profile": "lts", "agentNamespace": "team-a"}
    caches.put(caches.state.caches["Team"], "a", spec={"namespaces": ["team-a"], "pipelines": pipelines})
    scope = {"tenants": [{"name": "a", "jobs": ["deploy/test"]}]}
    grant = {"roleRef": "viewer", "subjects": [{"kind": "User", "name": "tester"}], "scope": scope}
    caches.put(caches.state.caches["VarroaRoleBinding"], "testers", spec=grant)

    def seen_with(*waiting):
        slots = Slots(cells={"j/1": OnCell(waiting=list(waiting), waiting_count=len(waiting) + 7)})
        data = {SLOTS_KEY: slots.model_dump_json()}
        caches.put(caches.sources.claims.ledgers, "varroa-slots-a", {"namespace": "varroa-system"}, data=data)
        views = [View(caches.sources, viewer) for viewer in (ADMIN, tester)]
        return [view.signature() for view in views], [team_builds(view, "a", []) for view in views]

    before, _ = seen_with(queued(1, "deploy/test"))
    after, pages = seen_with(queued(1, "deploy/test"), queued(2))

    assert [([row.job for row in page["waiting"]], page["waiting_unlisted"]) for page in pages] == [
        (["deploy/test", "deploy/x"], 7),
        (["deploy/test"], 0),
    ]
    assert (before[0] != after[0], before[1] == after[1]) == (True, True)


@pytest.mark.parametrize(
    ("supports", "topic", "saw", "expected"),
    [
        ([], NoReport(True, "", ""), {}, ["FAIL", "FAIL"]),
        (["limits", "cancelInProgress"], {}, {"was_held": False, "was_stopped": False}, ["FAIL", "FAIL"]),
        (["limits", "cancelInProgress"], {}, {"was_held": False}, ["skip", "skip"]),
        (
            ["limits", "cancelInProgress"],
            NoReport(True, "", ""),
            {"was_held": True, "was_stopped": True},
            ["FAIL", "pass"],
        ),
    ],
)
def test_cell_verify_passes_only_what_it_has_seen(supports, topic, saw, expected):
    report = Report(now=0, started_at=0, busy=False, files={}, failures=[], supports=supports)
    steps = setting_steps(report, ProbeResult(id=1, done=True, **saw), topic)
    assert [step.result for step in steps] == expected


@pytest.mark.parametrize(
    ("supports", "saw", "expected"),
    [
        ([], ["token"], "FAIL"),
        (["plainLabels"], [], "skip"),
        (["plainLabels"], ["token"], "FAIL"),
        (["plainLabels"], ["token", "plainCloud"], "FAIL"),
        (["plainLabels"], ["token", "plainCloud", "plainLabel"], "pass"),
    ],
)
def test_cell_verify_passes_plain_labels_only_if_the_build_used_them(supports, saw, expected):
    report = Report(now=0, started_at=0, busy=False, files={}, failures=[], supports=supports)
    probe = ProbeResult(id=1, done=True, saw=dict.fromkeys(saw, "true"))
    assert plain_labels_step(report, probe).result == expected


def test_plain_labels_are_in_effect_only_if_they_are_set_and_supported():
    plain, able = (
        ONE.model_copy(update={"plain_labels": True}),
        dict.fromkeys(["j/1", "j/2"], ("plainLabels",)),
    )
    cases = [(plain, able), (plain, able | {"j/2": ["limits"]}), (ONE, able)]
    assert [effects(each, SEATS, cells)["plainLabels"].in_effect for each, cells in cases] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("status", "reason"), [("True", "Rehydrated"), ("False", "RecordUnreadable"), ("Unknown", "NoReport")]
)
@pytest.mark.parametrize(
    ("role", "fault"), [("active", None), ("active", "it fails"), ("standby", "it fails")]
)
def test_limits_are_in_effect_while_each_active_cell_takes_permits_whatever_else_fails(
    status, reason, role, fault
):
    conditions = [{"type": "Rehydrated", "status": status, "reason": reason, "message": "why"}]
    seats = [{"cell": "1", "namespace": "j", "role": "active"}, {"cell": "2", "namespace": "j", "role": role}]
    team = TeamStatus.read_back({"placement": seats, "conditions": conditions})
    able = {"supports": ["limits"]}
    cells = {"j/1": {"status": able}, "j/2": {"status": able | {"limitsFault": fault}}}
    found, fails = effects_for(ONE, team, cells)["concurrencyLimits"], bool(fault and role == "active")

    assert (found.in_effect, "no slot on j/2, and wait: it fails" in found.reason) == (not fails, fails)
