"""CustomResourceDefinitions, derived from the models."""

from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo

from gitops.model import names
from gitops.model.base import Column, Model, Quantity, Resource, without_none
from gitops.model.constraints import AtMost, Required, Unique, ValueConstraint
from gitops.model.descriptions import descriptions
from gitops.objects import Json

_SCALAR_TYPES = {str: "string", int: "integer", bool: "boolean"}
_AGE = Column("Age", ".metadata.creationTimestamp", "date")


def crd(kind: type[Resource]) -> Json:
    properties = {
        "apiVersion": {"type": "string", "description": f"Always {names.API_VERSION}."},
        "kind": {"type": "string", "description": f"Always {kind.__name__}."},
        "metadata": {"type": "object"},
        "spec": property_schema(kind, "spec"),
    }
    version: Json = {"name": names.VERSION, "served": True, "storage": True}
    if kind.status_model:
        version["subresources"] = {"status": {}}
        properties["status"] = {
            "description": "What the controller last saw and did.",
            "default": {},
            **_schema(kind.status_model),
        }
    version["additionalPrinterColumns"] = [
        {"name": column.name, "type": column.type, "jsonPath": column.path}
        # The API server drops a priority of 0, which Argo CD would then show as drift.
        | ({"priority": 1} if column.wide else {})
        for column in (*kind.columns, _AGE)
    ]
    version["schema"] = {
        "openAPIV3Schema": {"description": kind.__doc__, "type": "object", "properties": properties}
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{names.GROUP}"},
        "spec": {
            "group": names.GROUP,
            "names": {
                "kind": kind.__name__,
                "plural": kind.plural,
                "singular": kind.__name__.lower(),
                "categories": ["varroa"],
            },
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "versions": [version],
        },
    }


def _schema(annotation: Any) -> Json:
    if annotation == Quantity:
        return {"anyOf": [{"type": "integer"}, {"type": "string"}], "x-kubernetes-int-or-string": True}
    annotation = without_none(annotation)
    if get_origin(annotation) is list:
        return {"type": "array", "items": _schema(get_args(annotation)[0])}
    if annotation == Json:
        return {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    if get_origin(annotation) is dict:
        return {"type": "object", "additionalProperties": _schema(get_args(annotation)[1])}
    if issubclass(annotation, Model):
        fields = annotation.model_fields.items()
        return {
            "type": "object",
            "properties": {field.alias: property_schema(annotation, name) for name, field in fields},
        }
    return {"type": _SCALAR_TYPES[annotation]}


def property_schema(model: type[Model], name: str) -> Json:
    field = model.model_fields[name]
    schema: Json = {"description": _description(descriptions(model)[name], field)}
    if isinstance(default := field.get_default(call_default_factory=True), Model):
        schema["default"] = {}
    elif default not in (None, "", [], {}):
        schema["default"] = default
    return schema | _schema(field.annotation)


def _description(text: str, field: FieldInfo) -> str:
    sentences = [" ".join(text.split())]
    each = "Each is" if get_origin(field.annotation) in (list, dict) else "Allowed:"
    for constraint in field.metadata:
        if isinstance(constraint, Required):
            sentences.append("Required.")
        elif isinstance(constraint, Unique):
            sentences.append("No repeats.")
        elif isinstance(constraint, AtMost):
            sentences.append(f"At most {constraint.items}.")
        elif isinstance(constraint, ValueConstraint):
            sentences.append(f"{each} {constraint.allowed}.")
    return " ".join(sentences)
