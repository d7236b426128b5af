"""An apply is read as YAML, which does not read all of JSON as JSON does."""

import json

from tests.support.repos import CELL, team, tenant

CHARACTERS = "🚀 𠮷田 é \x7f \x80 \x85 \x9f \xa0 \u2028 \u2029 \ufeff \ufffd \U0010ffff \\ud83d \t \n \"'<#:"


def test_any_text_that_passes_check_reaches_the_cluster_unchanged(platform):
    variables = {CHARACTERS: "\x00\x1b\ufffe\uffff", "k" * 1100: '":', "<<": "*a"}
    spec = {"inputs": [{"gitSource": {"path": "bundles/payments"}}], "variables": variables}
    metadata = {"name": "payments", "namespace": "team-payments"}
    composed = {"apiVersion": "varroa.dev/v1alpha1", "kind": "ComposedBundle", "metadata": metadata}
    text = json.dumps(composed | {"spec": spec}).replace('"kkk', '? "kkk')
    rocket = team("rocket", displayName=CHARACTERS, members=["𠮷田"])
    platform.push(CELL, tenant(), {"composed/payments.yaml": text, "teams/🚀.yaml": rocket})
    assert platform.config_repo().is_ready, platform.config_repo().message
    assert platform.team("rocket")["spec"]["displayName"] == CHARACTERS
    assert platform.seen("rolebindings", "team-rocket/team-rocket")["subjects"][-1]["name"] == "𠮷田"
    assert platform.seen("composedbundles", "team-payments/payments")["spec"]["variables"] == variables

    platform.cli("env", "start", "feat/🚀", "--team", "rocket")
    [environment] = platform.api.list("environments")
    assert environment["spec"]["displayName"] == "feat/🚀"
