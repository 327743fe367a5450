"""Keeps credentials out of rows."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from kubetempo.api.objects import Object, annotations_of
from kubetempo.rules.globs import matches_any
from kubetempo.rules.inventory.payload import go_float

REDACTED = {"reason": "sensitive-key", "redacted": True}

_SENSITIVE = (
    *("password", "passwd", "secret", "token", "credential", "auth", "connectionstring"),
    *("apikey", "api_key", "privatekey", "private_key"),
)
# Annotations in which tools keep the whole object, or a plain digest of its data
_SNAPSHOTS = (
    "*last-applied*",
    "kapp.k14s.io/original*",
    "objectset.rio.cattle.io/applied",
    "openshift.io/token-secret.value",
    "*/data-hash",
)


def without_data(secret: Object) -> Object:
    """A Secret as those see it who may not read its values."""
    annotations = {
        key: value
        for key, value in annotations_of(secret).items()
        if not matches_any(key, _SNAPSHOTS)
        and '"data"' not in value
        and '"stringData"' not in value
    }
    metadata = {key: value for key, value in secret["metadata"].items() if key != "annotations"}
    content = {key: value for key, value in secret.items() if key not in ("data", "stringData")}
    return content | {"metadata": metadata | ({"annotations": annotations} if annotations else {})}


class Scrubber:
    def __init__(self, extra_keys: Iterable[str] = ()) -> None:
        self._keys = {*_SENSITIVE, *(key.strip().lower() for key in extra_keys)} - {""}
        self._endings = tuple(key for key in self._keys if len(key) > 2)
        self._is_sensitive = lru_cache(maxsize=4096)(self._matches)

    def scrub(self, value: Any) -> Any:
        """A redacted copy, ready to be encoded."""
        if isinstance(value, str):
            return value
        if isinstance(value, dict):
            copy = {
                key: REDACTED if self._hides(key, item) else self.scrub(item)
                for key, item in value.items()
            }
            if "value" in value and self._is_sensitive(str(value.get("name", ""))[-256:]):
                copy["value"] = REDACTED
            return copy
        if isinstance(value, list):
            return [self.scrub(item) for item in value]
        return go_float(value) if isinstance(value, float) else value

    def _hides(self, key: str, value: Any) -> bool:
        if self._is_sensitive(key[-256:]):
            return True
        if not isinstance(value, dict):
            return False
        match key.strip().lower():
            case "valuefrom":
                return "secretKeyRef" in value
            case "tls":
                return "key" in value
            case word:
                return word in ("secretkeyref", "secretref")

    def _matches(self, key: str) -> bool:
        word = key.strip().lower()
        return word in self._keys or word.endswith(self._endings)
