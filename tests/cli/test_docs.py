"""The manual's links, its YAML, and its commands that need no cluster."""

import ast
import json
import re
import textwrap
from pkgutil import resolve_name

import jsonschema
import pytest
import yaml

from gitops.proxies import proxy_for
from gitops.repo.patches import merge
from gitops.source.folder import read_folder
from tests.cli.test_offline_commands import run
from tests.support.manual import CANNOT_RUN, PAGES, RUN_ELSEWHERE, SAMPLES, Shell, sample, samples
from tests.support.repos import FIXTURES, ROOT, GitRepo, Offline, jenkins, template, write_files

DEMO, STARTER = (dict(read_folder(FIXTURES / name).files) for name in ("platform", "starter"))
OVERLAYS = {
    "overlays/production/overlay.yaml": sample("overlays.md", "# overlays/staging").text.replace(
        "staging", "production"
    )
}

# The folder in which a sample runs, if it is not the demo repo.
FOLDERS = {
    ("README.md", "$ varroa-gitops check"): {
        f"repo-fixtures/platform/{path}": data for path, data in DEMO.items()
    },
    ("cell-setup.md", "varroa-gitops cell values"): STARTER
    | {"cells/lts-1.yaml": sample("cell-setup.md", "apiVersion").text},
    ("config-repo.md", "varroa-gitops check --bundle"): {
        "jenkins/jenkins.yaml": jenkins([template("go", "${registry}/go:1")])
    },
    ("migration.md", "varroa-gitops import ../fleet"): DEMO
    | {f"../fleet/{name}.yaml": sample("migration.md", "jenkins:").text for name in ("shop", "blog")},
    ("overlays.md", "varroa-gitops images"): DEMO | OVERLAYS,
    ("pull-requests.md", "varroa-gitops add team search"): STARTER,
}

# A list in a bundle is told by a key that only its entries have.
LISTS = {
    "jenkinsfile": "catalog/pipeline-templates/go-test.yaml",
    "defaultVersion": "bundles/payments/libraries.yaml",
    "repoURL": "bundles/payments/jobs.yaml",
}


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page_and_the_architecture_every_package():
    listed = re.findall(r"\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text().partition("## Manual")[2])
    assert sorted(listed) == [page.name for page in PAGES if page.parent.name == "docs"]

    table = (ROOT / "docs/architecture.md").read_text().partition("| Package |")[2].partition("\n\n")[0]
    packages = {each.parent.name for each in ROOT.glob("gitops/*/__init__.py")}
    assert set(re.findall(r"`gitops/(\w+)`", table)) == packages
    assert {each.parent.name for each in ROOT.glob("gitops/features/*/__init__.py")} <= set(
        re.findall(r"`(\w+)`", table)
    )


def test_no_sample_is_left_out():
    fences = sum(len(re.findall(r"(?m)^[ >]*(```|~~~)", page.read_text())) for page in PAGES)
    assert fences == 2 * len(SAMPLES)
    kinds = ("offline", "cluster", "yaml", "elsewhere", "parsed", "text", "mermaid")
    assert [str(each) for each in SAMPLES if each.kind not in kinds] == []
    assert {each.language for each in SAMPLES if each.page == "tutorial.md"} == {"console", "text"}
    # Text is output or a drawing, and no place for a command or a manifest.
    hidden = re.compile(r"^(\$ )?(varroa-gitops|kubectl|helm|git|make|apiVersion:) (?!->)", re.MULTILINE)
    assert [str(each) for each in samples("text") if hidden.search(each.text)] == []


def test_the_lists_name_samples_and_tests_that_exist():
    keys = [*RUN_ELSEWHERE, *CANNOT_RUN, *FOLDERS]
    assert [key for key in keys if not any(each.has_key(key) for each in SAMPLES)] == []
    for (page, _), test in RUN_ELSEWHERE.items():
        file, name = test.split("::")
        source = (ROOT / "tests" / file).read_text()
        assert (f"def {name}" in source, page in source) == (True, True), test


def shell_in(tmp_path, files, **env):
    repo = GitRepo(tmp_path / "repo")
    repo.commit(files)
    return repo, Shell(repo.folder, tmp_path, **env)


@pytest.mark.parametrize("example", samples("offline"), ids=str)
def test_an_offline_command_does_what_is_shown(example, tmp_path):
    _, shell = shell_in(tmp_path, example.entry_in(FOLDERS) or DEMO)
    shell.run(example.text)


@pytest.mark.parametrize("example", sorted((ROOT / "docs/examples").iterdir()), ids=lambda path: path.name)
def test_the_commands_of_a_workflow_pass_on_a_pull_request(example, tmp_path):
    """Without `--comment`, which needs the forge. tests/forge has that."""
    repo, shell = shell_in(tmp_path, STARTER, CHANGE_TARGET="main")
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    shell.env["CI_MERGE_REQUEST_DIFF_BASE_SHA"] = repo.git("rev-parse", "HEAD")
    repo.commit({"bundles/payments/variables.yaml": "go_version: '1.99'"})
    commands = re.findall(r"varroa-gitops (?:check|plan)[^'|\n]*", example.read_text())
    assert len(commands) > 1
    shell.run("\n".join(each.partition(" --comment")[0].strip() for each in commands))


def assert_chart_takes(values):
    chart = ROOT / "manifests/chart"
    defaults = yaml.safe_load((chart / "values.yaml").read_text())
    jsonschema.validate(merge(defaults, values), json.loads((chart / "values.schema.json").read_text()))


@pytest.mark.parametrize("example", samples("yaml"), ids=str)
def test_yaml_is_valid_as_what_it_is(example):
    first = next(yaml.safe_load_all(example.text))
    path = named[1] if (named := re.match(r"# (\S+\.yaml)\n", example.text)) else None
    if isinstance(first, list):
        path = path or next(path for key, path in LISTS.items() if key in first[0])
    if path == "values.yaml":
        assert_chart_takes(first)
    elif path:
        result = Offline(DEMO, {path: example.text})
        assert (path in DEMO, result.errors) == (True, [])
        # The demo's own policy warns of some images.
        assert {each.code for each in result.diagnostics if each.file == path} <= {"PolicyViolation"}
    else:
        assert first["apiVersion"] == "varroa.dev/v1alpha1"
        inputs = {path: data for path, data in DEMO.items() if path.startswith(("bundles/", "catalog/"))}
        assert Offline(inputs, {"example.yaml": example.text}).errors == []


@pytest.mark.parametrize("example", samples("parsed"), ids=str)
def test_what_cannot_run_parses_and_names_what_exists(example):
    imports = [each for each in ast.parse(example.text).body if isinstance(each, ast.ImportFrom)]
    assert all(
        resolve_name(f"{each.module}:{name.name}")
        for each in imports
        if "banners" not in each.module
        for name in each.names
    )


def test_the_helm_command_for_a_cell_is_the_one_that_its_values_start_with(tmp_path):
    write_files(tmp_path, FOLDERS["cell-setup.md", "varroa-gitops cell values"])
    printed = run("cell", "values", "lts-1", "--repo", tmp_path).stdout
    assert printed.startswith(f"# {sample('cell-setup.md', 'helm upgrade').text}")


def test_the_proxy_variables_exempt_the_cluster_and_not_the_forge(monkeypatch):
    variables = dict(line.split("=") for line in sample("connecting.md", "HTTPS_PROXY=").text.splitlines())
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    hosts = ("10.96.0.1", "lts-1.jenkins.svc", "git.example.com")
    assert [proxy_for(f"https://{host}") for host in hosts] == [None, None, variables["HTTPS_PROXY"]]


def test_the_steps_from_warn_to_enforce_work_on_the_demo_repo():
    warn, exemptions = (sample("guardrails.md", start).text for start in ("apiVersion", "exemptions:"))

    path = re.search(r"`(policies/\S+)`", (ROOT / "docs/guardrails.md").read_text())[1]
    assert path not in DEMO

    def violations(files):
        found = Offline(DEMO, files).diagnostics
        return sorted({(each.team, each.severity) for each in found if each.code == "PolicyViolation"})

    assert violations({}) == [("payments", "warning")]
    assert violations({path: warn}) == [("payments", "warning"), ("release", "warning")]
    enforcing = (warn + textwrap.indent(exemptions, "  ")).replace("mode: warn", "mode: enforce")
    # The warning is from the demo's own policy.
    assert violations({path: enforcing}) == [("payments", "warning"), ("release", "error")]
