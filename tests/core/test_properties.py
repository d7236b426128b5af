"""Seeded, so a failure repeats."""

import json
import os
import re
import subprocess
import sys

import yaml
from hypothesis import given
from hypothesis import strategies as st

from gitops.bundles.content import Content
from gitops.bundles.template_schema import TEMPLATE
from gitops.model.constraints import xml_can_hold
from gitops.model.crds import crd
from gitops.model.globs import glob
from gitops.rules.kinds import KINDS
from gitops.yaml.writer import write_yaml
from tests.support.repos import CELL, FIXTURES, Offline, bundle, dump, lifted, pipelines, team, tenant

PIECES = [
    "${",
    "}",
    "^",
    "$",
    "{",
    "a",
    "b",
    "v",
    "default",
    " ",
    "\n",
    "'",
    '"',
    "\\",
    ":",
    "/",
    "${v}",
    "${w}",
    "é",
]
texts = st.lists(st.sampled_from(PIECES), max_size=5).map("".join) | st.text(max_size=6)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.dates() | st.binary(max_size=4) | texts
WORDS = [
    "name",
    "label",
    "jenkins",
    "clouds",
    "kubernetes",
    "templates",
    "jcasc",
    "jobs",
    "repoURL",
    "kind",
    "items",
]
keys = st.sampled_from([*WORDS, *TEMPLATE.shapes, "image", "envVar"]) | scalars
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=10,
)
templates = st.lists(
    st.builds(lambda rest, name: rest | {"name": name}, st.dictionaries(keys, values, max_size=3), texts)
    | values,
    max_size=3,
)

EVERY_ROLE = (
    CELL
    | tenant()
    | {
        "composed/payments.yaml": bundle(
            "payments", {"gitSource": {"path": "bundles/payments"}}, {"itemRef": {"name": "x"}}
        ),
        "bundles/payments/bundle.yaml": "jcasc: [jenkins.yaml]\nvariables: [variables.yaml]\njobs: [jobs.yaml]",
        "bundles/payments/variables.yaml": "{}",
        "bundles/payments/jobs.yaml": "[]",
        "catalog/pod-templates/x.yaml": "[]",
    }
)


def shaped_like(schema):
    """Mostly what the schema says, with any value at all here and there."""
    if "properties" in schema:
        fitting = st.fixed_dictionaries(
            {}, optional={k: shaped_like(v) for k, v in schema["properties"].items()}
        )
    elif "items" in schema:
        fitting = st.lists(shaped_like(schema["items"]), max_size=2)
    else:
        fitting = {"integer": st.integers(), "boolean": st.booleans()}.get(schema["type"], texts)
    return st.one_of(fitting, fitting.map(lambda same: same), values)


SPECS = {
    name: shaped_like(crd(kind)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"])
    for name, kind in KINDS.items()
}


def assert_reportable(result):
    json.dumps(json.loads(result.as_json()), allow_nan=False)
    for diagnostic in result.diagnostics:
        assert diagnostic.file
        assert diagnostic.line >= 1
        assert diagnostic.advice.isprintable()
    for content in result.preview.facts.contents.values():
        assert Content.unpack(content.pack()).digest == content.digest


@given(st.sampled_from(sorted(EVERY_ROLE)), values)
def test_the_core_never_raises_on_any_yaml_value_in_any_file(path, value):
    assert_reportable(Offline(EVERY_ROLE, {path: yaml.safe_dump(value, sort_keys=False)}))


@given(
    st.sampled_from(sorted(EVERY_ROLE)),
    st.binary(max_size=30) | st.text("-:[]{},&*!|>'\"%@`#?<\\ \n\tau0", max_size=30),
)
def test_the_core_never_raises_on_any_bytes(path, data):
    assert_reportable(Offline(EVERY_ROLE, {path: data}))


@given(st.sampled_from(sorted(KINDS)), st.data())
def test_the_core_never_raises_on_any_spec(kind, data):
    metadata = {"name": "default", "namespace": "jenkins"}
    body = {
        "apiVersion": "varroa.dev/v1alpha1",
        "kind": kind,
        "metadata": metadata,
        "spec": data.draw(SPECS[kind]),
    }
    assert_reportable(Offline(EVERY_ROLE, {"new.yaml": dump(body)}))


@given(templates, texts, texts)
def test_no_tenants_variable_syntax_reaches_a_cell(entries, v, w):
    files = {
        "teams/payments.yaml": team(
            "payments",
            displayName="".join(filter(xml_can_hold, v)),
            pipelines=pipelines("payments", composedBundleRef={"name": "payments"}),
        ),
        "bundles/payments/variables.yaml": dump({"v": v, "w": w}),
        "bundles/payments/jobs.yaml": dump(
            [{"name": "j", "repoURL": "https://h/r", "branch": v, "credentialsId": w}]
        ),
        "catalog/pod-templates/x.yaml": dump(entries),
    }
    result = Offline(EVERY_ROLE, files)
    assert_reportable(result)
    assert "${" not in json.dumps(result.jcasc())
    for each in result.templates():
        assert all(
            token.startswith(("payments-", "varroa-tenant-payments")) for token in each["label"].split()
        )


@given(texts)
def test_any_text_is_written_so_that_it_reads_back(text):
    assert yaml.safe_load(write_yaml({text: [text]})) == {text: [text]}


def test_a_plain_variable_does_reach_the_cell_resolved():
    result = lifted([{"name": "a", "yaml": "${v}"}], {"bundles/payments/variables.yaml": "v: $HOME"})
    assert result.templates()[0]["yaml"] == "$HOME"


def test_the_output_is_the_same_under_any_hash_seed():
    def render(folder, seed):
        command = [sys.executable, "-m", "gitops", "render", FIXTURES / folder]
        result = subprocess.run(
            command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, text=True
        )
        assert "warning[" in result.stderr or "error[" in result.stderr
        return result.stdout, result.stderr

    for folder in ("platform", "broken/many-faults"):
        assert len({render(folder, seed) for seed in ("0", "1", "4242")}) == 1


globs, paths = st.text("ab/*?", max_size=7), st.text("ab/", max_size=8)


def reference(pattern, path):
    wildcards = {"*": "[^/]*", "?": "[^/]"}
    parts = (
        ".*" if token.startswith("**") else wildcards.get(token, token)
        for token in re.findall(r"\*+|.", pattern)
    )
    return re.fullmatch("".join(parts), path) is not None


@given(globs, st.lists(paths, min_size=20, max_size=20))
def test_the_glob_matcher_agrees_with_a_plain_reference(pattern, candidates):
    assert [glob(pattern).matches(path) for path in candidates] == [
        reference(pattern, path) for path in candidates
    ]


@given(globs, globs, st.lists(paths, min_size=20, max_size=20))
def test_a_glob_that_covers_another_matches_all_that_it_does(wide, narrow, candidates):
    assert glob(wide).covers(glob(wide))
    if glob(wide).covers(glob(narrow)):
        assert all(reference(wide, path) for path in candidates if reference(narrow, path))


def test_globs_are_anchored_case_sensitive_and_have_no_classes():
    assert glob("release/**").matches("release/a/b")
    assert glob("[a]\\").matches("[a]\\")
    for pattern, path in [
        ("release/**", "release"),
        ("pr-*", "pr-1/x"),
        ("pr-*", "PR-1"),
        ("r", "pr"),
        ("a?b", "a/b"),
        ("[a]", "a"),
    ]:
        assert not glob(pattern).matches(path)
