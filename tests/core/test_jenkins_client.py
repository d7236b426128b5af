"""What the client makes of Jenkins's answers to an action."""

import asyncio

import pytest

from gitops.jenkins.client import JenkinsError, NotSent, connect
from tests.support.jenkins_double import CREDENTIALS, JenkinsDouble

JOB = "payments/app/fix%2Fé x"
LOGIN = (302, "/ci/securityRealm/commenceLogin?from=/job/payments/job/app/job/fix%252F%C3%A9%20x/")


@pytest.fixture
def jenkins():
    double = JenkinsDouble()
    double.job(JOB).add()
    yield double
    double.close()


def call(double, action, *arguments):
    async def run():
        async with connect(double.url, **CREDENTIALS) as client:
            return await getattr(client, action)(JOB, *arguments)

    return asyncio.run(run())


def test_a_build_is_deleted(jenkins):
    call(jenkins, "delete_build", 1)
    assert jenkins.deleted == [f"{JOB}#1"]


def test_a_delete_that_jenkins_offers_to_try_again_has_failed(jenkins):
    jenkins.job(JOB).undeletable.add(1)
    with pytest.raises(JenkinsError, match="did not delete") as caught:
        call(jenkins, "delete_build", 1)
    assert caught.value.status == 200


def test_a_redirect_to_a_login_page_is_no_delete(jenkins):
    jenkins.before_answer = lambda request: LOGIN
    with pytest.raises(JenkinsError, match="did not delete"):
        call(jenkins, "delete_build", 1)


def test_a_start_gives_its_queue_item_even_when_it_joins_a_waiting_one(jenkins):
    assert call(jenkins, "start", None) == 1
    jenkins.before_answer = lambda request: (303, "/ci/queue/item/1/")
    assert call(jenkins, "start", {}) == 1


def test_a_start_that_the_queue_turns_down_is_known_to_have_failed(jenkins):
    jenkins.job(JOB).is_vetoed = True
    with pytest.raises(JenkinsError, match="did not queue") as caught:
        call(jenkins, "start", None)
    assert (caught.value.status, caught.value.may_pass, jenkins.queue) == (302, False, {})


def test_a_start_whose_answer_names_no_queue_item_stays_in_doubt(jenkins):
    jenkins.before_answer = lambda request: 201
    assert call(jenkins, "start", None) is None


def test_only_a_start_that_found_no_connection_is_known_not_to_have_been_sent(jenkins):
    jenkins.before_answer = lambda request: 1 / 0
    with pytest.raises(JenkinsError, match="cannot reach") as caught:
        call(jenkins, "start", None)
    assert not isinstance(caught.value, NotSent)
    jenkins.close()
    with pytest.raises(NotSent):
        call(jenkins, "start", None)
