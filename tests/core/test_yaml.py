import codecs
import tracemalloc

import pytest
import yaml
from ruamel.yaml import YAML

from gitops.model.globs import glob
from gitops.yaml.reader import read_yaml
from gitops.yaml.scalars import KUBECTL
from gitops.yaml.writer import most_bytes, write_yaml
from tests.support.repos import CELL, Offline, dump, lifted, pipelines, team, template, tenant
from tests.support.scalars import AS_KUBECTL_READS


@pytest.mark.parametrize(("text", "value"), AS_KUBECTL_READS.items())
def test_manifests_are_read_as_kubectl_reads_them(text, value):
    [document] = read_yaml("f", f"key: {text}".encode(), KUBECTL).documents
    assert repr(document.value["key"]) == repr(value)


@pytest.mark.parametrize(
    "text",
    [
        "0440",
        "0755",
        "1:30",
        "1.10",
        "0.5",
        "on",
        "no",
        "y",
        "2024-01-15",
        "1e3",
        "12e45678",
        "0o440",
        "08",
        "=",
        "1_000",
        "True",
        ".inf",
    ],
)
def test_a_bundle_scalar_that_a_parser_might_retype_is_written_quoted(text):
    result = lifted(f"- name: a\n  containers:\n    - image: i\n      resourceLimitCpu: {text}")
    assert f'resourceLimitCpu: "{text}"\n' in result.jcasc_text()


def test_decimal_integers_and_booleans_are_written_back_as_they_are():
    text = lifted(
        "- {name: a, idleMinutes: 10, instanceCap: -1, hostNetwork: false, runAsUser: '10'}"
    ).jcasc_text()
    for line in ("idleMinutes: 10", "instanceCap: -1", "hostNetwork: false", 'runAsUser: "10"'):
        assert f" {line}\n" in text


def test_an_unquoted_colon_in_a_flow_map_is_read_as_kubectl_and_jenkins_read_it():
    [result] = lifted("- {name: a, containers: [{name: go, image: golang:1.22}]}").templates()
    assert result["containers"][0]["image"] == "golang:1.22"


@pytest.mark.parametrize(
    "text",
    [
        "a\n b\n",
        " a\nb",
        "a \nb\n\n",
        "a\u2028b",
        "a\x85b",
        "a: b",
        "a #b",
        "<<",
        "~",
        "",
        "é\U0001f41d",
        "\t",
        "a\r\nb",
    ],
)
def test_text_survives_both_kinds_of_parser(text):
    written = lifted([{"name": "a", "nodeSelector": text}]).jcasc_text()
    for parsed in (yaml.safe_load(written), YAML(typ="safe", pure=True).load(written)):
        assert parsed["jenkins"]["clouds"][0]["kubernetes"]["templates"][1]["nodeSelector"] == text


def test_no_text_is_written_longer_than_its_bound():
    for character in map(chr, [*range(0x100), 0x2028, 0xFEFF, 0x1F600]):
        document = {"key": character * 1000}
        assert len(write_yaml(document).encode()) <= most_bytes(document), repr(character)


SAVED_AS = {
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "UTF-16 from PowerShell": lambda text: (
        codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le")
    ),
    "UTF-16 big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "a trailing ---": lambda text: f"{text}---\n",
    "a trailing ...": lambda text: f"{text}...\n",
    "no last line end": lambda text: text.rstrip("\n"),
}
CLEAN = CELL | tenant(templates="- name: café\n  yaml: |\n    spec:\n      x: y\n- name: default")


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them_give_the_clean_files_result(form):
    saved = {path: SAVED_AS[form](text) for path, text in CLEAN.items()}
    assert Offline(saved).as_json() == Offline(CLEAN).as_json()


def test_paths_as_people_name_them_give_the_clean_paths_result():
    def renamed(text):
        return text.replace("bundles/payments", "bundles/équipe de paie")

    saved = {renamed(path).replace(".yaml", ".YAML"): renamed(text) for path, text in CLEAN.items()}
    assert Offline(saved).objects == Offline(CLEAN).objects


def alias_bomb():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 10)]
    return "\n".join(["l0: &l0 x", *levels])


HOSTILE = {
    "an alias bomb": (alias_bomb(), "100,000 values"),
    "a long string aliased often": (f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 1000}]", "5 MiB"),
    "10,000 flow levels": ("[" * 10_000 + "]" * 10_000, "40 levels"),
    "10,000 block levels": ("- " * 10_000 + "x", "40 levels"),
    "nesting through aliases": (
        "\n".join(["a0: &a0 x", *(f"a{n}: &a{n} [*a{n - 1}]" for n in range(1, 99))]),
        "40 levels",
    ),
}


@pytest.mark.parametrize("path", ["teams/other.yaml", "bundles/payments/jenkins.yaml"])
@pytest.mark.parametrize("case", HOSTILE)
def test_hostile_yaml_is_refused_by_a_named_limit_in_little_memory(case, path):
    text, limit = HOSTILE[case]
    tracemalloc.start()
    [fault] = lifted([], {path: text}).diagnostics
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (fault.severity, fault.file) == ("error", path)
    assert limit in fault.message
    assert peak < 50 * 1024 * 1024


def test_a_file_of_too_many_values_is_refused():
    assert "250,000 values" in Offline({"a.yaml": "[" + "a," * 300_000 + "]"}).only("LimitExceeded").message


def test_a_variable_cannot_multiply_a_bundle_past_its_limit():
    variables = {"bundles/payments/variables.yaml": dump({"v": "x" * 1_000_000})}
    assert (
        "4 MiB" in lifted([{"name": "a", "yaml": "${v}" * 100_000}], variables).only("LimitExceeded").message
    )


def test_a_glob_of_200_stars_gets_an_answer():
    stars = "*a" * 200
    assert not glob(f"{stars}b").matches("a" * 5000)
    rules = [{"job": f"{stars}{n}", "runs": "1d"} for n in range(64)]
    assert (
        Offline(CELL, {"t.yaml": team("a", pipelines=pipelines("a", retention={"jobs": rules}))}).codes == []
    )


def test_one_tenants_output_past_1_mib_refuses_that_tenant_alone_and_bytes_are_counted():
    fits, too_large = ([template("big", schedulerName=char * 600_000)] for char in "eé")
    assert lifted(fits).codes == []
    result = lifted(too_large, tenant("search"))
    assert (result.only("OutputTooLarge").team, result.only("OutputTooLarge").severity) == (
        "payments",
        "error",
    )
    assert [each["metadata"]["name"] for each in result.of_kind("ConfigMap")] == [
        "varroa-tenant-search.lts-1",
        "varroa-cell-lts-1",
    ]
