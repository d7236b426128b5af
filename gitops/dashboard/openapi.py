"""The OpenAPI description, derived from the routes."""

from collections.abc import Iterable

from pydantic.json_schema import JsonSchemaMode, models_json_schema
from starlette.routing import BaseRoute

from gitops import __version__
from gitops.dashboard.api_requests import ApiRoute
from gitops.model.base import Model
from gitops.objects import Json


def openapi(routes: Iterable[BaseRoute]) -> Json:
    paths: Json = {}
    schemas: Json = {}
    for route in routes:
        if isinstance(route, ApiRoute):
            paths.setdefault(route.path_format, {})[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "varroa-gitops", "version": __version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: ApiRoute, schemas: Json) -> Json:
    responses = {
        str(status): {"description": "It is still waiting." if status == 202 else route.summary}
        | _content(answer, "serialization", schemas)
        for status, answer in route.answers.items()
    }
    responses["401"] = {"description": "No valid identity."}
    if route.param_convertors:
        responses["404"] = {"description": "There is no such thing, or the caller may not see it."}
    responses["default"] = {"description": "A refusal, with the reason in `error`."}
    text = {"schema": {"type": "string"}}
    parameters = [{"name": name, "in": "path", "required": True, **text} for name in route.param_convertors]
    parameters += [{"name": name, "in": "query", **text, **said} for name, said in route.query.items()]
    body = {"requestBody": _content(route.body, "validation", schemas)} if route.body else {}
    return {"summary": route.summary, "parameters": parameters, "responses": responses, **body}


def _content(shape: type[Model] | str | None, mode: JsonSchemaMode, schemas: Json) -> Json:
    """The model, and those that it refers to, are added to `schemas`."""
    if not isinstance(shape, type):
        return {"content": {shape: {}}} if shape else {}
    refs, found = models_json_schema([(shape, mode)], ref_template="#/components/schemas/{model}")
    schemas |= found["$defs"]
    return {"content": {"application/json": {"schema": refs[shape, mode]}}}
