"""The object itself as an attribute: `export.mode: Resource`."""

from typing import Any

import orjson

from kubetempo.api.kollect.profile import Export
from kubetempo.api.objects import Object
from kubetempo.rules.budget import Budget
from kubetempo.rules.paths import removal_path

_SECTIONS = {
    "MetadataOnly": ("metadata",),
    "SpecOnly": ("spec",),
    "StatusOnly": ("status",),
    "SpecAndStatus": ("spec", "status"),
}
_IDENTITY = ("/metadata/name", "/metadata/namespace", "/metadata/uid")
_NOISE = (
    "/metadata/managedFields",
    "/metadata/resourceVersion",
    "/metadata/generation",
    "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration",
    "/metadata/annotations/argocd.argoproj.io~1tracking-id",
)


class Pruner:
    def __init__(self, export: Export) -> None:
        prune = export.prune
        self._sections = _SECTIONS.get(export.include)
        pointers = _IDENTITY * export.dedupe_identity + _NOISE * prune.defaults
        self._pointers = [
            [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]
            for pointer in (*pointers, *prune.json_pointers)
        ]
        self._paths = [removal_path(text.strip().strip("{}")) for text in prune.json_paths]

    def prune(self, obj: Object) -> Object:
        if self._sections:
            obj = {key: obj[key] for key in ("apiVersion", "kind", *self._sections) if key in obj}
        copy: Object = orjson.loads(orjson.dumps(obj))
        for steps in self._pointers:
            _drop(copy, steps)
        budget = Budget()
        for path in self._paths:
            path.remove_from(copy, budget, keep_positions=True)
        return copy


def _drop(node: Any, steps: list[str]) -> None:
    step, *rest = steps
    if isinstance(node, dict) and step in node:
        if rest:
            _drop(node[step], rest)
        else:
            del node[step]
    elif isinstance(node, list) and step.isdecimal() and len(step) < 10 and int(step) < len(node):
        if rest:
            _drop(node[int(step)], rest)
        else:
            node[int(step)] = None
