"""Whose turn it is, and which builds a retention round takes."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from gitops.features.builds.claims import Claim, next_to_run
from gitops.features.builds.expiry import Allowance, Run
from gitops.model.team import Pipelines

LIMITS = [{"name": "deploys", "jobs": ["deploy/*"], "max": 1}, {"name": "all", "jobs": ["**"], "max": 3}]
POLICIES = {"a": Pipelines.model_validate({"concurrencyLimits": LIMITS})}.get


def line(*asked):
    return {
        f"{n:02}": Claim(id="", team="a", caller="a", job=job, locks=locks, since=f"{n:02}")
        for n, (job, *locks) in enumerate(asked)
    }


def test_every_matching_limit_applies_and_a_waiter_holds_nothing():
    waiters = line(["deploy/x"], ["deploy/y", "a/db"], ["test", "a/db"], ["test"], ["test"])
    assert next_to_run({}, waiters, POLICIES) == ["00", "02", "03"]


def test_nobody_starts_while_the_teams_limits_are_not_known():
    assert next_to_run({}, line(["test"]), {}.get) == []


@given(
    st.lists(st.sampled_from([["deploy/x"], ["deploy/y", "a/db"], ["test"], ["test", "a/db"]]), max_size=20),
    st.data(),
)
def test_in_any_order_of_endings_no_limit_is_passed_and_equals_start_oldest_first(asked, data):
    waiters, holders, order = line(*asked), {}, []
    while waiters or holders:
        for key in next_to_run(holders, waiters, POLICIES):
            holders[key] = waiters.pop(key)
            order.append(key)
        assert 1 <= len(holders) <= 3
        assert sum(each.job != "test" for each in holders.values()) <= 1
        assert sum(len(each.locks) for each in holders.values()) <= 1
        del holders[data.draw(st.sampled_from(sorted(holders)))]
    for kind in asked:
        same = [key for key in order if asked[int(key)] == kind]
        assert same == sorted(same)


def test_a_round_takes_the_oldest_thousand_of_a_job_and_ten_thousand_in_all():
    runs = [Run(job * 2000 + n, n, "cell", "a", f"job-{job}") for job in range(12) for n in range(1100)]
    allowance, taken = Allowance(), []
    for run in filter(allowance.covers, sorted(runs)):
        allowance.spend(run)
        taken.append(run)
    assert Counter(run.job for run in taken) == {f"job-{job}": 1000 for job in range(10)}
    assert (taken, max(run.number for run in taken)) == (sorted(taken), 999)
