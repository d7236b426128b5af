import base64
from collections.abc import AsyncIterator, Mapping

from nacl.public import PublicKey, SealedBox

from gitops.forge.base import Comment, Forge, State, same, signature

LONGEST_DESCRIPTION = 140


class GitHub(Forge):
    page_size = "per_page=100"

    @staticmethod
    def headers(token: str) -> dict[str, str]:
        return {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }

    @staticmethod
    def is_authentic(headers: Mapping[str, str], body: bytes, secret: bytes) -> bool:
        return same(headers.get("x-hub-signature-256", ""), f"sha256={signature(body, secret)}")

    async def set_status(
        self, repository: str, commit: str, name: str, state: State, description: str
    ) -> None:
        status = {"context": name, "state": state, "description": description[:LONGEST_DESCRIPTION]}
        await self.http.call("POST", f"/repos/{repository}/statuses/{commit}", status)

    async def checks(self, repository: str, commit: str) -> dict[str, State]:
        """Both kinds count: commit statuses, and the check runs of GitHub Actions and apps."""
        results = await self._statuses(repository, commit, "state")
        path = f"/repos/{repository}/commits/{commit}/check-runs?filter=latest&{self.page_size}"
        async for run in self.http.items(path, "check_runs"):
            # GitHub's own branch protection counts these three as passed.
            passed = run["conclusion"] in ("success", "neutral", "skipped")
            state = (
                State.PENDING if run["status"] != "completed" else State.SUCCESS if passed else State.FAILURE
            )
            # Two workflows may each have a job of one name, and then both have to pass.
            results[run["name"]] = max(state, results.get(run["name"], state), key=list(State).index)
        return results

    async def publish_release(self, repository: str, tag: str, commit: str, notes: str) -> None:
        if not await self.http.find("GET", f"/repos/{repository}/releases/tags/{tag}"):
            release = {"tag_name": tag, "target_commitish": commit, "name": tag, "body": notes}
            await self.http.call("POST", f"/repos/{repository}/releases", release)

    async def put_secret(self, repository: str, name: str, value: str) -> None:
        key = await self.http.call("GET", f"/repos/{repository}/actions/secrets/public-key")
        sealed = SealedBox(PublicKey(base64.b64decode(key["key"]))).encrypt(value.encode())
        body = {"encrypted_value": base64.b64encode(sealed).decode(), "key_id": key["key_id"]}
        await self.http.call("PUT", f"/repos/{repository}/actions/secrets/{name}", body, secret=True)

    async def delete_secret(self, repository: str, name: str) -> None:
        await self.http.find("DELETE", f"/repos/{repository}/actions/secrets/{name}")

    async def _statuses(self, repository: str, commit: str, field: str) -> dict[str, State]:
        path = f"/repos/{repository}/commits/{commit}/statuses?{self.page_size}"
        statuses = sorted([each async for each in self.http.items(path)], key=lambda each: each["id"])
        known = {"success": State.SUCCESS, "pending": State.PENDING}
        return {each["context"]: known.get(each[field], State.FAILURE) for each in statuses}

    async def _comments(self, repository: str, number: int) -> AsyncIterator[Comment]:
        async for each in self.http.items(f"/repos/{repository}/issues/{number}/comments?{self.page_size}"):
            yield Comment(each["id"], (each.get("user") or {}).get("id", 0), each.get("body") or "")

    async def _write_comment(self, repository: str, number: int, body: str, id_: int | None) -> None:
        method, path = ("POST", f"{number}/comments") if id_ is None else ("PATCH", f"comments/{id_}")
        await self.http.call(method, f"/repos/{repository}/issues/{path}", {"body": body})
