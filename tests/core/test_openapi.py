"""The description follows the routes."""

from unittest.mock import Mock

from starlette.responses import Response
from starlette.routing import Route

from gitops.dashboard.api_requests import ApiRoute
from gitops.dashboard.builds_api import BuildsApi
from gitops.dashboard.openapi import openapi
from gitops.dashboard.routes import Dashboard
from gitops.dashboard.shapes import Shape


class Order(Shape):
    jars: int = 1


class Receipt(Shape):
    price: int
    paid_by: str = ""
    """Who has paid."""


async def handler(request):
    return Response()


def json_of(model):
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{model}"}}}


def test_a_new_route_is_described_with_its_parameters_body_and_answers():
    query = {"size": {"description": "Of a jar."}}
    description = openapi(
        [
            ApiRoute("POST", "/hives/{hive}", handler, "Order.", {201: Receipt}, Order, query),
            ApiRoute("GET", "/hives/{hive}", handler, "Its label.", {200: "text/plain"}),
            ApiRoute("DELETE", "/hives/{hive}", handler, "Cancel.", {204: None}),
            Route("/page", handler),
        ]
    )
    assert list(description["paths"]) == ["/api/v1/hives/{hive}"]
    post, get, delete = description["paths"]["/api/v1/hives/{hive}"].values()
    assert [(each["name"], each["in"]) for each in post["parameters"]] == [
        ("hive", "path"),
        ("size", "query"),
    ]
    assert post["requestBody"]["content"] == json_of("Order")
    assert post["responses"]["201"]["content"] == json_of("Receipt")
    assert get["responses"]["200"]["content"] == {"text/plain": {}}
    assert delete["responses"]["204"] == {"description": "Cancel."}
    assert sorted(description["components"]["schemas"]) == ["Order", "Receipt"]


def test_a_field_is_described_by_its_docstring():
    description = openapi([ApiRoute("GET", "/receipt", handler, "The receipt.", {200: Receipt})])
    fields = description["components"]["schemas"]["Receipt"]["properties"]
    assert {name: each.get("description") for name, each in fields.items()} == {
        "price": None,
        "paidBy": "Who has paid.",
    }


def test_every_route_of_the_api_is_described():
    routes = [*Dashboard(Mock(), Mock(), Mock()).routes, *BuildsApi(Mock(), Mock(), Mock(), Mock()).routes]
    served = {
        (route.path, method.lower())
        for route in routes
        if route.path.startswith("/api/")
        for method in route.methods - {"HEAD"}
    }
    paths = openapi(routes)["paths"]
    assert {(path, method) for path in paths for method in paths[path]} == served
