"""The docstring under each field. pydantic can read them too, but at import, which every command would pay for."""

import ast
import inspect
from functools import cache
from itertools import pairwise

from pydantic import ConfigDict

from gitops.model.base import Model
from gitops.objects import Json


@cache
def descriptions(model: type[Model]) -> dict[str, str]:
    """By field name, inherited ones included."""
    found: dict[str, str] = {}
    for base in reversed(model.__mro__[: model.__mro__.index(Model)]):
        [definition] = ast.parse(inspect.getsource(base)).body
        for field, below in pairwise(definition.body if isinstance(definition, ast.ClassDef) else []):
            match field, below:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = inspect.cleandoc(text)
    return found


def _describe_fields(schema: Json, model: type[Model]) -> None:
    for name, text in descriptions(model).items():
        if field := model.model_fields.get(name):
            schema["properties"][field.alias]["description"] = text


class Described(Model):
    """A model whose JSON schema describes each field with its docstring."""

    model_config = ConfigDict(json_schema_extra=_describe_fields)
