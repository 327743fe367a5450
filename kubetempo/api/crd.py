"""Turns a pydantic model into a CustomResourceDefinition."""

from typing import Any

from kubetempo.api.base import STORED, CustomResource
from kubetempo.api.objects import Object


def definition(model: type[CustomResource]) -> Object:
    schema = model.model_json_schema()
    del schema["properties"]["metadata"]  # the API server's business
    schema["required"].remove("metadata")
    if not schema["required"]:
        del schema["required"]
    version: Object = {
        "name": model.KIND.api_version.rpartition("/")[2],
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": _structural(schema, schema.pop("$defs"))},
    }
    if "status" in schema["properties"]:
        version["subresources"] = {"status": {}}
    if model.COLUMNS:
        version["additionalPrinterColumns"] = [
            {"name": name, "jsonPath": path, "type": type_} | ({"priority": 1} if wide else {})
            for name, path, type_, wide in model.COLUMNS
        ]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{model.PLURAL}.{model.KIND.group}"},
        "spec": {
            "group": model.KIND.group,
            "scope": "Namespaced" if model.NAMESPACED else "Cluster",
            "names": {
                "kind": model.KIND.kind,
                "plural": model.PLURAL,
                "singular": model.KIND.kind.lower(),
            }
            | ({"shortNames": [model.SHORT_NAME]} if model.SHORT_NAME else {}),
            "versions": [version],
        },
    }


def _structural(node: dict[str, Any], named: dict[str, Any]) -> Object:
    """Rewrite JSON Schema in the dialect of CRDs, which has no references and no unions."""
    # Other defaults stay out: the API server would add them to specs that may never change.
    dropped = ("title", *STORED) if node.keys() >= STORED.keys() else ("title", "default")
    schema = {key: value for key, value in node.items() if key not in dropped}
    if reference := schema.pop("$ref", None):
        return _structural(named[reference.rpartition("/")[2]] | schema, named)
    if choices := schema.pop("anyOf", None):
        (present,) = (choice for choice in choices if choice != {"type": "null"})
        return _structural(present | schema | {"nullable": True}, named)
    if "description" in schema:
        schema["description"] = " ".join(schema["description"].split())
    if "properties" in schema:
        fields = schema["properties"].items()
        schema["properties"] = {name: _structural(value, named) for name, value in fields}
    if "items" in schema:
        schema["items"] = _structural(schema["items"], named)
    if schema.get("additionalProperties") is True:
        del schema["additionalProperties"]
        schema["x-kubernetes-preserve-unknown-fields"] = True
    return schema
