from collections.abc import AsyncIterator, Mapping
from urllib.parse import quote

from gitops.forge.base import Comment, Forge, State, same
from gitops.forge.http import ForgeError

_LONGEST_DESCRIPTION = 255
_ENDED = {"success": State.SUCCESS, "failed": State.FAILURE, "canceled": State.FAILURE}


def _project(repository: str) -> str:
    return f"/projects/{quote(repository, safe='')}"


class GitLab(Forge):
    @staticmethod
    def headers(token: str) -> dict[str, str]:
        return {"PRIVATE-TOKEN": token}

    @staticmethod
    def is_authentic(headers: Mapping[str, str], body: bytes, secret: bytes) -> bool:
        return same(headers.get("x-gitlab-token", ""), secret)

    async def set_status(
        self, repository: str, commit: str, name: str, state: State, description: str
    ) -> None:
        status = {"name": name, "state": "failed" if state is State.FAILURE else state}
        status["description"] = description[:_LONGEST_DESCRIPTION]
        try:
            await self.http.call("POST", f"{_project(repository)}/statuses/{commit}", status)
        except ForgeError as error:
            # It refuses to go from pending to pending.
            if error.status != 400 or "Cannot transition status" not in str(error):
                raise

    async def checks(self, repository: str, commit: str) -> dict[str, State]:
        path = f"{_project(repository)}/repository/commits/{commit}/statuses?per_page=100"
        statuses = sorted([each async for each in self.http.items(path)], key=lambda each: each["id"])
        return {each["name"]: _ENDED.get(each["status"], State.PENDING) for each in statuses}

    async def publish_release(self, repository: str, tag: str, commit: str, notes: str) -> None:
        if not await self.http.find("GET", f"{_project(repository)}/releases/{tag}"):
            release = {"tag_name": tag, "ref": commit, "name": tag, "description": notes}
            await self.http.call("POST", f"{_project(repository)}/releases", release)

    async def put_secret(self, repository: str, name: str, value: str) -> None:
        # Only pipelines of protected branches and tags get a protected variable.
        path, variable = (
            f"{_project(repository)}/variables",
            {"value": value, "masked": True, "protected": True, "raw": True},
        )
        if await self.http.find("PUT", f"{path}/{name}", variable, secret=True) is None:
            await self.http.call("POST", path, {"key": name, **variable}, secret=True)

    async def delete_secret(self, repository: str, name: str) -> None:
        await self.http.find("DELETE", f"{_project(repository)}/variables/{name}")

    async def _comments(self, repository: str, number: int) -> AsyncIterator[Comment]:
        async for each in self.http.items(
            f"{_project(repository)}/merge_requests/{number}/notes?per_page=100"
        ):
            yield Comment(each["id"], each["author"]["id"], each["body"])

    async def _write_comment(self, repository: str, number: int, body: str, id_: int | None) -> None:
        method, suffix = ("POST", "") if id_ is None else ("PUT", f"/{id_}")
        await self.http.call(
            method, f"{_project(repository)}/merge_requests/{number}/notes{suffix}", {"body": body}
        )
