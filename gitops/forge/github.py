import base64
from collections.abc import AsyncIterator, Mapping

from gitops.forge.base import Checks, Comment, Forge, State, same, signature
from gitops.forge.github_runs import check_runs, worst
from gitops.forge.http import ForgeError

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

    async def checks(self, repository: str, commit: str) -> Checks:
        """Both kinds count: commit statuses, and the check runs of GitHub Actions and apps."""
        try:
            statuses = Checks(await self._statuses(repository, commit, "state"))
        except ForgeError as error:
            if error.status != 403:
                raise
            statuses = Checks({}, f"{error}; the token needs Commit statuses: read")
        runs = await check_runs(self.http, repository, commit)
        both = {name: worst(state, statuses.results.get(name, state)) for name, state in runs.results.items()}
        return Checks(
            statuses.results | both, "; ".join(filter(None, [statuses.unread, runs.unread])) or None
        )

    async def publish_release(self, repository: str, tag: str, commit: str, notes: str) -> None:
        if not await self.http.find("GET", f"/repos/{repository}/releases/tags/{tag}"):
            release = {"tag_name": tag, "target_commitish": commit, "name": tag, "body": notes}
            await self.http.call("POST", f"/repos/{repository}/releases", release)

    async def put_secret(self, repository: str, name: str, value: str) -> None:
        # Most controllers never seal a secret, and need not hold this in memory.
        from nacl.public import PublicKey, SealedBox  # noqa: PLC0415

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
