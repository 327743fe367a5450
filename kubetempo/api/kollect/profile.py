"""KollectProfile: what a row holds."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from kubetempo.api.base import AGE, STORED, Column, CustomResource, Model, rule
from kubetempo.api.kollect.common import API_VERSION, GVK, Status, at_most, by_name
from kubetempo.api.objects import Kind

MAX_ATTRIBUTES = 256


class Attribute(Model):
    name: str = Field(json_schema_extra={"minLength": 1, "maxLength": 253})
    path: str = Field(
        json_schema_extra={"maxLength": 4096}
        | rule(r"!self.matches('^\\s*object[.\\[]')", "a CEL expression needs the prefix cel:")
    )
    """A JSONPath such as $.spec.replicas, cel:EXPRESSION, or helm:release.FIELD."""
    type: str | None = None
    """A note for readers. It converts nothing."""
    optional: bool = False
    """Leave the attribute out if it has no value or cannot be evaluated."""


class Prune(Model):
    defaults: bool = True
    """Drop managedFields, resourceVersion, generation and the annotations of kubectl and Argo."""
    json_pointers: tuple[
        Annotated[str, Field(json_schema_extra={"pattern": "^/([^~]|~[01])*$"})], ...
    ] = at_most(100)
    json_paths: tuple[str, ...] = at_most(100)
    scrub_keys: tuple[str, ...] = at_most(100)
    """Further keys whose values are redacted."""
    cel: tuple[str, ...] = at_most(100)
    """Not supported."""


class Export(Model):
    mode: Literal["Attributes", "Resource"] = Field(default="Attributes", json_schema_extra=STORED)
    """Resource adds the object itself as an attribute."""
    as_: str = Field(default="resource", alias="as", json_schema_extra=STORED | {"maxLength": 253})
    """The name of that attribute. By default `resource`."""
    include: Literal["MetadataOnly", "SpecOnly", "StatusOnly", "SpecAndStatus", "All"] = Field(
        default="SpecAndStatus", json_schema_extra=STORED
    )
    dedupe_identity: bool = True
    """Drop the name, namespace and uid, which the row has already."""
    prune: Prune = Prune()


class Metric(Model):
    name: str
    path: str
    labels: tuple[str, ...] = at_most(5)


class ProfileSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rule(
            "!has(self.export) || (has(self.export.mode) && self.export.mode == 'Resource')"
            " || (has(self.attributes) && size(self.attributes) > 0)",
            "export needs mode: Resource, or at least one attribute",
        )
    )

    target_gvk: GVK = Field(alias="targetGVK")
    attributes: tuple[Attribute, ...] = by_name(MAX_ATTRIBUTES)
    export: Export = Export()
    metrics: tuple[Metric, ...] = by_name(100)
    """Not supported."""


class KollectProfile(CustomResource):
    """Says which values of a kind of object make up an inventory's row."""

    KIND = Kind(API_VERSION, "KollectProfile")
    PLURAL = "kollectprofiles"
    SHORT_NAME = "kprof"
    COLUMNS = (Column("Kind", ".spec.targetGVK.kind"), AGE)

    spec: ProfileSpec
    status: Status | None = None
