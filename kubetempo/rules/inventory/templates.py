"""The path of an inventory's file, from a tenant's template. It cannot leave its sink."""

import re
from collections.abc import Collection, Mapping

from kubetempo.problems import Blocked

DOCUMENT = "inventory/{namespace}/{name}{extension}"
_DOCUMENT_FIELDS = ("cluster", "namespace", "name", "generation", "extension")
_PLACEHOLDER = re.compile(r"\{(\w*)\}")
_MAX_LENGTH = 1024
_MAX_CLUSTER_LENGTH = 253


def fill(template: str, values: Mapping[str, object]) -> str:
    """In one pass, so that a value is never read as a template. Unknown names stay."""
    return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), template)


def check_template(field: str, template: str, known: Collection[str]) -> set[str]:
    """Returns the placeholders that it uses."""
    used = set(_PLACEHOLDER.findall(template))
    if unknown := sorted(used - set(known)):
        choices = " ".join(f"{{{name}}}" for name in known)
        raise Blocked("InvalidSink", f"{field}: {{{unknown[0][:40]}}} is not one of {choices}")
    check_path(field, template)
    return used


def check_path(field: str, path: str) -> str:
    segments = path.lower().split("/")
    if (
        len(path) > _MAX_LENGTH
        or not path.isprintable()
        or "\\" in path
        or any(segment.rstrip(". ") in ("", ".git", "git~1") for segment in segments)
    ):
        raise Blocked(
            "InvalidSink",
            f"{field}: {path[:200]!r} must be a relative path of at most {_MAX_LENGTH} printable "
            "characters, with no backslash and no empty, '.', '..' or '.git' segment",
        )
    return path


class DocumentPath:
    def __init__(self, field: str, template: str | None, cluster: str, extension: str) -> None:
        if len(cluster) > _MAX_CLUSTER_LENGTH:  # a template may repeat it many times
            message = f"spec.cluster may have at most {_MAX_CLUSTER_LENGTH} characters"
            raise Blocked("InvalidSink", message)
        self._field = field
        self._template = (template or "").strip() or DOCUMENT
        self._values = {"cluster": cluster.strip() or "default", "extension": extension}
        if not {"namespace", "name"} <= check_template(field, self._template, _DOCUMENT_FIELDS):
            message = f"{field} needs {{namespace}} and {{name}}, or inventories would share a file"
            raise Blocked("InvalidSink", message)
        self.render("namespace", "name", 1)

    def render(self, namespace: str, name: str, generation: int) -> str:
        values = self._values | {
            "namespace": namespace,
            "name": name,
            "generation": str(generation),
        }
        return check_path(self._field, fill(self._template, values))
