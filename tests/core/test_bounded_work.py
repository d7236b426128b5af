"""What a tenant's input may cost. Work is counted in calls, so that the machine's speed plays no part."""

import base64
import cProfile
import difflib
import random
import tracemalloc

import pytest

from gitops.bundles import files as bundle_files
from gitops.bundles.compose import compose
from gitops.bundles.content import Content, Entry
from gitops.bundles.files import FileTree
from gitops.bundles.pod_templates import Tenant, lift
from gitops.model import limits
from gitops.model.codes import Code
from gitops.model.composed_bundle import ComposedBundle
from gitops.model.diagnostics import Diagnostic, did_you_mean
from gitops.model.snapshot import Snapshot
from tests.support.repos import CELL, Offline, dump, jenkins, lifted, shared_cloud, template, tenant

FOLDER = {"gitSource": {"path": "b"}}
TWO_MEGABYTES = f"# {'x' * 2_000_000}\n" + jenkins([])


def calls(function, *arguments):
    with cProfile.Profile() as profile:
        function(*arguments)
    return sum(entry.callcount for entry in profile.getstats())


def peak_bytes(function, *arguments):
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def tree_of(files):
    return FileTree(Snapshot({path: text.encode() for path, text in files.items()}))


def composed(files, inputs=(FOLDER,), tree=None):
    bundle = ComposedBundle.model_validate({"spec": {"inputs": list(inputs)}})
    return compose(bundle, tree or tree_of(files), {})


def lift_of(templates):
    return lift([Entry(file="f", field="t", value=each) for each in templates], Tenant("a", "a"))


def keys(number, value="1"):
    return "{" + ", ".join(f"key{index}: {value}" for index in range(number)) + "}"


def noise(size, seed=0):
    return base64.b64encode(random.Random(seed).randbytes(size)).decode()


@pytest.fixture
def parsed(monkeypatch):
    """The path of each bundle file that is parsed."""
    paths, read = [], bundle_files.read_yaml
    monkeypatch.setattr(
        bundle_files, "read_yaml", lambda path, *rest: paths.append(path) or read(path, *rest)
    )
    return paths


@pytest.fixture
def searches(monkeypatch):
    """For each search for a hint, how many choices it compared."""
    sizes, search = [], difflib.get_close_matches

    def counted(word, choices, **options):
        sizes.extend([len(choices)] if choices else [])
        return search(word, choices, **options)

    monkeypatch.setattr(difflib, "get_close_matches", counted)
    return sizes


SHAPES = {
    "each from all": lambda i, n: (f"t{i}", " ".join(f"t{j}" for j in range(n))),
    "each from itself": lambda i, n: (f"t{i}", f"t{i}"),
    "one name, each from itself": lambda i, n: ("t", "t"),
    "a chain that ends in many loops": lambda i, n: (f"t{min(i, n // 2)}", f"t{min(i + 1, n // 2)}"),
    "pairs": lambda i, n: (f"t{i}", f"t{i ^ 1}"),
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_loops_of_inheritance_cost_as_much_as_their_text(shape):
    def calls_per_name(size):
        pairs = [shape(index, size) for index in range(size)]
        work = calls(lift_of, [{"name": name, "inheritFrom": parents} for name, parents in pairs])
        return work / sum(len(parents.split()) for _, parents in pairs)

    assert calls_per_name(120) < 1.2 * calls_per_name(30)


def test_dangling_parents_are_reported_up_to_the_cap_and_every_template_is_kept():
    missing = " ".join(f"m{index}" for index in range(100))
    result = lift_of([{"name": f"t{index}", "inheritFrom": missing} for index in range(100)])
    assert (len(result.templates), len(result.diagnostics)) == (100, 1001)
    assert "only the first 1,000 findings" in result.diagnostics[-1].message


def test_a_fault_that_stops_jenkins_is_found_behind_any_number_of_unknown_keys(searches):
    result = lift_of([{"name": "a", **{f"key{index}": "x" for index in range(1500)}, "containers": [{}]}])
    assert (result.templates, searches) == ([], [])
    assert "has no image" in result.diagnostics[0].message


@pytest.mark.parametrize(
    ("key", "text", "most"),
    [
        ("jobs", f"[{keys(3000)}]", 1001),
        ("pipelineTemplates", keys(3000), 1001),
        ("variables", keys(3000, "[]"), 101),
    ],
    ids=["jobs", "pipeline templates", "variables"],
)
def test_findings_stop_at_the_cap(key, text, most, searches):
    content = composed({"b/bundle.yaml": f"{key}: [f.yaml]", "b/f.yaml": text})
    found = [*content.faults, *content.findings]
    assert len(found) == most >= len(searches)
    assert (found[-1].file, found[-1].is_error) == ("b/f.yaml", True)
    assert "the rest start here" in found[-1].message


def test_jobs_past_the_cap_on_findings_are_still_judged():
    jobs = f"[{keys(1500)}, {{name: bad}}, {{name: good, repoURL: 'https://example.com/a'}}]"
    content = composed({"b/bundle.yaml": "jobs: [f.yaml]", "b/f.yaml": jobs})
    assert ([job.name for job in content.jobs], len(content.findings)) == (["good"], 1001)


def test_unknown_keys_of_an_index_stop_at_the_cap(searches):
    assert len(composed({"b/bundle.yaml": keys(3000)}).faults) == len(searches) == 101


def test_ignored_keys_are_named_up_to_the_cap():
    [entry] = composed({"b/jenkins.yaml": keys(3000)}).findings
    assert entry.message.endswith(" and 2000 more")


def test_label_collisions_stop_at_the_cap():
    labels = [f"l{index}" for index in range(1500)]
    first = tenant("a", [template("t", label=" ".join(f"b-{label}" for label in labels))])
    result = Offline(CELL, first, tenant("a-b", [template("t", label=" ".join(labels))]))
    assert result.codes.count("LabelCollision") == 2 * 1001


def test_lines_are_sorted_out_once_however_many_clouds_a_file_has():
    def work(clouds):
        text = dump({"jenkins": {"clouds": [{"kubernetes": {"templates": [{"name": "a"}]}}] * clouds}})
        return calls(composed, {"b/jenkins.yaml": text})

    work(1)
    assert work(400) < 4.4 * work(100)


@pytest.mark.parametrize(
    ("files", "inputs", "read"),
    [
        ({"b/bundle.yaml": dump({"jcasc": ["f.yaml"] * 200}), "b/f.yaml": TWO_MEGABYTES}, [FOLDER], 1),
        ({"b/jenkins.yaml": TWO_MEGABYTES}, [FOLDER] * 100, 0),
        ({"catalog/jcasc/f.yaml": TWO_MEGABYTES}, [{"itemRef": {"name": "f"}}] * 100, 0),
        ({"b/bundle.yaml": f"description: {'x' * 4_000_000}"}, [FOLDER] * 100, 5),
    ],
    ids=["one file", "one folder", "one item", "one index"],
)
def test_naming_a_large_file_again_and_again_is_refused_before_it_is_parsed(files, inputs, read, parsed):
    tree = tree_of(files)
    [fault] = composed(files, inputs, tree).faults
    assert (fault.code, fault.field, len(parsed)) == ("LimitExceeded", "spec.inputs", read)
    assert fault.message == f"the bundle is past the limit of 20 MiB of files, at {[*files][-1]}"
    assert tree.reads.files.keys() == files.keys()


def test_what_aliases_stand_for_counts_over_the_whole_bundle(parsed):
    text = f"a: &a {keys(900)}\nb: [{'*a, ' * 100}]"
    [fault] = composed({"b/bundle.yaml": dump({"jcasc": ["f.yaml"] * 200}), "b/f.yaml": text}).faults
    assert "1,000,000 values" in fault.message
    assert parsed.count("b/f.yaml") == 1


def test_too_many_files_are_refused_before_one_is_looked_for(searches):
    [fault] = composed({"b/bundle.yaml": f"jcasc: [{'missing.yaml, ' * 3000}]"}).faults
    assert (fault.message, searches) == ("the bundle is past the limit of 200 files, at b/bundle.yaml", [])


@pytest.mark.parametrize(
    "inputs",
    [[FOLDER], [{"gitSource": {"path": "bb"}}] * 50, [{"itemRef": {"name": "items"}}] * 50],
    ids=["files", "folders", "items"],
)
def test_only_the_first_missing_inputs_get_a_search_of_the_repository(inputs, searches):
    files = {"b/bundle.yaml": dump({"jcasc": ["bundles.yaml"] * 50}), "catalog/jcasc/item.yaml": ""}
    assert (len(composed(files, inputs).faults), len(searches)) == (50, 10)


def test_a_hint_compares_few_of_many_choices_and_finds_the_closest(searches):
    choices = [f"bundles/team-{index}/jenkins.yaml" for index in range(3000)]
    assert did_you_mean("bundels/team-1234/jenkins.yaml", choices) == f'did you mean "{choices[1234]}"?'
    assert searches == [64]


@pytest.mark.parametrize(
    "spec",
    [
        {"templates": [template("a", label="-" * 20_000)]},
        {
            "templates": [{"name": f"t{index}"} for index in range(100)],
            "inject": {"env": {f"V{index}": "x" * 4000 for index in range(50)}},
        },
    ],
    ids=["a long label", "much to inject"],
)
def test_a_shared_cloud_is_judged_without_multiplying_its_text(spec):
    Offline(CELL)
    assert peak_bytes(Offline, {"cloud.yaml": shared_cloud("big", **spec)}) < 15 * limits.MIB


def test_any_faults_can_be_stored():
    faults = [
        Diagnostic(Code.BUNDLE_INVALID, *[noise(6000, seed + part) for part in range(4)])
        for seed in range(0, 800, 4)
    ]
    content = Content(faults=faults)
    assert len(content.pack()) <= limits.OBJECT_BYTES
    assert Content.unpack(content.pack()) == content
    assert len(content.faults[0].to_notice().model_dump_json()) < 3000


def test_content_that_just_fits_keeps_its_templates_beside_new_faults():
    entry = Entry(file="f", field="t", value={"name": "a", "yaml": noise(1_020_000)}, lines={"": 5})
    last = Content(entries=[entry])
    assert len(last.pack()) <= limits.OBJECT_BYTES
    content = last.with_faults([Diagnostic(Code.BUNDLE_INVALID, noise(400, seed)) for seed in range(1, 100)])
    assert len(content.pack()) <= limits.OBJECT_BYTES
    assert (content.meaning, content.faults[0].message) == (last.meaning, noise(400, 1))


def test_a_key_of_a_megabyte_does_not_make_the_content_too_large_to_store():
    result = lifted([], {"bundles/payments/bundle.yaml": f"? {noise(1_500_000)}\n: 1"})
    assert result.only("UnknownField").file == "bundles/payments/bundle.yaml"
    assert len(result.preview.facts.content("team-payments/payments").pack()) < 2000


def test_files_that_do_not_parse_count_only_as_far_as_they_were_read():
    broken = {f"b/{index}.yaml": f"# {'x' * 300_000}\na: [" for index in range(5)}
    index = dump({"jcasc": [path.removeprefix("b/") for path in broken] + ["good.yaml"]})
    content = composed(broken | {"b/bundle.yaml": index, "b/good.yaml": jenkins([template("go")])})
    assert (content.faults, len(content.findings), len(content.entries)) == ([], 5, 1)


def test_what_was_read_of_a_file_that_does_not_parse_counts(parsed):
    text = f"a: &a {keys(900)}\nb: [{'*a, ' * 100}"
    [fault] = composed({"b/bundle.yaml": dump({"jcasc": ["f.yaml"] * 200}), "b/f.yaml": text}).faults
    assert ("1,000,000 values" in fault.message, parsed.count("b/f.yaml")) == (True, 1)


def test_a_file_that_is_listed_again_is_parsed_once_and_used_each_time(parsed):
    content = composed(
        {"b/bundle.yaml": dump({"jcasc": ["f.yaml"] * 3}), "b/f.yaml": jenkins([template("a")])}
    )
    assert (parsed.count("b/f.yaml"), len(content.entries)) == (1, 3)


def test_distinct_files_are_parsed_only_until_the_limit_on_values(parsed):
    files = {f"b/{index}.yaml": f"a: &a {keys(900)}\nb: [{'*a, ' * 100}]" for index in range(200)}
    index = dump({"jcasc": [path.removeprefix("b/") for path in files]})
    [fault] = composed(files | {"b/bundle.yaml": index}).faults
    assert (fault.message.endswith("values in its files, at b/10.yaml"), len(parsed)) == (True, 12)
