"""Reads the Helm release that a Secret holds."""

import zlib
from base64 import b64decode
from contextlib import suppress

import orjson

from kubetempo.api.objects import Object
from kubetempo.rules.paths import SourcePath

MAX_BYTES = 32 * 1024 * 1024

_ALIASES = {
    "releaseName": "name",
    "chartName": "chart.metadata.name",
    "chartVersion": "chart.metadata.version",
    "appVersion": "chart.metadata.appVersion",
    "revision": "version",
    "status": "info.status",
    "lastDeployed": "info.last_deployed",
}
_NEVER = ("manifest", "hooks", "chart.templates", "chart.files", "chart.values", "chart.raw")
_SECRET = ("config", "info.notes", "info.resources")  # notes often print a generated password


def release_path(text: str, *, secrets: bool) -> SourcePath:
    """`text` is `release.FIELD`."""
    prefix, _, field = text.strip().partition(".")
    if prefix != "release" or not field:
        raise ValueError("expected helm:release.FIELD")
    field = _ALIASES.get(field, field)
    for hidden in _hidden(secrets):
        if f"{field}.".startswith(f"{hidden}."):
            unless = "" if hidden in _NEVER else " without kollect.dev/allow-secret-extraction"
            raise ValueError(f"a release's {hidden} may hold secrets, and is not read{unless}")
    return SourcePath(tuple(field.split(".")))


def decode_release(secret: Object, *, secrets: bool) -> Object:
    """Without the hidden fields, so that no path to a parent reaches them."""
    try:
        content = b64decode(secret["data"]["release"])
        with suppress(ValueError):
            content = b64decode(content, validate=True)
        if content.startswith(b"\x1f\x8b"):
            content = zlib.decompressobj(wbits=31).decompress(content, MAX_BYTES)
        release: Object = orjson.loads(content)
        for hidden in _hidden(secrets):
            parent, _, key = hidden.rpartition(".")
            ((release.get(parent) or {}) if parent else release).pop(key, None)
    except (AttributeError, KeyError, TypeError, ValueError, zlib.error):
        raise ValueError("data.release is not a Helm release of at most 32 MiB") from None
    return release


def _hidden(secrets: bool) -> tuple[str, ...]:
    return _NEVER if secrets else _NEVER + _SECRET
