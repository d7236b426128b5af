"""JSON Schema for editors. Unlike the CRDs it has every range, choice and format."""

from collections.abc import Iterable
from typing import Any, get_args, get_origin

from gitops.model import constraints, names
from gitops.model.base import Model, Resource, without_none
from gitops.model.crds import property_schema
from gitops.objects import Json

_DAYS = "[1-9][0-9]{0,2}|[12][0-9]{3}|3[0-5][0-9]{2}|36[0-4][0-9]|3650"
_DURATION = r"\+?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:ns|us|\u00b5s|\u03bcs|ms|s|m|h))+"


def json_schema(kinds: Iterable[type[Resource]]) -> Json:
    definitions = {kind.__name__: _resource(kind) for kind in kinds}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "varroa-gitops manifests",
        "type": "object",
        "required": ["apiVersion", "kind", "metadata"],
        "properties": {"apiVersion": {"const": names.API_VERSION}, "kind": {"enum": list(definitions)}},
        "allOf": [
            {
                "if": {"required": ["kind"], "properties": {"kind": {"const": name}}},
                "then": {"$ref": f"#/definitions/{name}"},
            }
            for name in definitions
        ],
        "definitions": definitions,
    }


def _resource(kind: type[Resource]) -> Json:
    metadata = {
        "type": "object",
        "required": ["name", "namespace"] if kind.namespaced else ["name"],
        "properties": {
            "name": {"type": "string", **_value(kind.name_format)},
            "namespace": {"type": "string", **_value(constraints.DNS_LABEL)},
        },
    }
    spec = _constrained(kind.model_fields["spec"].annotation, property_schema(kind, "spec"), [])
    return {
        "description": kind.__doc__,
        "required": ["spec"] if spec["required"] else [],
        "properties": {"apiVersion": {}, "kind": {}, "metadata": metadata, "spec": spec, "status": {}},
        "additionalProperties": False,
    }


def _constrained(annotation: Any, schema: Json, rules: list[Any]) -> Json:
    """The CRD's schema of a field, with what its constraints add."""
    annotation, schema = without_none(annotation), dict(schema)
    values = [rule for rule in rules if isinstance(rule, constraints.ValueConstraint)]
    required = constraints.has(constraints.Required, rules)
    if get_origin(annotation) is list:
        schema["items"] = _constrained(get_args(annotation)[0], schema["items"], values)
        schema |= {"minItems": int(required), "uniqueItems": constraints.has(constraints.Unique, rules)}
        most = [rule.items for rule in rules if isinstance(rule, constraints.AtMost)]
        return schema | ({"maxItems": min(most)} if most else {})
    if annotation == Json:
        return {"type": "object"}
    if get_origin(annotation) is dict:
        return schema | {"additionalProperties": _constrained(str, schema["additionalProperties"], values)}
    if issubclass(annotation, Model):
        fields = {str(field.alias): field for field in annotation.model_fields.values()}
        return schema | {
            "properties": {
                k: _constrained(f.annotation, schema["properties"][k], f.metadata) for k, f in fields.items()
            },
            "required": [
                key for key, field in fields.items() if constraints.has(constraints.Required, field.metadata)
            ],
            "additionalProperties": False,
        }
    for rule in values:
        schema |= _value(rule)
    return schema | ({"minLength": 1} if required and annotation is str else {})


def _value(rule: constraints.ValueConstraint) -> Json:
    if isinstance(rule, constraints.Range):
        return {"minimum": rule.low, "maximum": rule.high}
    if isinstance(rule, constraints.OneOf):
        return {"enum": list(rule.choices)}
    # No pattern can add up "1h30m", so a duration's range is only in its description.
    regex = (
        rule.regex
        if isinstance(rule, constraints.Pattern)
        else f"(?:{_DAYS})d"
        if isinstance(rule, constraints.Days)
        else _DURATION
    )
    return {"pattern": f"^(?:{regex})$"}
