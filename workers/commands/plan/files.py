"""The files of `plan -f`, and applying them to a rehearsal as `kubectl apply` would."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
from pydantic import ValidationError

from kubetempo.api.objects import NAMESPACE, Kind, Object, kind_of, name_of, namespace_of
from kubetempo.concurrency import for_each
from kubetempo.kube.client import Client
from kubetempo.kube.discovery import Resource
from kubetempo.kube.dryrun import KUBECTL
from kubetempo.problems import Problem, describe_invalid
from kubetempo.rules.cleaning import as_manifest
from kubetempo.rules.documents import load_manifests
from kubetempo.rules.merging import without_server_fields
from workers.commands.names import MODELS

_MAX_BYTES = 16 * 1024 * 1024
_SUFFIXES = (".yaml", ".yml", ".json")
_CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")


@dataclass(frozen=True)
class Manifest:
    file: str
    obj: Object


def read(paths: list[Path]) -> list[Manifest]:
    manifests = []
    for path in (file for given in paths for file in _files_in(given)):
        name = "standard input" if str(path) == "-" else str(path)
        try:
            documents = load_manifests(_read(path))
            orjson.dumps(documents)  # as it will be sent
            manifests += [Manifest(name, obj) for obj in _objects(documents, "document")]
        except OSError as error:
            raise Problem("InvalidFile", f"{name}: {error.strerror}") from None
        except orjson.JSONEncodeError:
            cause = "a number is too large, a text is not Unicode, or it is nested too deeply"
            raise Problem("InvalidFile", f"{name}: {cause}") from None
        except ValueError as error:
            raise Problem("InvalidFile", f"{name}: {error}") from None
    if not manifests:
        raise Problem("InvalidFile", f"there is no object in {', '.join(map(str, paths))}")
    return manifests


def defined_resources(manifests: list[Manifest]) -> Iterator[Resource]:
    """Those that the CRDs among them define."""
    for manifest in manifests:
        match manifest.obj:
            case {
                "kind": _CRD.kind,
                "spec": {
                    "group": str(group),
                    "names": {"kind": str(kind), "plural": str(plural)},
                    "versions": list(versions),
                    "scope": scope,
                },
            }:
                for version in (each.get("name") for each in versions if isinstance(each, dict)):
                    yield Resource(Kind(f"{group}/{version}", kind), plural, scope == "Namespaced")


async def apply(home: Client, manifests: list[Manifest], namespace: str) -> None:
    """Namespaces go first. Of two versions of one object, the later one counts."""

    async def apply_one(manifest: Manifest) -> None:
        obj, kind = manifest.obj, kind_of(manifest.obj)
        try:
            place = await home.place(kind, namespace_of(obj) or namespace, name_of(obj))
            metadata = without_server_fields(obj["metadata"])
            content = {key: value for key, value in obj.items() if key != "status"}
            body = as_manifest(content | {"metadata": metadata}, kind, place.namespace, place.name)
            result = await place.apply(body, KUBECTL)
            for model in (model for model in MODELS if kind == model.KIND):
                model.model_validate(result)  # the server has not, if it lacks our CRD
        except ValidationError as error:
            cause = f"{place} is not valid: {describe_invalid(error)}"
            raise Problem("InvalidFile", f"{manifest.file}: {cause}") from None
        except Problem as problem:
            raise Problem(problem.reason, f"{manifest.file}: {problem.message}") from None

    last = {
        (kind_of(m.obj), namespace_of(m.obj) or namespace, name_of(m.obj)): m for m in manifests
    }
    await for_each((m for (kind, *_), m in last.items() if kind == NAMESPACE), apply_one)
    await for_each((m for (kind, *_), m in last.items() if kind != NAMESPACE), apply_one)


def _files_in(path: Path) -> list[Path]:
    if str(path) == "-" or not path.is_dir():
        return [path]
    return sorted(file for file in path.glob("*") if file.suffix.lower() in _SUFFIXES)


def _read(path: Path) -> bytes:
    with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise ValueError(f"it is larger than {_MAX_BYTES // 2**20} MiB")
    return content


def _objects(documents: list[Any], called: str) -> Iterator[Object]:
    for number, document in enumerate(documents, 1):
        match document:
            case None:
                pass
            case {"kind": str(kind), "items": list(items)} if kind.endswith("List"):
                yield from _objects(items, f"{called} {number}, item")
            case {"apiVersion": str(), "kind": str(), "metadata": {"name": str(), **metadata}}:
                _check_metadata(metadata, f"{called} {number}")
                yield document | {"metadata": _without_nulls(document["metadata"])}
            case _:
                needs = "needs apiVersion, kind and metadata.name, each as text"
                raise ValueError(f"{called} {number} is not a Kubernetes object: it {needs}")


def _check_metadata(metadata: Any, called: str) -> None:
    for field in ("labels", "annotations"):
        entries = metadata.get(field) or {}
        if not isinstance(entries, dict) or not all(isinstance(v, str) for v in entries.values()):
            raise ValueError(f"{called}: every value of metadata.{field} must be text. Quote it")


def _without_nulls(entries: Object) -> Object:
    return {key: value for key, value in entries.items() if value is not None}
