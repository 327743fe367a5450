"""Turns an API server's refusal into words that quote no content.

Validation errors repeat the rejected value, and admission webhooks may repeat anything.
"""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from kubetempo.api.objects import Object

MAX_LENGTH = 600
HIDDEN = "[hidden]"

_CAUSES = {
    "FieldValueInvalid": "invalid value",
    "FieldValueTypeInvalid": "wrong type",
    "FieldValueNotSupported": "unsupported value",
    "FieldValueDuplicate": "duplicate value",
    "FieldValueNotFound": "value not found",
}
_IMMUTABLE = re.compile(
    r"field is immutable|may not change|can not change|is immutable after creation"
)
_SCHEMA_ERROR = re.compile(r"(?<!\S)(\.[\w.\-/]++)\S*: (expected \w+|field not declared in schema)")
_DECODING_ERROR = re.compile(r"illegal base64 data|cannot unmarshal \w+ into|quantities must match")
_CREDENTIAL = re.compile(r"\b(Bearer|Basic) (?!token\b|auth)[\w.~+/=-]+")
_VERDICT = re.compile(r"(denied (?:the )?request: )(.*)", re.DOTALL)


def is_immutability(status: Object) -> bool:
    """Whether a write was refused only because a field may not change."""
    causes = _causes(status)
    return bool(causes) and all(_IMMUTABLE.search(cause.get("message", "")) for cause in causes)


def is_malformed(status: Object) -> bool:
    """Whether a body did not fit its kind's schema. An apply reports that as a server error."""
    message = str(status.get("message"))
    return "typed patch object" in message or bool(_DECODING_ERROR.search(message))


def explain(code: int, status: Object, sent: Object | None) -> str:
    """The cause in a `Status` response to a request whose body was `sent`."""
    message = str(status.get("message", ""))[:10_000]
    if sent is None:
        return _one_line(message)
    if verdict := _VERDICT.search(message):
        judge = _mask_values(message[: verdict.end(1)], sent, shortest=12)
        return _one_line(judge + _mask(verdict[2], sent))
    if code == 422 and (causes := _causes(status)):
        return _one_line("; ".join(_explain_cause(cause, sent) for cause in causes[:5]))
    if mismatches := _SCHEMA_ERROR.findall(message):
        named = "; ".join(f"{path[1:]}: {cause}" for path, cause in mismatches[:5])
        return _one_line(_mask_values(named, sent, shortest=12))
    if decoding := _DECODING_ERROR.search(message):
        if "base64" in decoding[0]:
            return "a value is not base64; plain text belongs under a Secret's stringData"
        return "a value has the wrong type or format for its field"
    if code in (401, 403, 404, 409):  # these name users and objects, in quotes
        return _one_line(_mask_values(message, sent, shortest=12))
    return _one_line(_mask(message, sent))


def _causes(status: Object) -> list[Object]:
    match status:
        case {"details": {"causes": list(causes)}}:
            return [cause for cause in causes if isinstance(cause, dict)]
    return []


def _explain_cause(cause: Object, sent: Object) -> str:
    message = str(cause.get("message", ""))[:10_000]
    if _IMMUTABLE.search(message):
        words = "may not be changed"
    else:
        words = _CAUSES.get(cause.get("reason", "")) or _mask(message.partition("\n")[0], sent)
    return f"{cause.get('field', 'the object')}: {words}"


def _mask(message: str, sent: Object) -> str:
    # From the first quote or brace to the last: escapes make anything finer unreliable.
    unquoted = re.sub(r"""["{].*["}]|["{].*""", HIDDEN, message, flags=re.DOTALL)
    return _mask_values(unquoted, sent, shortest=4)


def _mask_values(message: str, sent: Object, shortest: int) -> str:
    content = {key: value for key, value in sent.items() if key not in ("apiVersion", "kind")}
    metadata = content.pop("metadata", {})
    values = set(_values([content, metadata.get("annotations")]))
    values -= {metadata.get("name"), metadata.get("namespace")}
    for value in sorted(values, key=len, reverse=True):
        if shortest <= len(value) <= len(message):
            message = message.replace(value, "\0")  # short, so that no value can match in it
    return message.replace("\0", HIDDEN)


def _values(node: Any) -> Iterator[str]:
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _values(child)
    elif isinstance(node, str | int):
        forms = [str(node)]
        with suppress(ValueError):
            forms.append(base64.b64decode(forms[0], validate=True).decode())
        yield from (line.strip() for form in forms for line in form.splitlines())


def _one_line(message: str) -> str:
    message = _CREDENTIAL.sub(rf"\1 {HIDDEN}", message)  # a gateway may repeat our headers
    line = " ".join("".join(c if c.isprintable() else " " for c in message).split())
    return line if len(line) <= MAX_LENGTH else line[: MAX_LENGTH - 1] + "…"
