"""What can go wrong with a request, as problems that are safe to show."""

import os
from contextlib import suppress

import aiohttp
import orjson

from kubetempo.api.objects import Object
from kubetempo.problems import Problem
from kubetempo.rules.redaction import explain, is_immutability, is_malformed

_REASONS = {
    400: "Rejected",
    401: "Unauthorized",
    403: "Forbidden",
    404: "NotFound",
    405: "Rejected",
    409: "Conflict",
    410: "Expired",
    413: "Rejected",
    422: "Rejected",
    429: "Throttled",
}


class ApiError(Problem):
    """A response other than success."""

    def __init__(self, doing: str, code: int, status: Object, sent: Object | None = None) -> None:
        cause = explain(code, status, sent) or f"the server answered with HTTP status {code}"
        reason = _REASONS.get(code, "ServerError")
        if code == 401:
            cause = "the server does not accept the credentials"
        elif code == 500 and is_malformed(status):
            reason = "Rejected"
        elif code == 422 and cause.startswith("metadata.uid:"):
            reason = "Conflict"  # the object was replaced since it was read
        super().__init__(reason, f"cannot {doing}: {cause}")
        self.code = code
        self.immutable = reason == "Rejected" and is_immutability(status)
        self.about = _subject(status)
        """The resource and name that the server says the error concerns."""


def parse_status(body: bytearray) -> Object:
    """The `Status` in an error response. Any other body may be some other service's secret."""
    with suppress(orjson.JSONDecodeError):
        match orjson.loads(body):
            case {"kind": "Status"} as status:
                return dict(status)
    return {}


def unreachable(doing: str, server: str, error: Exception) -> Problem:
    match error:
        case TimeoutError():
            cause = "did not answer in time"
        case aiohttp.ClientConnectorCertificateError():
            why = getattr(error.certificate_error, "verify_message", "verification failed")
            cause = f"has a certificate that the kubeconfig does not trust ({why})"
        case aiohttp.ClientSSLError():
            cause = "failed the TLS handshake"
        case aiohttp.ClientConnectorDNSError():
            cause = "has a name that does not resolve"
        case OSError(errno=int(number)):
            cause = f"is unreachable ({os.strerror(number).lower()})"
        case _:
            cause = "broke off the connection"
    return Problem("ClusterUnreachable", f"cannot {doing}: the API server at {server} {cause}")


def _subject(status: Object) -> tuple[str, str] | None:
    match status:
        case {"details": {"kind": str(resource), "name": str(name)}}:
            return resource, name
    return None
