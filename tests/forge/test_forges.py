import asyncio
import contextlib
import hashlib
import hmac
import time

import pytest

from gitops.forge.base import State
from gitops.forge.connect import FORGES, connect_forge, usual_api_url
from gitops.forge.http import ForgeError
from gitops.model.git_urls import parse_git_url
from tests.cli.test_offline_commands import run
from tests.support.forges import TOKEN, GitHubDouble, GitLabDouble
from tests.support.repos import GitRepo, team, write_files

REPO, COMMIT = "acme/config", "a" * 40


@pytest.fixture(params=[GitHubDouble, GitLabDouble])
def double(request):
    with contextlib.closing(request.param()) as server:
        yield server


def call(double, method, *arguments, token=TOKEN):
    async def connected():
        async with connect_forge(double.kind, double.url, token) as forge:
            return await getattr(forge, method)(REPO, *arguments)

    return asyncio.run(connected())


def test_one_comment_is_kept_up_to_date_on_any_page_and_an_impostors_is_left(double):
    for body in ("first", "<!-- m -->\nposing as the plan", "third", "quoting <!-- m -->"):
        double.add_comment(body, author=99)
    for text in ("one", "two", "two"):
        call(double, "keep_comment", 5, "<!-- m -->", text)
    assert [each["body"] for each in double.comments][1::3] == [
        "<!-- m -->\nposing as the plan",
        "<!-- m -->\ntwo",
    ]
    assert sum(not request.startswith("GET") for request in double.requests) == 2


def test_plan_finds_its_pull_request_from_the_cis_variables(double, tmp_path):
    repo = GitRepo(tmp_path)
    repo.commit({"a.yaml": team("a")})
    double.knows_user = False
    env = (
        dict.fromkeys(["GITEA_ACTIONS", "GITHUB_ACTIONS", "GITLAB_CI", "CHANGE_ID", "VARROA_FORGE_TOKEN"])
        | {
            "github": {
                "GITHUB_ACTIONS": "true",
                "GITHUB_API_URL": double.url,
                "GITHUB_REPOSITORY": REPO,
                "GITHUB_REF": "refs/pull/5/merge",
                "GITHUB_TOKEN": TOKEN,
            },
            "gitlab": {
                "GITLAB_CI": "true",
                "CI_API_V4_URL": double.url,
                "CI_PROJECT_PATH": REPO,
                "CI_MERGE_REQUEST_IID": "5",
                "GITLAB_TOKEN": TOKEN,
            },
        }[double.kind]
    )
    for text, code, words in [(team("b", roleRef="x"), 1, "plan: failed"), (team("b"), 0, "1 added")]:
        write_files(tmp_path, {"b.yaml": text})
        assert run("plan", tmp_path, "--base", "HEAD", "--comment", **env).exit_code == code
        [comment] = double.comments
        assert words in comment["body"]
    refused = run("plan", tmp_path, "--base", "HEAD", "--comment", **env | {"VARROA_FORGE_TOKEN": "wrong"})
    assert (refused.exit_code, "401: Bad credentials" in refused.stderr, "1 added" in refused.stdout) == (
        2,
        True,
        True,
    )


def test_the_latest_status_of_each_name_counts(double):
    for name, state in [
        ("a", State.FAILURE),
        ("b", State.SUCCESS),
        ("c", State.PENDING),
        ("c", State.PENDING),
        ("a", State.SUCCESS),
        ("b", State.FAILURE),
    ]:
        call(double, "set_status", COMMIT, name, state, "words " * 100)
    assert call(double, "checks", COMMIT) == {"a": "success", "b": "failure", "c": "pending"}


def test_githubs_check_runs_count_too_and_the_worst_of_one_name_wins():
    runs = [
        ("a", "completed", "success"),
        ("b", "in_progress", None),
        ("c", "completed", "timed_out"),
        ("c", "completed", "success"),
    ]
    with contextlib.closing(GitHubDouble()) as double:
        double.check_runs = [dict(zip(("name", "status", "conclusion"), each, strict=True)) for each in runs]
        assert call(double, "checks", COMMIT) == {"a": "success", "b": "pending", "c": "failure"}


def test_releases_and_secrets_can_be_written_twice(double):
    for value in ("first-value", "second-value"):
        call(double, "publish_release", "3.aaaa", COMMIT, "notes")
        call(double, "put_secret", "NAME", value)
    assert (double.releases["3.aaaa"]["commit"], double.secrets) == (COMMIT, {"NAME": "second-value"})
    for _ in range(2):
        call(double, "delete_secret", "NAME")
    assert double.secrets == {}


def test_a_passing_failure_is_retried_but_a_comment_is_never_posted_twice(double):
    double.interruptions = [(502, {}, None), (429, {"Retry-After": "0"}, {})]
    assert call(double, "checks", COMMIT) == {}
    double.interruptions = [(200, {}, {"id": 7}), (200, {}, []), (502, {}, None)]
    with pytest.raises(ForgeError, match="502"):
        call(double, "keep_comment", 5, "m", "text")
    assert sum(request.startswith("POST") for request in double.requests) == 1


def test_an_answer_of_another_shape_is_an_error_of_the_forge(double):
    double.interruptions = [(200, {}, None)]
    with pytest.raises(ForgeError, match="does not answer as the API"):
        call(double, "keep_comment", 5, "m", "text")


def test_no_request_is_sent_while_the_rate_limit_is_used_up(double, monkeypatch):
    monkeypatch.setattr("gitops.forge.http._limited_until", {})
    status, prefix = (403, "x-ratelimit") if double.kind == "github" else (429, "RateLimit")
    double.interruptions = [
        (status, {f"{prefix}-remaining": "0", f"{prefix}-reset": str(int(time.time()) + 3600)}, {})
    ]
    for _ in range(2):
        with pytest.raises(ForgeError, match="rate limit"):
            call(double, "checks", COMMIT)
    assert len(double.requests) == 1


def test_an_error_repeats_neither_the_token_nor_a_secret_and_a_redirect_is_not_followed(double):
    for answer, arguments in [
        ((400, {}, {"message": f"bad {TOKEN}"}), ("checks", COMMIT)),
        ((301, {"Location": f"{double.url}/user"}, None), ("checks", COMMIT)),
        ((400, {}, {"message": "hunter2 is invalid"}), ("put_secret", "NAME", "hunter2")),
    ]:
        sealed = (double.kind, arguments[0]) == ("github", "put_secret")
        double.interruptions = [(200, {}, GitHubDouble.public_key)] * sealed + [answer]
        with pytest.raises(ForgeError, match=str(answer[0])) as raised:
            call(double, *arguments)
        assert (TOKEN in str(raised.value), "hunter2" in str(raised.value)) == (False, False)


@pytest.mark.parametrize("kind", FORGES)
def test_a_hook_needs_that_forges_own_proof(kind):
    digest = hmac.new(b"secret", b"body", hashlib.sha256).hexdigest()
    proofs = {
        "github": {"x-hub-signature-256": f"sha256={digest}"},
        "gitea": {"x-gitea-signature": digest},
        "gitlab": {"x-gitlab-token": "secret"},
    }
    is_authentic = FORGES[kind].is_authentic
    assert [other for other, headers in proofs.items() if is_authentic(headers, b"body", b"secret")] == [kind]
    assert not is_authentic(proofs[kind], b"body", b"another")
    assert not is_authentic(dict.fromkeys(proofs[kind], "é"), b"body", b"secret")
    assert is_authentic(proofs[kind], b"tampered", b"secret") == (kind == "gitlab")


@pytest.mark.parametrize(
    ("kind", "url", "api"),
    [
        ("github", "git@github.com:acme/config.git", "https://api.github.com"),
        ("github", "https://git.example.com/acme/config", "https://git.example.com/api/v3"),
        ("gitlab", "ssh://git@git.example.com:2222/acme/config.git", "https://git.example.com/api/v4"),
        ("gitea", "https://git.example.com:3000/acme/config.git", "https://git.example.com:3000/api/v1"),
    ],
)
def test_the_api_and_the_repository_follow_from_the_git_url(kind, url, api):
    assert (usual_api_url(kind, parse_git_url(url)), parse_git_url(url).repository) == (api, REPO)
