import json

import pytest

from tests.support.repos import CELL, Offline, bundle, dump, settings, tenant

FILE = "catalog/pipeline-templates/build.yaml"
USING = (
    CELL
    | tenant()
    | {
        "composed/payments.yaml": bundle(
            "payments", {"itemRef": {"name": "build", "variables": {"tag": "v1"}}}
        )
    }
)
SCM = {"repoURL": "https://git.example.com/ci.git"}


def test_a_template_reaches_the_cell_with_its_folder_in_a_file_that_jcasc_does_not_load():
    result = Offline(USING, {FILE: dump({"name": "build", "jenkinsfile": "${tag} ${readFile:/x}"})})
    data = result.object("ConfigMap", "varroa-tenant-payments.lts-1")["data"]
    assert json.loads(data["varroa-tenant-payments.pipeline-templates.json"]) == [
        {"folder": "payments", "name": "build", "jenkinsfile": "v1 ${readFile:/x}"}
    ]
    assert (result.codes, "readFile" in result.jcasc_text()) == ([], False)


def test_a_bundle_can_list_a_file_of_its_own_templates():
    templates = [
        {"name": "a", "scmDefinition": SCM},
        {"name": "b", "jenkinsfile": "x"},
        {"name": "a", "jenkinsfile": "y"},
    ]
    files = {
        "bundles/payments/bundle.yaml": "pipelineTemplates: [p.yaml]",
        "bundles/payments/p.yaml": dump(templates),
    }
    result = Offline(CELL, tenant(), files)
    assert [each.name for each in result.preview.assessments["payments"].pipeline_templates] == ["a", "b"]
    assert result.errors == [("PipelineTemplateSkipped", "[2].name")]


@pytest.mark.parametrize(
    ("template", "field"),
    [
        ({"jenkinsfile": "x"}, "name"),
        ({"name": "a"}, None),
        ({"name": "a", "jenkinsfile": "x", "scmDefinition": SCM}, None),
        ({"name": "a", "jenkinsfile": ["x"]}, "jenkinsfile"),
        ({"name": "a", "jenkinsfile": "x", "folder": "search"}, "folder"),
        ({"name": "a", "scmDefinition": {}}, "scmDefinition.repoURL"),
        (
            {"name": "a", "scmDefinition": {"repoURL": "https://u:hunter2@example.com/x.git"}},
            "scmDefinition.repoURL",
        ),
        ("text", None),
    ],
)
def test_a_malformed_template_is_an_error_for_a_tenant_and_for_the_fleet(template, field):
    for users in (USING, {"s.yaml": settings(pipelineTemplates=["build"])}):
        result = Offline(users, {FILE: dump(template)})
        assert (result.errors, result.diagnostics[0].file) == ([("PipelineTemplateSkipped", field)], FILE)
        assert "hunter2" not in result.as_json()


def test_a_fleet_template_that_is_not_in_the_catalog_is_reported_at_its_line():
    files = {
        "s.yaml": settings(pipelineTemplates=["biuld"]),
        FILE: dump({"name": "build", "jenkinsfile": "x"}),
    }
    fault = Offline(files).only("BundleInputNotFound")
    assert (fault.place, fault.field, fault.hint) == (
        "s.yaml:7",
        "spec.pipelineTemplates[0]",
        'did you mean "build"?',
    )
