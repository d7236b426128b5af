"""The tenants and jobs that these tests tell of."""

import json

import yaml

from gitops.features.cells.jcasc import tenant_key
from gitops.features.cells.runtime_data import as_json, write_file
from tests.support import repos
from tests.support.jenkins import cell_files
from tests.support.waiting import eventually

DEPLOY = {"name": "deploy", "repoURL": "https://git.example.com/deploy", "branch": "main"}
API = {"name": "apps/api", "repoURL": "https://git.example.com/api"}
NIGHTLY = "properties([pipelineTriggers([cron('@daily')]), parameters([booleanParam(name: 'DRY')])])"


def tenant(name="payments", jobs=(DEPLOY,), templates=None, display_name=None, **pipelines):
    spec = {"pipelines": repos.pipelines(name, composedBundleRef={"name": name}, **pipelines)}
    return repos.tenant(name, templates) | {
        f"teams/{name}.yaml": repos.team(
            name, **spec, **({"displayName": display_name} if display_name else {})
        ),
        f"bundles/{name}/bundle.yaml": "jcasc: [jenkins.yaml]\njobs: [jobs.yaml]",
        f"bundles/{name}/jobs.yaml": repos.dump(list(jobs)),
    }


def cell(*parts, **options):
    """The files of a cell whose repo has those parts."""
    return cell_files(repos.Offline(repos.CELL, *parts), **options)


def edited(files, team="payments", role=None, change=None, **folder):
    """With what `check` would not let through, or what only a cluster decides. `change` gets the JCasC document."""
    document = yaml.safe_load(files[tenant_key(team)])
    data = {
        name.removeprefix("varroa."): text for name, text in document.pop("jobs")[0]["providedEnv"].items()
    }
    data[f"tenant.{team}"] = as_json(json.loads(data[f"tenant.{team}"]) | folder)
    data[f"role.{team}"] = role or data[f"role.{team}"]
    if change:
        change(document)
    return files | {tenant_key(team): write_file(tenant_key(team), document, data)}


def secret_text(id_, secret="hunter2", description=""):
    return {"id": id_, "kind": "secretText", "description": description, "secret": secret}


def give(jenkins, files):
    """Loads files with which nothing is wrong."""
    report = jenkins.load(files, by_hand=True)
    assert report.failures == []
    return report


def failures(report):
    return {(failure.team, failure.item): failure.message for failure in report.failures}


def start(jenkins, job, jenkinsfile):
    """Starts a build of a job like DEPLOY, and returns once it has read its Jenkinsfile."""
    number = len(jenkins.builds(job)) + 1
    jenkins.push(DEPLOY["repoURL"], {"main": jenkinsfile})
    assert jenkins.trigger(job)
    eventually(lambda: [build for build in jenkins.builds(job) if build["number"] == number and build["log"]])
    return number


def run(jenkins, job, jenkinsfile="echo 'hello'"):
    return jenkins.finished(job, start(jenkins, job, jenkinsfile))


def agent_of(jenkins, build):
    """The pod or the runner that the build ran on."""
    assert build["result"] == "SUCCESS", build["log"]
    name = [line.removeprefix("Running on ") for line in build["log"] if line.startswith("Running on ")][-1]
    return next(agent for agent in jenkins.seen("pods") + jenkins.agents if agent["name"] == name)


def why_waiting(jenkins, job, words):
    """Waits until the queue gives a reason with those words for the job."""
    return eventually(
        lambda: [i["why"] for i in jenkins.queue if i["job"] == job and words in (i["why"] or "")]
    )[0]


def rest(jenkins):
    """Waits until nothing is queued, scanning or building."""

    def is_quiet():
        return not jenkins.queue and not any(
            item.get("scanning") or any(not build["result"] for build in item.get("builds", []))
            for item in jenkins.items.values()
        )

    # A scan that ends between the two questions may have queued a build.
    eventually(lambda: is_quiet() and is_quiet())


def named(jenkins, prefix):
    """The one item whose name begins so, less what is inside it."""
    [name] = [name for name in jenkins.items if name.startswith(prefix) and "/" not in name[len(prefix) :]]
    return name


def age(jenkins, item, key, days):
    """Moves a time in the runtime's record of an item into the past."""
    file = jenkins.home / "jobs" / item.replace("/", "/jobs/") / "varroa.json"
    record = json.loads(file.read_text())
    file.write_text(json.dumps(record | {key: record[key] - days * 86_400_000}))
