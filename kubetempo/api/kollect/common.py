"""The shapes that several of Kollect's kinds share."""

from typing import Annotated, Any, Literal

from pydantic import Field

from kubetempo.api.base import Column, Condition, Generation, Model, rule
from kubetempo.api.objects import Kind

API_VERSION = "kollect.dev/v1alpha1"

Interval = Annotated[
    str,
    Field(
        json_schema_extra={"maxLength": 64}
        | rule(
            "duration(self) >= duration('0s') && duration(self) <= duration('24h')",
            "must be a duration from 0s to 24h, such as 30s or 1h30m",
        )
    ),
]
Name = Annotated[str, Field(json_schema_extra={"maxLength": 253, "pattern": r"^[^/\s]+$"})]
Count = Annotated[int, Field(json_schema_extra={"format": "int64"})]


def at_most(items: int, **keywords: Any) -> Any:
    """A list that is empty by default."""
    return Field(default=(), json_schema_extra={"maxItems": items, **keywords})


def distinct(items: int) -> Any:
    return at_most(items, **{"x-kubernetes-list-type": "set"})


def by_name(items: int) -> Any:
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    return at_most(items, **keyed)


def condition_column(type_: str, field: str = "status", *, wide: bool = False) -> Column:
    name = type_ if field == "status" else field.capitalize()
    return Column(name, f'.status.conditions[?(@.type=="{type_}")].{field}', wide=wide)


class GVK(Model):
    """A kind of object."""

    group: str = ""
    """Empty for the core group."""
    version: str
    kind: str

    @property
    def type(self) -> Kind:
        api_version = f"{self.group.strip()}/{self.version.strip()}".lower().removeprefix("/")
        return Kind(api_version, self.kind.strip())

    def is_like(self, other: "GVK") -> bool:
        return str(self.type).lower() == str(other.type).lower()


class ObjectRef(Model):
    name: Name
    namespace: str | None = None


class Expression(Model):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()


class LabelSelector(Model):
    match_labels: dict[str, str] = Field(default_factory=dict)
    match_expressions: tuple[Expression, ...] = at_most(100)


class Status(Model):
    conditions: tuple[Condition, ...] | None = None
    observed_generation: Generation | None = None

    def condition(self, type_: str) -> Condition | None:
        return next((each for each in self.conditions or () if each.type == type_), None)
