"""`install` and `connect` on a cluster that has an installation already."""

import json
from unittest.mock import AsyncMock

from gitops.model.names import HOME_NAMESPACE
from tests.cli.test_offline_commands import run
from tests.support.planes import control_plane


def test_an_upgrade_keeps_the_webhooks_port_and_helms_objects_are_left_to_helm(tmp_path, monkeypatch):
    monkeypatch.setattr("gitops.cli.setup.report_pods", AsyncMock())
    with control_plane(tmp_path) as plane:

        def cli(*arguments, code=0):
            result = run(*arguments, "--kubeconfig", plane.kubeconfig)
            assert result.exit_code == code, result.output
            return result.stderr

        def port_after(*flags):
            cli("install", *flags)
            live = plane.kubectl("get", "-n", HOME_NAMESPACE, "deployment/varroa-webhook", "-ojson")
            spec = json.loads(live.stdout)["spec"]["template"]["spec"]
            [port] = spec["containers"][0]["ports"]
            assert f":{port['containerPort']}" in spec["containers"][0]["args"]
            return port["containerPort"]

        def annotate(*names):
            assert plane.kubectl("annotate", *names, "meta.helm.sh/release-name=gitops").returncode == 0

        assert port_after("--webhook-port", "10250") == 10250
        assert port_after("--image", "varroa:2") == 10250
        assert port_after("--webhook-port", "8443") == 8443

        plane.kubectl("delete", "validatingwebhookconfiguration", "varroa-gitops")
        assert "Helm" not in cli("connect", "file:///repo")
        annotate("configrepo", "default")
        assert "Helm release gitops" in cli("connect", "file:///repo", "--ref", "next")

        # The CRDs outlive a release, and its ClusterRoles do not.
        annotate("crd", "teams.varroa.dev")
        cli("install", "--crds-only")
        annotate("clusterrole", "varroa-webhook")
        assert "Helm release gitops" in cli("install", "--crds-only", code=2)
