import pytest

from tests.jenkins.stories import API, DEPLOY, cell
from tests.support.jenkins import StandIn, chart_file


def _push_jenkinsfiles(jenkins):
    for job in (DEPLOY, API):
        jenkins.push(job["repoURL"], {"main": "echo 'hello'"})


@pytest.fixture(scope="package")
def _shared(tmp_path_factory):
    with StandIn(tmp_path_factory.mktemp("jenkins")) as jenkins:
        jenkins.put(cell())
        assert jenkins.start() is None
        jenkins.loaded()
        yield jenkins


@pytest.fixture
def jenkins(_shared):
    """A running cell with no tenant. Afterwards Jenkins must have had no error to log."""
    _push_jenkinsfiles(_shared)
    logged = len(_shared.log)
    yield _shared
    print(_shared.log[logged:][-8000:])
    errors = _shared.seen("errors")
    _shared.load(cell() | chart_file(), by_hand=True)
    _shared.command("wipe")
    _shared.forget()
    assert errors == []


@pytest.fixture
def stopped(tmp_path):
    """A cell of its own, which has never been started."""
    with StandIn(tmp_path) as jenkins:
        _push_jenkinsfiles(jenkins)
        yield jenkins
        print(jenkins.log[-8000:])
