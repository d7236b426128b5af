"""The files get from the objects in a cluster to the cell."""

import base64

from gitops.features.cells.objects import KEY_FILE
from tests.jenkins.stories import cell, tenant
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
