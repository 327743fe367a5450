"""What the custom resources have in common."""

from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from kubetempo.api.objects import Kind, Object
from kubetempo.contract import Key


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        frozen=True,
        use_attribute_docstrings=True,
    )

    def to_object(self) -> Object:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


def rule(expression: str, message: str) -> dict[str, Any]:
    """Schema keywords for a CEL rule that the API server enforces."""
    return {"x-kubernetes-validations": [{"rule": expression, "message": message}]}


STORED: dict[str, Any] = {"storeDefault": True}
"""Schema keywords for a field whose default the API server writes into the object."""

Generation = Annotated[int, Field(json_schema_extra={"format": "int64"})]
Timestamp = Annotated[str, Field(json_schema_extra={"format": "date-time"})]


class Column(NamedTuple):
    """A column of `kubectl get`. A wide one shows only with `-o wide`."""

    name: str
    path: str
    type: str = "string"
    wide: bool = False


AGE = Column("Age", ".metadata.creationTimestamp", "date")


class Metadata(Model):
    name: str
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: str = ""
    deletion_timestamp: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)
    finalizers: tuple[str, ...] = ()


class Condition(Model):
    """One aspect of an object's state."""

    type: str
    status: str
    """True, False or Unknown."""
    reason: str
    """The cause in one CamelCase word."""
    message: str
    """The cause and the fix, for people."""
    last_transition_time: Timestamp
    """When `status` last changed."""
    observed_generation: Generation | None = None


class CustomResource(Model):
    KIND: ClassVar[Kind]
    PLURAL: ClassVar[str]
    FEATURE: ClassVar[str]
    FINALIZER: ClassVar[str] = ""
    SHORT_NAME: ClassVar[str] = ""
    NAMESPACED: ClassVar[bool] = True
    COLUMNS: ClassVar[tuple[Column, ...]] = ()

    metadata: Metadata

    def __str__(self) -> str:
        where = "/".join(filter(None, (self.metadata.namespace, self.metadata.name)))
        return f"{self.KIND.kind} {where}"

    @property
    def key(self) -> Key:
        return Key(self.FEATURE, self.metadata.namespace, self.metadata.name)

    @property
    def has_finalizer(self) -> bool:
        return self.FINALIZER in self.metadata.finalizers

    @property
    def is_active(self) -> bool:
        """False once it is deleted and cleaned up, though another's finalizer may still keep it."""
        return self.has_finalizer or self.metadata.deletion_timestamp is None

    def has_flag(self, annotation: str) -> bool:
        return self.metadata.annotations.get(annotation) == "true"

    def reference(self) -> Object:
        return {
            "apiVersion": self.KIND.api_version,
            "kind": self.KIND.kind,
            "name": self.metadata.name,
            "uid": self.metadata.uid,
        }
