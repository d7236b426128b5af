"""What a tenant's input may cost. Work is counted in calls, so that the machine's speed plays no part."""

import base64
import cProfile
import difflib
import random
import tracemalloc

import pytest

from gitops.core import bundle_files
from gitops.core.bundle_files import Shelf
from gitops.core.bundles import compose
from gitops.core.codes import Code
from gitops.core.content import Content, Entry
from gitops.core.diagnostics import Diagnostic, did_you_mean
from gitops.core.pod_templates import Tenant, lift
from gitops.model import limits
from gitops.model.composed_bundle import ComposedBundle
from gitops.model.snapshot import Snapshot
from tests.support.repos import CELL, Offline, jenkins, shared_cloud, template, tenant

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


def shelf_of(files):
    return Shelf(Snapshot({path: text.encode() for path, text in files.items()}))


def composed(files, inputs=(FOLDER,), shelf=None):
    bundle = ComposedBundle.model_validate({"spec": {"inputs": list(inputs)}})
    return compose(bundle, shelf or shelf_of(files), {})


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


def test_jobs_past_the_cap_on_findings_are_still_judged():
    jobs = f"[{keys(1500)}, {{name: bad}}, {{name: good, repoURL: 'https://example.com/a'}}]"
    content = composed({"b/bundle.yaml": "jobs: [f.yaml]", "b/f.yaml": jobs})
    assert ([job.name for job in content.jobs], len(content.findings)) == (["good"], 1001)


def test_ignored_keys_are_named_up_to_the_cap():
    [entry] = composed({"b/jenkins.yaml": keys(3000)}).findings
    assert entry.message.endswith(" and 2000 more")


def test_label_collisions_stop_at_the_cap():
    labels = [f"l{index}" for index in range(1500)]
    first = tenant("a", [template("t", label=" ".join(f"b-{label}" for label in labels))])
    result = Offline(CELL, first, tenant("a-b", [template("t", label=" ".join(labels))]))
    assert result.codes.count("LabelCollision") == 2 * 1001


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
