from pydantic.json_schema import models_json_schema

from gitops import __version__
from gitops.cluster.team_states import STATES
from gitops.dashboard.shapes import Status, TeamHome, TeamPage
from gitops.model.base import Json


def openapi() -> Json:
    models = [(model, "serialization") for model in (Status, TeamPage, TeamHome)]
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
        },
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
