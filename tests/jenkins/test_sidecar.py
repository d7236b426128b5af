"""The files get from the objects in a cluster to the cell."""

import base64

from gitops.features.cells.objects import KEY_FILE
from tests.jenkins.stories import cell, give, tenant
from tests.support.jenkins import Sidecar
from tests.support.waiting import eventually


class Objects(dict):
    """As much of the API server as the sidecar uses, with one object for each file."""

    def list(self, plural, namespace, selector):
        assert (namespace, selector) == ("jenkins", "lts-1-config")
        is_secret = plural == "secrets"
        return [
            {
                "metadata": {"name": name},
                "data": {name: base64.b64encode(text.encode()) if is_secret else text},
            }
            for name, text in self.copy().items()
            if ("credentials" in name) == is_secret
        ]


def test_a_tenant_comes_and_goes_with_one_request_for_each_object(jenkins):
    objects, added = Objects(cell()), cell(tenant()).keys() - cell().keys()

    with Sidecar(jenkins, objects, "lts-1-config") as sidecar:
        objects.update(cell(tenant()))
        eventually(lambda: sidecar.posts == [200] * 2)
        assert added | {KEY_FILE} <= jenkins.loaded().files.keys()
        assert "payments/deploy" in jenkins.items

        for name in added:
            del objects[name]
        eventually(lambda: sidecar.posts == [200] * 4)
        assert not added & jenkins.loaded().files.keys()
        assert "payments/deploy" not in jenkins.items


def test_a_left_over_file_is_removed_only_on_a_fresh_request_that_names_it_as_it_is(jenkins):
    files = cell(tenant(), tenant("search"))
    report = give(jenkins, files)
    gone = {name: digest for name, digest in report.files.items() if "payments" in name}

    def removed(named, as_of):
        before = jenkins.files
        jenkins.report({"leftOver": {"asOf": as_of, "files": named}})
        return before.keys() - jenkins.files.keys()

    for as_of in (report.now - 60_000, report.now + 60_000):
        assert not removed(gone, as_of)
    assert not removed(dict.fromkeys(gone, "sha256-"), report.now)
    assert not removed({"jcasc-default-config.yaml": "jenkins", "../home/config.xml": None}, report.now)
    # The tenant has come back, and the sidecar has written its files since the controller looked.
    eventually(lambda: jenkins.report().now > report.now + 50)
    jenkins.put(files)
    assert not removed(gone, report.now)
    # A file has changed that Jenkins has yet to load.
    jenkins.put(cell(tenant(display_name="Back"), tenant("search"), token="token-2"))
    assert not removed(gone, jenkins.report().now)

    jenkins.put(files)
    assert removed(gone, jenkins.report().now) == gone.keys()
    assert not gone.keys() & jenkins.loaded().files.keys()
    assert (jenkins.clouds, "payments" in jenkins.items) == (["search"], False)
