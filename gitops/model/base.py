"""What all kinds share."""

from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, NamedTuple, Self, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from gitops.model.constraints import DNS_LABEL, DNS_SUBDOMAIN, IDENTITY, OneOf, Required, ValueConstraint
from gitops.objects import Json

Quantity = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
"""As in Kubernetes's own kinds, a whole number needs no quotes."""


class Model(BaseModel):
    """Structure only. Every field has a default, so that missing ones reach the validator together."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        defer_build=True,
    )

    @classmethod
    def read_back(cls, stored: Json | str | bytes) -> Self:
        """For what the product wrote itself. After a rollback that may hold fields of a later release, at any depth."""
        if isinstance(stored, dict):
            return cls.model_validate(stored, extra="ignore")
        return cls.model_validate_json(stored, extra="ignore")

    def to_json(self) -> Json:
        return self.model_dump(mode="json", exclude_none=True)


def without_none(annotation: Any) -> Any:
    if get_origin(annotation) is UnionType:
        return next(option for option in get_args(annotation) if option is not NoneType)
    return annotation


class Metadata(Model):
    name: str = ""
    namespace: str = ""
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)


class Column(NamedTuple):
    name: str
    path: str
    type: str = "string"
    wide: bool = False


def condition_column(name: str, condition: str, part: str = "status", *, wide: bool = False) -> Column:
    return Column(name, f'.status.conditions[?(@.type=="{condition}")].{part}', wide=wide)


class Resource(Model):
    """An object as its author writes it. Status is apart, since only the controller writes that."""

    plural: ClassVar[str]
    namespaced: ClassVar[bool] = False
    name_format: ClassVar[ValueConstraint] = DNS_LABEL
    status_model: ClassVar[type[Model] | None] = None
    columns: ClassVar[tuple[Column, ...]] = ()

    metadata: Metadata = Metadata()
    spec: Model = Field(default_factory=Model)
    """With a factory, a kind's validator is built only once an object of that kind is read."""

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def key(self) -> str:
        return f"{self.metadata.namespace}/{self.name}" if self.namespaced else self.name


class Subject(Model):
    kind: Annotated[str, Required(), OneOf(("User", "Group"))] = ""
    """Whether the name is of one user or of a group."""
    name: Annotated[str, Required(), IDENTITY] = ""
    """The name as the identity provider reports it. It may not start with `system:`."""


class SecretRef(Model):
    name: Annotated[str, Required(), DNS_SUBDOMAIN] = ""
    """The Secret's name."""
