from pydantic.json_schema import models_json_schema

from gitops import __version__
from gitops.cluster.team_states import STATES
from gitops.dashboard.api_requests import ClaimRequest, StartRequest
from gitops.dashboard.shapes import (
    ClaimRow,
    FolderTree,
    PipelineTemplateRow,
    PipelineTemplates,
    Status,
    TeamHome,
    TeamPage,
)
from gitops.model.base import Json, Model

_ANSWERS: tuple[type[Model], ...] = (
    Status,
    TeamPage,
    TeamHome,
    FolderTree,
    ClaimRow,
    PipelineTemplateRow,
    PipelineTemplates,
)


def openapi() -> Json:
    models = [(model, "serialization") for model in _ANSWERS]
    models += [(ClaimRequest, "validation"), (StartRequest, "validation")]
    _, schemas = models_json_schema(models, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]

    def get(summary: str, model: str, *parameters: Json) -> Json:
        content = {"application/json": {"schema": {"$ref": f"#/components/schemas/{model}"}}}
        responses = {
            "200": {"description": summary, "content": content},
            "401": {"description": "No valid identity."},
        }
        if model == "TeamHome":
            responses["404"] = {"description": "There is no such Team, or the caller may not see it."}
        return {"get": {"summary": summary, "parameters": list(parameters), "responses": responses}}

    def query(name: str, description: str, **schema: object) -> Json:
        return {
            "name": name,
            "in": "query",
            "description": description,
            "schema": {"type": "string"} | schema,
        }

    filters = (
        query("q", "Part of a name, namespace, subject or agent label."),
        query("state", "Only Teams in this state.", enum=STATES),
        query("cell", "Only the tenants of this Cell, as namespace/name."),
        query("page", "From 1. A page has 50 Teams.", type="integer"),
    )
    name = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "varroa-gitops", "version": __version__},
        "security": [{"token": []}],
        "paths": {
            "/api/v1/status": get("Whether git and the cluster agree.", "Status"),
            "/api/v1/teams": get("The Teams that the caller may see, trouble first.", "TeamPage", *filters),
            "/api/v1/teams/{name}": get("One Team in full.", "TeamHome", name),
            "/api/v1/clouds": get("The folders, with their shared clouds and cells.", "FolderTree"),
            **_build_paths(name),
        },
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _build_paths(name: Json) -> Json:
    def json(model: str) -> Json:
        return {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{model}"}}}}

    def call(summary: str, answers: dict[int, Json], body: str | None = None) -> Json:
        responses = {str(status): {"description": summary} | answer for status, answer in answers.items()}
        responses["default"] = {"description": "A refusal, with the reason in `error`."}
        return {"summary": summary, "responses": responses} | ({"requestBody": json(body)} if body else {})

    row, by_id = json("ClaimRow"), {"parameters": [name | {"name": "id"}]}
    one = by_id | {"get": call("How it stands.", {200: row}), "delete": call("Give it up.", {204: {}})}
    beat = call("Keep the claim.", {200: row, 202: row | {"description": "It is still waiting."}})
    templates, by_name = "/api/v1/pipeline-templates", {"parameters": [name]}
    return {
        "/api/v1/claims": {"post": call("Ask for slots and locks, as an agent.", {201: row}, "ClaimRequest")},
        "/api/v1/claims/{id}": one,
        "/api/v1/claims/{id}/heartbeat": by_id | {"post": beat},
        "/api/v1/starts": {"post": call("Start a job when its limits allow.", {201: row}, "StartRequest")},
        "/api/v1/starts/{id}": one,
        templates: {"get": call("The agent's tenant's and the fleet's.", {200: json("PipelineTemplates")})},
        f"{templates}/{{name}}": by_name | {"get": call("One of them.", {200: json("PipelineTemplateRow")})},
        f"{templates}/{{name}}/jenkinsfile": by_name
        | {"get": call("Its text.", {200: {"content": {"text/plain": {}}}})},
    }
