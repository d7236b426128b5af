import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitops.features.environments.naming import slug
from gitops.model.constraints import DNS_LABEL
from tests.support.repos import Offline, environment, environment_template, settings, team

TEAM = {"payments.yaml": team("payments")}


def namespaces(result):
    return sorted(result.preview.facts.namespace_records.by_namespace)


@given(st.sets(st.text(max_size=100) | st.text("aA-/_", min_size=60, max_size=70), min_size=2, max_size=10))
def test_any_names_become_valid_and_distinct(names):
    for length in (24, 63):
        slugs = {slug(name, length) for name in names}
        assert len(slugs) == len(names)
        assert all(DNS_LABEL.accepts(each) and len(each) <= length for each in slugs)


def test_the_built_in_template_gives_a_name_that_depends_on_the_environments_identity_alone():
    plain = Offline(TEAM, {"e.yaml": environment("review-42")})
    assert namespaces(plain) == ["payments-review-42-sjtfg"]
    assert namespaces(Offline(TEAM, {"moved.yaml": environment("review-42", ttl="1h")})) == namespaces(plain)
    assert namespaces(Offline(TEAM, {"e.yaml": environment("review-42", state="stopped")})) == []
    [binding] = [each for each in plain.of_kind("RoleBinding") if each["roleRef"]["name"] == "admin"]
    assert [each["kind"] for each in binding["subjects"]] == ["ServiceAccount", "Group"]


def test_variables_are_filled_in_once_and_made_fit_for_where_they_stand():
    spec = {"name": "${project.path}-${project.id}", "labels": {"path": "${project.path}"}}
    spec["annotations"] = {"about": "${team} ${environment.name} ${project.name} ${project.url}"}
    project = {"id": "7", "path": "acme/shop", "name": "${team}"}
    files = {
        "t.yaml": environment_template("default", namespace=spec),
        "e.yaml": environment("a", project=project, displayName="A/b"),
    }
    metadata = Offline(TEAM, files).of_kind("Namespace")[1]["metadata"]
    assert (metadata["name"][:12], metadata["labels"]["path"][:10]) == ("acme-shop-7-", "acme-shop-")
    assert metadata["annotations"]["about"] == "payments A/b ${team} "
    assert metadata["labels"]["pod-security.kubernetes.io/enforce"] == "baseline"


@pytest.mark.parametrize(
    ("spec", "code", "field"),
    [
        ({"namespace": {"name": "${enviroment.slug}"}}, "UnknownVariable", "spec.namespace.name"),
        ({"namespace": {"name": "${random(0)}"}}, "UnknownVariable", "spec.namespace.name"),
        ({"namespace": {"annotations": {"a": "${team"}}}, "UnknownVariable", "spec.namespace.annotations.a"),
        (
            {"namespace": {"labels": {"varroa.dev/team-name": "x"}}},
            "NameReserved",
            "spec.namespace.labels.varroa.dev/team-name",
        ),
        (
            {"namespace": {"labels": {"pod-security.kubernetes.io/enforce": "privileged"}}},
            "InvalidValue",
            "spec.namespace.labels.pod-security.kubernetes.io/enforce",
        ),
        ({"resourceQuota": {"hard": {"pod": "1"}}}, "InvalidValue", "spec.resourceQuota.hard.pod"),
        ({"resourceQuota": {"hard": {"memory": "1GB"}}}, "InvalidValue", "spec.resourceQuota.hard.memory"),
        ({"registryAccess": {"enabled": True}}, "FieldRequired", "spec.registryAccess.secretRef"),
        ({"role": "cluster-admin"}, "UnknownRole", "spec.role"),
    ],
)
def test_a_bad_template_is_an_error(spec, code, field):
    assert Offline({"t.yaml": environment_template("t", **spec)}).errors == [(code, field)]


@pytest.mark.parametrize(
    ("template", "spec", "code"),
    [
        ({"teams": ["search-*"]}, {}, "TemplateUnusable"),
        ({}, {"template": "absent"}, "TemplateUnusable"),
        ({}, {"team": "search"}, "NamespaceNotListed"),
        ({}, {"url": "javascript:alert(1)"}, "InvalidValue"),
        ({"namespace": {"name": "p-${project.id}"}}, {}, "FieldRequired"),
        ({"namespace": {"name": "kube-${team}"}}, {}, "NamespaceProtected"),
        ({"namespace": {"name": "team-${team}"}}, {}, "NamespaceClaimed"),
    ],
)
def test_an_environment_that_may_not_start_is_an_error_and_renders_nothing(template, spec, code):
    result = Offline(
        TEAM, {"t.yaml": environment_template("default", **template), "e.yaml": environment("a", **spec)}
    )
    assert (result.codes, result.diagnostics[0].file, namespaces(result)) == ([code], "e.yaml", [])


def test_two_teams_cannot_share_a_namespace_and_the_cap_holds_offline():
    files = {
        "t.yaml": environment_template("default", namespace={"name": "shared"}),
        "s.yaml": team("search"),
    }
    files |= {f"{name}.yaml": environment(name) for name in "abc"} | {
        "d.yaml": environment("d", "team-search")
    }
    result = Offline(TEAM, files, {"settings.yaml": settings(maxEnvironments=2)})
    assert [(each.file, each.code) for each in result.diagnostics] == [
        ("c.yaml", "TooManyEnvironments"),
        ("d.yaml", "NamespaceClaimed"),
    ]
